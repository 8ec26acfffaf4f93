import type { Batch, Stream, View } from "../batch.ts";
import type { Point } from "../points.ts";
import { HOUR } from "../time.ts";
import { pointsOfView } from "../views/view-points.ts";
import type { StoredEvent } from "../wire.ts";

const VIEW_OPEN_MS = 6 * HOUR;
export const MAX_OPEN_VIEWS = 2000;
/** A view's time is worked out anew from each report, so it varies with the network's delay. */
const VIEW_TIME_SLACK_MS = 10_000;

/** The journal's contents, with one report for each view. */
export class Pending {
  readonly events: StoredEvent[] = [];
  readonly #points: Batch["points"][] = [];
  readonly #views = new Map<string, View>();
  readonly #viewsClosedThrough: number;

  constructor(batches: Batch[], viewsClosedThrough: number) {
    this.#viewsClosedThrough = viewsClosedThrough;
    for (const batch of batches) this.add(batch);
  }

  add({ points, views, events, openViews = [] }: Batch): void {
    for (const view of openViews) this.#views.set(view.id, view);
    this.#points.push(points);
    for (const event of events) this.events.push(event);
    for (const view of views) this.#addView(view);
  }

  points(dataset: Stream): Point[] {
    const recorded = this.#points.flatMap((points) => points[dataset] ?? []);
    if (dataset === "clients") return recorded;
    const ofViews = [...this.#views.values()].flatMap((view) => pointsOfView(view, dataset));
    return recorded.concat(ofViews);
  }

  /** Takes out the views that may yet report again, and says how recent the others are. */
  takeOpenViews(now: number): { open: View[]; closedThrough: number } {
    const newestFirst = [...this.#views.values()].sort((a, b) => b.time - a.time);
    const open = newestFirst.slice(0, MAX_OPEN_VIEWS).filter(({ time }) => time > now - VIEW_OPEN_MS);
    for (const { id } of open) this.#views.delete(id);
    return { open, closedThrough: Math.max(this.#viewsClosedThrough, newestFirst[open.length]?.time ?? 0) };
  }

  #addView(view: View): void {
    const known = this.#views.get(view.id);
    if (known) {
      if (view.sequence > known.sequence)
        this.#views.set(view.id, { ...view, time: known.time, weight: known.weight });
      return;
    }
    // A later report of an unknown view: either its first was lost, or it is already counted.
    const mayBeCounted = view.sequence > 0 && view.time <= this.#viewsClosedThrough + VIEW_TIME_SLACK_MS;
    if (view.weight > 0 && !mayBeCounted) this.#views.set(view.id, view);
  }
}
