// The points and bands are those of Cloudflare's Aggregated Internet Measurement, without packet loss.
import type { Figures } from "./result.ts";

export const BANDS = ["bad", "poor", "average", "good", "great"] as const;

export type Rating = (typeof BANDS)[number];

/** Null where something that the rating rests on was not measured. */
export type Ratings = Record<"streaming" | "gaming" | "calls", Rating | null>;

/** A value on a limit takes the next outcome. */
function scale<Outcome>(limits: number[], outcomes: readonly Outcome[]) {
  return (value: number | null) =>
    value === null ? null : (outcomes[limits.filter((limit) => value >= limit).length] ?? null);
}

const delayPoints = scale([10, 20, 50, 100, 500], [20, 10, 5, 0, -10, -20]);
const jitterPoints = scale([10, 20, 100, 500], [10, 5, 0, -10, -20]);
const downloadPoints = scale([1e6, 10e6, 50e6, 100e6], [0, 5, 10, 20, 30]);

function band(limits: number[], ...points: (number | null)[]): Rating | null {
  const total = points.reduce((a, b) => (a === null || b === null ? null : a + b));
  return scale(limits, BANDS)(total);
}

export function rate({ download, latency, jitter, downloadLatency, uploadLatency }: Figures): Ratings {
  const increase =
    latency === null || downloadLatency === null || uploadLatency === null
      ? null
      : Math.max(downloadLatency, uploadLatency) - latency;
  const delay = [delayPoints(latency), delayPoints(increase)];
  return {
    streaming: band([15, 20, 40, 60], ...delay, downloadPoints(download)),
    gaming: band([5, 15, 25, 30], ...delay),
    calls: band([5, 15, 25, 40], ...delay, jitterPoints(jitter)),
  };
}
