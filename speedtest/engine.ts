// The speed test, for browsers and Node:
//
//   const { download, upload, latency, jitter } = await runSpeedTest("https://example.com");
import { measureIdle } from "./latency.ts";
import { Load } from "./load.ts";
import { analyse, type Direction, type Phase, type Result, select } from "./result.ts";
import { AllowanceSpent, speedTestUrl } from "./server.ts";
import { Session } from "./session.ts";
import { climbSizes } from "./transfers.ts";
import { within } from "./waiting.ts";

export type { Rating, Ratings } from "./ratings.ts";
export type { Figures, Measure, Phase, Result, Sample } from "./result.ts";
export type { Summary } from "./statistics.ts";

export const DEFAULT_MAX_BYTES = 750_000_000;
export const DEFAULT_DEADLINE_MS = 45_000;

const LEAST_BYTES = 500_000;
const LEAST_DEADLINE_MS = 1000;
const MOST_DEADLINE_MS = 600_000;
const DOWNLOAD_SHARE_OF_BYTES = 2 / 3;
const MOST_IDLE_MS = 12_000;
const MOST_LOAD_MS = 10_000;
const PROGRESS_EVERY_MS = 200;
const REPORT_WITHIN_MS = 3000;
const DIRECTIONS = ["download", "upload"] as const;
const PHASE_NAMES = { idle: "Latency", download: "Download", upload: "Upload" };

export interface Options {
  /** The most payload to move, in both directions together. At least 500 KB. Default: 750 MB. */
  maxBytes?: number;
  /** The test ends by then, with what it has. From 1 s to 10 minutes. Default: 45 s. */
  deadlineMs?: number;
  /** Cancels the test, which still resolves with what it has. */
  signal?: AbortSignal;
  /** Whether a complete test's figures are stored with the site. Default: false. */
  store?: boolean;
  /** Called five times a second with the result so far. */
  onProgress?: (result: Result, phase: Phase) => void;
}

/** Measures the link to a Merlon site. It rejects only for bad arguments: a bad link shows in `status` and `problems`. */
export async function runSpeedTest(url: string | URL, options: Options = {}): Promise<Result> {
  const { maxBytes = DEFAULT_MAX_BYTES, deadlineMs = DEFAULT_DEADLINE_MS, signal, onProgress } = options;
  if (!(maxBytes >= LEAST_BYTES)) throw new RangeError(`maxBytes must be at least ${LEAST_BYTES}.`);
  if (!(deadlineMs >= LEAST_DEADLINE_MS && deadlineMs <= MOST_DEADLINE_MS)) {
    throw new RangeError(`deadlineMs must be from ${LEAST_DEADLINE_MS} to ${MOST_DEADLINE_MS}.`);
  }
  const session = new Session(speedTestUrl(url));
  const startedAt = new Date().toISOString();
  const problems: string[] = [];
  function resultSoFar(status: Result["status"]): Result {
    const figures = analyse(session.samples);
    return {
      status,
      ...figures,
      problems: [...problems],
      mayBeLow: DIRECTIONS.filter((each) => figures[each] !== null && !session.settled.has(each)),
      startedAt,
      duration: Math.round(performance.now() - session.start),
      bytes: session.server.bytes,
      samples: [...session.samples].sort((a, b) => a.at - b.at),
    };
  }

  let current: Phase = "idle";
  let isRefused = false;
  /** A phase gets a share of the time that is left, so that a stalled one leaves the next its turn. */
  async function runPhase(
    phase: Phase,
    share: number,
    work: (signal: AbortSignal, ms: number) => Promise<void>,
  ) {
    // Going on would spend more, and put off the time at which a whole test fits.
    if (isRefused) return;
    current = phase;
    const limitMs = (session.start + deadlineMs - performance.now()) * share;
    const watched = (limit: AbortSignal) => session.watchdog.guard(limit, (alive) => work(alive, limitMs));
    await within(limitMs, signal, watched).catch((error) => {
      isRefused = error instanceof AllowanceSpent;
      if (!signal?.aborted) problems.push(`${PHASE_NAMES[phase]}: ${causeOf(error)}.`);
    });
  }

  const ticker = setInterval(() => onProgress?.(resultSoFar("running"), current), PROGRESS_EVERY_MS);
  // Nothing else can be measured until the site has answered, so a short deadline gives that most of its time.
  const idleShare = Math.min(2 / 3, MOST_IDLE_MS / deadlineMs);
  await runPhase("idle", idleShare, (limit, ms) => measureIdle(session, limit, ms));
  if (session.samples.length > 0) {
    const allowed = Math.min(maxBytes, session.server.allowance);
    const downBytes = Math.floor(allowed * DOWNLOAD_SHARE_OF_BYTES);
    const upBytes = Math.floor(allowed * (1 - DOWNLOAD_SHARE_OF_BYTES));
    await runPhase("download", 1 / 2, (limit, ms) =>
      measureBandwidth(session, "download", downBytes, limit, ms),
    );
    await runPhase("upload", 1, (limit, ms) => measureBandwidth(session, "upload", upBytes, limit, ms));
  }
  clearInterval(ticker);
  session.pinger.close();

  if (signal?.aborted) return resultSoFar("cancelled");
  if (problems.length > 0) return resultSoFar(session.samples.length > 0 ? "partial" : "failed");
  const result = resultSoFar("complete");
  if (options.store)
    await store(session, result, Math.min(REPORT_WITHIN_MS, deadlineMs - result.duration), signal);
  return result;
}

async function measureBandwidth(
  session: Session,
  direction: Direction,
  maxBytes: number,
  signal: AbortSignal,
  limitMs: number,
): Promise<void> {
  // The rest of the time is for uploads that are under way to finish.
  const stopBy = performance.now() + limitMs * 0.75;
  // This waits behind whatever the last phase left queued, and opens a connection if none is left.
  await session.server.download(0, signal);
  const { bytesPerMs, bytes } = await climbSizes(session, direction, maxBytes / 3, signal);
  const stopAt = Math.min(stopBy, performance.now() + MOST_LOAD_MS);
  await new Load(session, { direction, bytesPerMs, maxBytes: maxBytes - bytes, stopAt }).run(signal);
  if (select(session.samples, direction, "full").length === 0) {
    throw new Error("the test ended before the link was full, so the figure may be low");
  }
}

async function store(session: Session, result: Result, limitMs: number, signal?: AbortSignal): Promise<void> {
  const { download, upload, latency, jitter, downloadLatency, uploadLatency } = result;
  const figures = { download, upload, latency, jitter, downloadLatency, uploadLatency };
  await within(limitMs, signal, (limit) => session.server.report(figures, limit)).catch((error) => {
    result.problems.push(`The site did not store this result: ${causeOf(error)}.`);
  });
}

/** `fetch` fails with a TypeError, and only Node's says why. */
function causeOf(error: unknown): string {
  if (!(error instanceof TypeError)) return error instanceof Error ? error.message : String(error);
  const { code, message } = (error.cause ?? {}) as { code?: string; message?: string };
  return `the connection failed${message || code ? ` (${message || code})` : ""}`;
}
