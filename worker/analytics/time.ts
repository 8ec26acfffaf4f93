import type { Interval } from "./wire.ts";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Finest first. */
export const INTERVALS: readonly Interval[] = ["minute", "hour", "day"];
export const STEP: Record<Interval, number> = { minute: MINUTE, hour: HOUR, day: DAY };

export const floorTo = (time: number, step: number) => Math.floor(time / step) * step;
export const ceilTo = (time: number, step: number) => Math.ceil(time / step) * step;
