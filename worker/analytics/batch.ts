// What an isolate sends to a shard. The journal holds it as JSON, so this is a stored format.
import type { Point } from "./points.ts";
import type { Dataset, StoredEvent } from "./wire.ts";

/** The points of `clients` hold addresses, so they go into a summary of their own and never into a dataset. */
export type Stream = Dataset | "clients";

export interface Batch {
  points: { [Name in Stream]?: Point[] };
  views: View[];
  events: StoredEvent[];
  /** Views that a compaction left in the journal, since they may report again. */
  openViews?: View[];
}

/** A page view as one of its reports describes it. A later report replaces it. */
export interface View {
  id: string;
  /** 0 for the view's first report. */
  sequence: number;
  /** When the view first reported. */
  time: number;
  /** How many views it stands for. A report of weight 0 can only replace an earlier one. */
  weight: number;
  /** In the order of `VIEW_DIMENSIONS`, `VITALS` and `TIMINGS`. */
  labels: string[];
  vitals: (number | null)[];
  timings: (number | null)[];
  culprits: { metric: string; element: string; resource: string; value: number }[];
  errors: { message: string; location: string }[];
}
