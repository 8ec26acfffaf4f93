import type { DegradedPart } from "../../../worker/endpoints/status-wire.ts";
import { useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";

/** What the store heard from every isolate, and what this isolate knows, which is all there is if the store is at fault. */
export function useDegradedParts(): DegradedPart[] {
  const stored = useQuery("degradations", { group: "part,cause" }).data?.rows ?? [];
  const parts = new Map(useStatus().degraded.map((entry) => [entry.part, entry]));
  for (const { labels, count, time } of stored) {
    const { part = "", cause = "" } = labels;
    if (count > (parts.get(part)?.count ?? 0)) parts.set(part, { part, cause, count, lastAt: time });
  }
  return [...parts.values()];
}
