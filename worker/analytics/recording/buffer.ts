import type { Batch, Stream, View } from "../batch.ts";
import { absorb, type Point } from "../points.ts";
import { entryOf } from "../store/tally.ts";
import type { StoredEvent } from "../wire.ts";

/** With every label at its longest, a batch this large still fits one call. */
const MAX_ENTRIES = 1000;

/** What an isolate has recorded since its last flush. */
export class RecordBuffer {
  /** Filed by their second label, which varies most. Building a key from every label would double a request's cost here. */
  readonly #points = new Map<Stream, Map<string | undefined, Point[]>>();
  readonly #views: View[] = [];
  readonly #events: StoredEvent[] = [];
  readonly #amendments: (() => void)[] = [];
  #entries = 0;

  get isEmpty(): boolean {
    return this.#entries === 0;
  }

  get isFull(): boolean {
    return this.#entries >= MAX_ENTRIES;
  }

  addPoint(dataset: Stream, point: Point): void {
    const similar = entryOf(entryOf(this.#points, dataset, newIndex), point.labels[1], newList);
    for (const known of similar) {
      if (
        known.time === point.time &&
        isSame(known.values, point.values) &&
        isSame(known.labels, point.labels)
      ) {
        absorb(known, point);
        return;
      }
    }
    similar.push(point);
    this.#entries++;
  }

  addEvent(event: StoredEvent): void {
    this.#events.push(event);
    this.#entries++;
  }

  addView(view: View): void {
    this.#views.push(view);
    this.#entries++;
  }

  beforeFlush(amend: () => void): void {
    this.#amendments.push(amend);
    this.#entries++;
  }

  toBatch(): Batch {
    for (const amend of this.#amendments) amend();
    const points = Object.fromEntries(
      Array.from(this.#points, ([dataset, index]) => [dataset, [...index.values()].flat()]),
    );
    return { points, views: this.#views, events: this.#events };
  }
}

const newIndex = () => new Map<string | undefined, Point[]>();
const newList = (): Point[] => [];

function isSame<Item>(a: readonly Item[], b: readonly Item[]): boolean {
  for (let index = 0; index < a.length; index++) if (a[index] !== b[index]) return false;
  return true;
}
