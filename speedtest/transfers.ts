// The first part of each direction: one transfer at a time, from small to large.
import type { Direction } from "./result.ts";
import { RECORD_BYTES, type Session } from "./session.ts";
import { sum } from "./statistics.ts";

const SIZES = [10_000, 100_000, 1_000_000, 10_000_000];
const MOST_REPEATS = 5;
/** A size is repeated for this long, and at least twice unless that would take too long. */
const SIZE_MS = 600;
const TOO_LONG_MS = 1500;
/** The next size is tried if the link should carry it within this time. */
const NEXT_SIZE_MS = 900;
/** 32 kbit/s, which is assumed until the first transfer has been timed. */
const SLOWEST_BYTES_PER_MS = 4;

export interface Estimate {
  bytesPerMs: number;
  /** What the transfers used up. */
  bytes: number;
}

export async function climbSizes(
  session: Session,
  direction: Direction,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Estimate> {
  const estimate = { bytesPerMs: Number.POSITIVE_INFINITY, bytes: 0 };
  let fastestPace = 0;
  for (const size of SIZES) {
    if (size / estimate.bytesPerMs > NEXT_SIZE_MS || estimate.bytes + size * MOST_REPEATS > maxBytes) break;
    const times: number[] = [];
    while (times.length < MOST_REPEATS && sum(times) < (times.length < 2 ? TOO_LONG_MS : SIZE_MS)) {
      const pace = fastestPace || SLOWEST_BYTES_PER_MS;
      session.expect(direction === "download" ? Math.min(size, RECORD_BYTES) : size, pace);
      const ms = await (direction === "download"
        ? session.server.download(size, signal, () => session.watchdog.heard())
        : session.server.upload(size, signal));
      fastestPace = Math.max(fastestPace, size / ms);
      session.record(direction, "transfer", (size * 8000) / ms, size);
      times.push(ms);
    }
    const fastest = Math.min(...times);
    estimate.bytesPerMs = size / Math.max(fastest - session.roundTrip, fastest / 10);
    estimate.bytes += size * times.length;
  }
  return estimate;
}
