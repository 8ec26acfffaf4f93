import type { Attack } from "../engine/attacks.ts";
/** Why a request ended as it did. Each step fills in its part; logs, analytics and `merlon trace` read it. */
export interface Report {
  /** Given to a request once a firewall event needs one. */
  requestId: string | undefined;
  /** Every rule and route that matched and was reached, in order. */
  matched: MatchedRule[] | undefined;
  events: FirewallEvent[] | undefined;
  /** Absent when the request never reached the cache. */
  cache: CacheReport | undefined;
  /** Absent when no origin was asked before the response began. */
  origin: OriginReport | undefined;
  /** The bytes of body sent to the client, where the sender knows them and no Content-Length says so. */
  bytes: number | undefined;
  /** The bytes of body that the origin did not send, because a copy answered. */
  spared: number | undefined;
  /** True if `bytes` or `spared` will be set only when the body has ended. */
  counting: boolean;
}

export function newReport(): Report {
  return {
    requestId: undefined,
    matched: undefined,
    events: undefined,
    cache: undefined,
    origin: undefined,
    bytes: undefined,
    spared: undefined,
    counting: false,
  };
}

export interface MatchedRule {
  readonly id: string;
  /** Cloudflare's name for it, such as `http_request_firewall_custom`. */
  readonly phase: string;
  readonly action: string;
}

export interface FirewallEvent {
  rule: string;
  source: "custom" | "rate-limit" | "managed" | "score" | "ban";
  action: "block" | "challenge" | "log" | "skip";
  /** False where observe mode let the request through. */
  enforced: boolean;
  reason: string;
  /** What the attack score objected to, for events of that source. */
  finding?: ScoreFinding;
}

export interface ScoreFinding {
  score: number;
  attack: Attack;
  /** What the value would do, such as "it opens a script element". Older stored events have none. */
  reason?: string;
  /** As an exception would name it, such as `query.q`, `json.post.title` or `cookie.cart`. */
  field: string;
  /** The bytes of the value that caused the score. */
  span: [start: number, end: number];
  /** The span with a little of its surroundings. Absent for cookies, credentials and passwords. */
  excerpt?: { before: string; match: string; after: string };
}

export type CacheOutcome = "hit" | "miss" | "expired" | "revalidated" | "stale" | "bypass" | "dynamic";

export interface CacheReport {
  outcome: CacheOutcome;
  /** One of a fixed set of short labels, such as `set-cookie`; empty for a hit. */
  reason: string;
  /** Who supplied the body. */
  tier: "memory" | "local" | "upper" | "origin";
}

export interface OriginReport {
  pool: string;
  /** The URL or binding that was tried last. */
  backend: string;
  /** Until the response's headers, retries included. */
  ms: number;
  /** Set when no response came. */
  failure?: "unreachable" | "timeout";
  /** Set when one did. A stale copy may hide it from the client. */
  status?: number;
  /** The tries before the last. */
  failedOver?: { backend: string; ms: number; failure: "unreachable" | "timeout" | "5xx" }[];
}

export function noteMatch(report: Report, rule: MatchedRule): void {
  report.matched ??= [];
  report.matched.push(rule);
}
