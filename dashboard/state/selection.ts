import { DATASETS } from "../../worker/analytics/datasets.ts";
import type { Dimension } from "../../worker/analytics/wire.ts";
import { usePlace } from "./place.ts";
import { useStatus } from "./status.ts";

export const RANGES = ["15m", "1h", "24h", "7d", "30d"] as const;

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

/** The time range and filters, as the query API takes them. */
export function useSelection() {
  const range = useRange();
  return { ...useFilters(), ...(typeof range === "string" ? { from: `-${range}` } : range) };
}
