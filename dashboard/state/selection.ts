import { DATASETS } from "../../worker/analytics/datasets.ts";
import { DAY, HOUR, MINUTE, widen } from "../../worker/analytics/time.ts";
import type { Dimension } from "../../worker/analytics/wire.ts";
import { usePlace } from "./place.ts";
import { useStatus } from "./status.ts";

const SPANS = { "15m": 15 * MINUTE, "1h": HOUR, "24h": DAY, "7d": 7 * DAY, "30d": 30 * DAY };

export const RANGES = Object.keys(SPANS) as (keyof typeof SPANS)[];

/** Each is also the URL parameter that filters by it. */
export const DIMENSIONS: readonly Dimension[] = [
  ...new Set(Object.values(DATASETS).flatMap(({ dimensions }) => dimensions)),
];

export type Filters = { [Name in Dimension]?: string };

/** One of `RANGES`, or Unix milliseconds from a drag across a chart. */
export type Range = (typeof RANGES)[number] | { from: number; to: number };

/** A rule may say any of these. All three ask for the same check, and its events say `challenge`. */
const CHALLENGES = ["challenge", "js_challenge", "managed_challenge"];

/** The one name by which every view filters a rule's action. */
export const effectOf = (action: string): string => (CHALLENGES.includes(action) ? "challenge" : action);

export const actionsMeaning = (effect: string | undefined) => (effect === "challenge" ? CHALLENGES : effect);

export function useFilters(): Filters {
  const place = usePlace();
  const filters: Filters = Object.fromEntries(
    DIMENSIONS.filter((name) => place.has(name)).map((name) => [name, place.get(name)]),
  );
  return filters.action ? { ...filters, action: effectOf(filters.action) } : filters;
}

export function useRange(): Range {
  const place = usePlace();
  // The demo has minutes of history, which a day's chart would show as one bar.
  const usual = useStatus().runtime === "dev" ? "15m" : "24h";
  const [from, to] = [Number(place.get("from")), Number(place.get("to"))];
  if (from > 0 && to > from && new Date(to).getTime() === to) return { from, to };
  return RANGES.find((range) => range === place.get("range")) ?? usual;
}

/** The time that every panel covers: the range, widened to whole steps as the store widens it. */
export function useCoveredRange() {
  const range = useRange();
  const now = Date.now();
  const asked = typeof range === "string" ? { from: now - SPANS[range], to: now } : range;
  return widen(asked, useStatus().analytics.retentionDays, now);
}

/** The time range and filters, as the query API takes them. */
export function useSelection() {
  const range = useRange();
  return { ...useFilters(), ...(typeof range === "string" ? { from: `-${range}` } : range) };
}
