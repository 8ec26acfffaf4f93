import { DATASETS, THRESHOLDS, VITALS } from "../datasets.ts";
import { addInto, type Point } from "../points.ts";
import type { Dataset } from "../wire.ts";
import { type Limits, type PackedSketch, Sketch } from "./sketch.ts";

export type PackedTally = [count: number, samples: number, sums: number[], sketches: (PackedSketch | null)[]];

const VITAL_LIMITS: readonly Limits[] = VITALS.map((vital) => THRESHOLDS[vital]);

/** The figures of any number of points of one dataset. Tallies merge with no loss. */
export class Tally {
  count = 0;
  samples = 0;
  readonly sums: number[] = [];
  readonly #sketches: (Sketch | undefined)[];
  readonly #limits: readonly Limits[] | undefined;

  constructor(dataset: Dataset) {
    this.#sketches = DATASETS[dataset].measures.map(() => undefined);
    this.#limits = dataset === "vitals" ? VITAL_LIMITS : undefined;
  }

  sketch(measure: number): Sketch {
    this.#sketches[measure] ??= new Sketch(this.#limits?.[measure]);
    return this.#sketches[measure];
  }

  add({ count, samples, sums, values }: Point): void {
    this.count += count;
    this.samples += samples;
    addInto(this.sums, sums);
    for (let measure = 0; measure < values.length; measure++) {
      const value = values[measure];
      if (typeof value === "number") this.sketch(measure).add(value, count, samples);
    }
  }

  merge([count, samples, sums, sketches]: PackedTally): void {
    this.count += count;
    this.samples += samples;
    addInto(this.sums, sums);
    sketches.forEach((packed, measure) => {
      if (packed) this.sketch(measure).merge(packed);
    });
  }

  pack(): PackedTally {
    return [
      this.count,
      this.samples,
      this.sums,
      this.#sketches.map((sketch) => (sketch?.count ? sketch.pack() : null)),
    ];
  }
}

/** A tally for each step of time. */
export class Series {
  readonly steps = new Map<number, Tally>();
  readonly #dataset: Dataset;

  constructor(dataset: Dataset) {
    this.#dataset = dataset;
  }

  at(time: number): Tally {
    return entryOf(this.steps, time, () => new Tally(this.#dataset));
  }

  merge(packed: PackedSeries): void {
    for (const [time, tally] of packed) this.at(time).merge(tally);
  }

  pack(): PackedSeries {
    return Array.from(this.steps, ([time, tally]) => [time, tally.pack()]);
  }
}

export type PackedSeries = [time: number, tally: PackedTally][];

export function entryOf<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  let value = map.get(key);
  if (value === undefined) {
    value = create();
    map.set(key, value);
  }
  return value;
}
