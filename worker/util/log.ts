/** Writes one structured log line. JSON keeps a visitor's text from forging another. */
export function log(event: string, details: Record<string, unknown>): void {
  console.log(JSON.stringify({ merlon: event, ...details }));
}

/** The parts that can fail without failing the request. */
export type Part =
  | "engine"
  | "cache"
  | "upper-tier"
  | "purge-log"
  | "live-log"
  | "feeds"
  | "rate-limits"
  | "challenge-key"
  | "images"
  | "analytics"
  | "body-inspection"
  | "client-address";

export interface Degradation {
  count: number;
  /** Unix milliseconds. */
  lastAt: number;
  cause: string;
}

const LOG_EVERY_MS = 10_000;
const MAX_CAUSE_LENGTH = 200;
const degradations = new Map<Part, Degradation>();
const loggedAt = new Map<Part, number>();

/** Notes that a part failed and the request went on without it. A failure that repeats is logged sparingly. */
export function degraded(part: Part, error: unknown): void {
  const now = Date.now();
  const cause = messageOf(error).slice(0, MAX_CAUSE_LENGTH);
  const count = (degradations.get(part)?.count ?? 0) + 1;
  degradations.set(part, { count, lastAt: now, cause });
  if (now - (loggedAt.get(part) ?? 0) < LOG_EVERY_MS) return;
  loggedAt.set(part, now);
  log("degraded", { part, cause, count });
}

/** What has failed in this isolate since it started. */
export function degradedParts(): ReadonlyMap<Part, Degradation> {
  return degradations;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
