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

export function useFilters(): Filters {
  const place = usePlace();
  return Object.fromEntries(
    DIMENSIONS.filter((name) => place.has(name)).map((name) => [name, place.get(name)]),
  );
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
