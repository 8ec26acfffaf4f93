import type { Retention } from "../config/analytics.ts";
import type { Interval, Scope } from "./wire.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Finest first. */
export const INTERVALS: readonly Interval[] = ["minute", "hour", "day"];
export const STEP: Record<Interval, number> = { minute: MINUTE, hour: HOUR, day: DAY };

export const floorTo = (time: number, step: number) => Math.floor(time / step) * step;
export const ceilTo = (time: number, step: number) => Math.ceil(time / step) * step;

/** The time that one stored page covers. A row for each minute would take most of a day's writes. */
export const PAGE_SPAN: Record<Interval, number> = { minute: 30 * MINUTE, hour: HOUR, day: DAY };

const AUTO_UP_TO: Record<Interval, number> = {
  minute: 3 * HOUR,
  hour: 3 * DAY,
  day: Number.POSITIVE_INFINITY,
};

/** The start of the oldest page that is still kept. */
export function keptSince(interval: Interval, retention: Retention, now: number): number {
  return floorTo(now - retention[`${interval}s`] * DAY, PAGE_SPAN[interval]);
}

/**
 * A range widened to whole steps, by default the finest that suit its length and are still kept.
 * Totals can cover no other, so events and the dashboard use it too.
 */
export function widen(
  { from, to }: Pick<Scope, "from" | "to">,
  retention: Retention,
  now: number,
  asked?: Interval,
): Pick<Scope, "from" | "to" | "interval"> {
  const suits = (each: Interval) =>
    to - from <= AUTO_UP_TO[each] + MINUTE && from >= keptSince(each, retention, now);
  const interval = asked ?? INTERVALS.find(suits) ?? "day";
  return { from: floorTo(from, STEP[interval]), to: ceilTo(to, STEP[interval]), interval };
}
