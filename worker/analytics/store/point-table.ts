import type { Point } from "../points.ts";
import { shorten } from "./sketch.ts";
import { entryOf } from "./tally.ts";

/** Points as stored: one flat list of numbers, which parses several times faster than objects. */
export interface PointTable {
  /** True once points were dropped, and the others weighted to stand for them. */
  thinned: boolean;
  start: number;
  /** How many labels, sums and values each point has. */
  widths: [labels: number, sums: number, values: number];
  /** A label is a position in this list. */
  words: string[];
  /** For each point: its time after `start`, count, samples, labels, sums and values. */
  cells: number[];
}

/** No measure is negative. */
const NOT_MEASURED = -1;

export function packPoints(points: readonly Point[], start: number, thinned: boolean): PointTable {
  const widest = (list: "labels" | "sums" | "values") =>
    points.reduce((most, point) => Math.max(most, point[list].length), 0);
  const widths: PointTable["widths"] = [widest("labels"), widest("sums"), widest("values")];
  const words = new Map<string, number>();
  const cells: number[] = [];
  for (const { time, count, samples, labels, sums, values } of points) {
    cells.push(time - start, shorten(count), samples);
    for (let index = 0; index < widths[0]; index++)
      cells.push(entryOf(words, labels[index] ?? "", () => words.size));
    for (let index = 0; index < widths[1]; index++) cells.push(shorten(sums[index] ?? 0));
    for (let index = 0; index < widths[2]; index++) cells.push(values[index] ?? NOT_MEASURED);
  }
  return { thinned, start, widths, words: [...words.keys()], cells };
}

export function unpackPoints({ start, widths, words, cells }: PointTable): Point[] {
  const points: Point[] = [];
  let at = 0;
  const next = () => cells[at++] ?? 0;
  while (at < cells.length) {
    const point: Point = {
      time: start + next(),
      count: next(),
      samples: next(),
      labels: [],
      sums: [],
      values: [],
    };
    for (let index = 0; index < widths[0]; index++) point.labels.push(words[next()] ?? "");
    for (let index = 0; index < widths[1]; index++) point.sums.push(next());
    for (let index = 0; index < widths[2]; index++) {
      const value = next();
      point.values.push(value === NOT_MEASURED ? null : value);
    }
    points.push(point);
  }
  return points;
}
