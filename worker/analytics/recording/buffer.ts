import type { Batch, View } from "../batch.ts";
import { type Point, PointSet } from "../points.ts";
import { entryOf } from "../store/tally.ts";
import type { Dataset, StoredEvent } from "../wire.ts";

/** With every label at its longest, a batch this large still fits one call. */
const MAX_ENTRIES = 1000;

/** What an isolate has recorded since its last flush. */
export class RecordBuffer {
  readonly #points = new Map<Dataset, PointSet>();
  readonly #views: View[] = [];
  readonly #events: StoredEvent[] = [];
  #entries = 0;

  get isFull(): boolean {
    return this.#entries >= MAX_ENTRIES;
  }

  addPoint(dataset: Dataset, point: Point): void {
    if (entryOf(this.#points, dataset, newPointSet).add(point)) this.#entries++;
  }

  addEvent(event: StoredEvent): void {
    this.#events.push(event);
    this.#entries++;
  }

  addView(view: View): void {
    this.#views.push(view);
    this.#entries++;
  }

  toBatch(): Batch {
    const points = Object.fromEntries(Array.from(this.#points, ([dataset, set]) => [dataset, set.values()]));
    return { points, views: this.#views, events: this.#events };
  }
}

const newPointSet = () => new PointSet();
