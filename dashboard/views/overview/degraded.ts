import type { Answer } from "../../../worker/analytics/wire.ts";
import type { FeedsAnswer } from "../../../worker/live/wire.ts";
import { useApi, useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { RECENT_MINUTES, stillFailing } from "./failures.ts";

/** What the store heard from every isolate, and what this isolate knows, which is all there is if the store is at fault. */
export function useDegradedParts() {
  const inRange = useQuery("degradations", { group: "part" }).data?.rows ?? [];
  // A row's time is the start of its step, so only a query by the minute can say when a part last failed.
  const recent = useApi<Answer<"degradations">>("/analytics/degradations", {
    from: `-${RECENT_MINUTES}m`,
    interval: "minute",
    group: "part,cause",
  }).data?.rows;
  const failures = [
    ...useStatus().degraded,
    ...(recent ?? []).map(({ labels: { part = "", cause = "" }, count, time }) => ({
      part,
      cause,
      count,
      lastAt: time,
    })),
    ...inRange.map(({ labels: { part = "" }, count }) => ({ part, cause: "", count, lastAt: 0 })),
  ];
  const feeds = useApi<FeedsAnswer>(failures.some(({ part }) => part === "feeds") ? "/feeds" : undefined);
  const failing = stillFailing(failures, feeds.data?.feeds ?? [], Date.now());
  const recovered = inRange
    .map(({ labels }) => labels.part)
    .filter((name) => failing.every(({ part }) => part !== name));
  return { failing, recovered };
}
