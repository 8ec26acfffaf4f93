import { OTHER } from "../datasets.ts";
import type { Point } from "../points.ts";
import type { Dataset } from "../wire.ts";
import { entryOf, type PackedSeries, Series } from "./tally.ts";

const MAX_VALUES = 256;

/**
 * The share of the cut-off by which each trim lowers every rank. With none, the first values of a day could never be
 * displaced. With all of it, as in Misra and Gries's algorithm, a scan would wear away pages of modest traffic.
 */
const WEAR = 0.1;

export type PackedSummary = [value: string, rank: number, series: PackedSeries][];

/** Exact figures for the commonest values of one dimension. The rest are added up as `OTHER`. */
export class Summary {
  readonly #dataset: Dataset;
  readonly #ranks = new Map<string, number>();
  readonly #series = new Map<string, Series>();

  constructor(dataset: Dataset, packed: PackedSummary = []) {
    this.#dataset = dataset;
    for (const [value, rank, series] of packed) {
      this.#ranks.set(value, rank);
      this.#seriesOf(value).merge(series);
    }
  }

  /** Adds points by their label at `dimension`, and renames the labels that were too rare to keep. */
  add(points: readonly Point[], dimension: number): void {
    const labelOf = (point: Point) => point.labels[dimension] ?? "";
    for (const point of points)
      this.#ranks.set(labelOf(point), (this.#ranks.get(labelOf(point)) ?? 0) + point.count);
    this.#ranks.delete(OTHER);
    if (this.#ranks.size > MAX_VALUES) this.#trim();
    this.relabel(points, dimension);
    for (const point of points) this.#seriesOf(labelOf(point)).at(point.time).add(point);
  }

  relabel(points: readonly Point[], dimension: number): void {
    for (const { labels } of points) if (!this.#ranks.has(labels[dimension] ?? "")) labels[dimension] = OTHER;
  }

  pack(): PackedSummary {
    return Array.from(this.#series, ([value, series]) => [value, this.#ranks.get(value) ?? 0, series.pack()]);
  }

  #trim(): void {
    const ranked = [...this.#ranks].sort((a, b) => b[1] - a[1]);
    const cutOff = ranked[MAX_VALUES]?.[1] ?? 0;
    this.#ranks.clear();
    for (const [value, rank] of ranked.slice(0, MAX_VALUES)) this.#ranks.set(value, rank - cutOff * WEAR);
    for (const [value, series] of this.#series) {
      if (value === OTHER || this.#ranks.has(value)) continue;
      this.#series.delete(value);
      this.#seriesOf(OTHER).merge(series.pack());
    }
  }

  #seriesOf(value: string): Series {
    return entryOf(this.#series, value, () => new Series(this.#dataset));
  }
}
