import type { DegradedPart } from "../../../worker/endpoints/status-wire.ts";
import type { FeedStatus } from "../../../worker/live/wire.ts";

/** A part that has not failed for this long has recovered. */
export const RECENT_MINUTES = 15;

/** Of `failures`, each part's latest, if it is failing still. A feed's own status says whether it is. */
export function stillFailing(failures: DegradedPart[], feeds: FeedStatus[], now: number): DegradedPart[] {
  const latest = new Map<string, DegradedPart>();
  const failedFeeds = feeds.flatMap(({ list, error, checkedAt = 0 }) =>
    error ? { part: "feeds", cause: `${list}: ${error}`, count: 1, lastAt: checkedAt } : [],
  );
  const isCurrent = ({ part, lastAt }: DegradedPart) =>
    lastAt > now - RECENT_MINUTES * 60_000 &&
    (part !== "feeds" || feeds.every(({ checkedAt = 0 }) => checkedAt < lastAt));
  for (const failure of [...failures.filter(isCurrent), ...failedFeeds].sort((a, b) => a.lastAt - b.lastAt)) {
    const counts = failures.filter(({ part }) => part === failure.part).map(({ count }) => count);
    latest.set(failure.part, { ...failure, count: Math.max(1, ...counts) });
  }
  return [...latest.values()];
}
