// The answer to GET /_merlon/api/status. Counts are those of the isolate that answered, since it started.
import type { UpperTierStatus } from "../cache/tiers/status.ts";
import type { Retention } from "../config/analytics.ts";

export interface Status {
  /** The mode in force. */
  mode: "enforce" | "observe" | "bypass";
  modeSetBy: "file" | "live" | "MERLON_MODE";
  /** Variables that were passed over because their values make no sense. */
  faults: string[];
  /** `serve` is `merlon serve`, and `dev` is `npm start`. */
  runtime: "cloudflare" | "serve" | "dev";
  /** Null when the dashboard shares the site's origin. */
  adminHost: string | null;
  analytics: { enabled: boolean; retentionDays: Retention };
  /** Whose token made this call. */
  role: "admin" | "reader";
  /** The caller's own address, so that it can be warned before it bans itself. */
  address: string | null;
  /** `banning` is true if a ban can be in force: with `[live]`, or with `[bans.auto]`. */
  live: { enabled: boolean; banning: boolean; underAttack: boolean };
  clients: { enabled: boolean; retentionHours: number };
  waf: { action: "block" | "log" | "off"; threshold: number };
  beacon: { enabled: boolean; inject: boolean | string; sites: string[]; sampleRate: number };
  speedtest: { enabled: boolean; endpoints: { name: string; url: string }[] };
  origins: ServerHealth[];
  /** Its `origins` are empty when the tier is off, or could not be asked. */
  upperTier: UpperTierStatus;
  /** The cache of recent attack scores. Null if the engine could not be asked. */
  scoreCache: ScoreCache | null;
  degraded: DegradedPart[];
}

export interface ServerHealth {
  pool: string;
  backend: string;
  state: "up" | "down";
  fallback: boolean;
  requests: number;
  failures: number;
}

export interface ScoreCache {
  hits: number;
  misses: number;
  /** From 0 to 1. */
  hitRatio: number;
  entries: number;
  bytes: number;
}

export interface DegradedPart {
  part: string;
  cause: string;
  count: number;
  /** Unix milliseconds. */
  lastAt: number;
}
