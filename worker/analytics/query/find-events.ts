import { eventLabels } from "../recording/event-labels.ts";
import { eventRows } from "../store/events.ts";
import type { Shard } from "../store/shard.ts";
import type { StoredEvent } from "../wire.ts";
import { passes, type Selected } from "./plan.ts";

export interface EventSearch extends Selected {
  /** "" for any. */
  requestId: string;
  limit: number;
}

/** One shard's newest matches. */
export function findEvents(
  shard: Shard,
  { from, to, filters, requestId, limit }: EventSearch,
): StoredEvent[] {
  const matches = (event: StoredEvent) =>
    event.time >= from &&
    event.time < to &&
    (!requestId || event.requestId === requestId) &&
    passes(filters, eventLabels(event));

  let found = newest(shard.pending().events.filter(matches), limit);
  for (const row of eventRows(shard.database, from, to, requestId)) {
    if (row.newest < (found[limit - 1]?.time ?? 0)) break;
    found = newest([...found, ...row.events.filter(matches)], limit);
  }
  return found;
}

export function newest(events: StoredEvent[], limit: number): StoredEvent[] {
  return events.toSorted((a, b) => b.time - a.time).slice(0, limit);
}
