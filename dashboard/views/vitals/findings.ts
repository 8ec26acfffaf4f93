import { DAY } from "../../../worker/analytics/time.ts";
import type { Finding, RegressionsAnswer } from "../../../worker/analytics/wire.ts";
import { useApi } from "../../state/load.ts";
import { useFilters, useRange } from "../../state/selection.ts";
import { formatOf } from "./metrics.tsx";

const WEEK = 7 * DAY;

/** Findings over the page's time range, or over a week if that is longer: detection needs the points before a change. */
export function useFindings() {
  const range = useRange();
  const widened =
    typeof range === "string"
      ? { from: range === "30d" ? "-30d" : "-7d" }
      : { from: Math.max(0, Math.min(range.from, range.to - WEEK)), to: range.to };
  return useApi<RegressionsAnswer>("/regressions", { ...useFilters(), ...widened });
}

export function kindOf({ kind, before, after }: Finding) {
  if (kind === "anomaly") return { name: "Spike", tone: "warn", colour: "amber" } as const;
  return after > before
    ? ({ name: "Regression", tone: "bad", colour: "red" } as const)
    : ({ name: "Improvement", tone: "good", colour: "green" } as const);
}

export const changeOf = ({ metric, before, after }: Finding): string =>
  `${formatOf(metric)(before)} → ${formatOf(metric)(after)}`;
