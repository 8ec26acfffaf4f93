// Turns the times at which bytes arrived, over all connections, into rates.
import { summarize } from "./statistics.ts";

const WINDOW_MS = 1000;
const STEP_MS = 200;
/** Each end of a window is chosen from a stretch this long. */
const EDGE_MS = 400;
/** A full link must show in this many windows. */
const FULL_WINDOWS = 10;
const ENOUGH_MS = (FULL_WINDOWS - 1) * STEP_MS + WINDOW_MS + EDGE_MS;
/** The link is still filling while the latest windows beat all earlier ones by more than this. */
const GROWTH = 1.02;
const LATEST_WINDOWS = 4;
/** Warm-up ends with the first window that reaches this share of the median. */
const WARM = 0.97;

export interface RateWindow {
  /** Its middle, on the clock that `add` was given. */
  at: number;
  bytes: number;
  bitsPerSecond: number;
  warm: boolean;
}

type Stretch = Omit<RateWindow, "warm">;

interface Point {
  ms: number;
  total: number;
}

export class Timeline {
  readonly #start: number;
  readonly #bytesByMs: number[] = [];

  constructor(start: number) {
    this.#start = start;
  }

  add(at: number, bytes: number): void {
    const ms = Math.max(0, Math.round(at - this.#start));
    while (this.#bytesByMs.length <= ms) this.#bytesByMs.push(0);
    this.#bytesByMs[ms] = (this.#bytesByMs[ms] ?? 0) + bytes;
  }

  /** Overlapping windows up to `until`, and none over silence. With `fit`, they shrink to suit a run that was cut short. */
  windows(until: number, fit: boolean): RateWindow[] {
    const span = Math.min(until - this.#start, this.#bytesByMs.length - 1);
    const points = this.#points(span);
    const scale = fit ? Math.min(1, span / ENOUGH_MS) : 1;
    // The average pace includes the warm-up, so it serves only to find a better one.
    const rough = slide(points, span, scale, totalBy(points, span) / span);
    const windows = slide(points, span, scale, medianRate(rough) / 8000);
    const warmRate = WARM * medianRate(windows);
    const firstWarm = windows.findIndex(({ bitsPerSecond }) => bitsPerSecond > warmRate);
    return windows.map((window, index) => ({
      ...window,
      at: this.#start + window.at,
      warm: firstWarm >= 0 && index >= firstWarm,
    }));
  }

  #points(span: number): Point[] {
    const points: Point[] = [];
    let total = 0;
    for (const [ms, bytes] of this.#bytesByMs.entries()) {
      total += bytes;
      if (bytes > 0 && ms <= span) points.push({ ms, total });
    }
    return points;
  }
}

function slide(points: Point[], span: number, scale: number, pace: number): Stretch[] {
  const [length, step, edge] = [WINDOW_MS * scale, STEP_MS * scale, EDGE_MS * scale];
  const windows: Stretch[] = [];
  for (let from = 0; step >= 1 && from + length + edge <= span + 1; from += step) {
    const first = leastDelayed(points, from, from + edge, pace);
    if (!first) continue;
    const end = from + length + edge;
    const last = leastDelayed(points, from + length, end, pace) ?? { ms: end, total: totalBy(points, end) };
    const bytes = last.total - first.total;
    if (bytes > 0)
      windows.push({ at: (from + end) / 2, bytes, bitsPerSecond: (bytes * 8000) / (last.ms - first.ms) });
  }
  return windows;
}

/**
 * A busy computer notices bytes late and then all at once, and a window that starts in such a gap
 * reads faster than the link is. Nothing is ever noticed early, so the point that is furthest ahead
 * of the usual pace is the one to trust.
 */
function leastDelayed(points: Point[], from: number, to: number, pace: number): Point | undefined {
  const lead = ({ ms, total }: Point) => total - ms * pace;
  let best: Point | undefined;
  for (const point of points) {
    if (point.ms >= to) break;
    if (point.ms >= from && (!best || lead(point) > lead(best))) best = point;
  }
  return best;
}

function totalBy(points: Point[], ms: number): number {
  return points.filter((point) => point.ms < ms).at(-1)?.total ?? 0;
}

function medianRate(windows: Stretch[]): number {
  return summarize(windows.map(({ bitsPerSecond }) => bitsPerSecond))?.p50 ?? 0;
}

/** Whether the rate has stopped rising, and has been seen for long enough since. */
export function isSettled(windows: readonly RateWindow[]): boolean {
  const rates = windows.filter(({ warm }) => warm).map(({ bitsPerSecond }) => bitsPerSecond);
  if (rates.length < FULL_WINDOWS) return false;
  return Math.max(...rates.slice(-LATEST_WINDOWS)) <= GROWTH * Math.max(...rates.slice(0, -LATEST_WINDOWS));
}
