/** One observation, or several that were alike. Its lists follow its dataset's `Shape`. */
export interface Point {
  /** The start of its minute, hour or day. */
  time: number;
  labels: string[];
  /** How many it stands for. */
  count: number;
  /** How many were really seen. */
  samples: number;
  sums: number[];
  /** Null where a measure was not taken. */
  values: (number | null)[];
}

/** Merges points that differ only in their count and sums. It keeps and edits the points that it is given. */
export class PointSet {
  readonly #points = new Map<string, Point>();

  get size(): number {
    return this.#points.size;
  }

  add(point: Point): void {
    const key = `${point.time}\0${point.labels.join("\0")}\0${point.values.join()}`;
    const known = this.#points.get(key);
    if (known) absorb(known, point);
    else this.#points.set(key, point);
  }

  /** In order of time, then labels. */
  sorted(): Point[] {
    return [...this.#points].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, point]) => point);
  }

  values(): Point[] {
    return [...this.#points.values()];
  }
}

export function absorb(known: Point, alike: Point): void {
  known.count += alike.count;
  known.samples += alike.samples;
  addInto(known.sums, alike.sums);
}

export function addInto(totals: number[], addends: readonly number[]): void {
  for (let index = 0; index < addends.length; index++)
    totals[index] = (totals[index] ?? 0) + (addends[index] ?? 0);
}

/** Makes a point that was kept with probability `chance` stand for those that were not. */
export function reweigh(point: Point, chance: number): Point {
  return { ...point, count: point.count / chance, sums: point.sums.map((sum) => sum / chance) };
}
