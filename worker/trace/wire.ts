// What `merlon trace --json` prints, and the rules API under /_merlon/api.
// A request that the API cannot take gets 400 or 413 with `{ error }`.

import type { Attack } from "../engine/attacks.ts";
import type { Nearness } from "../engine/similar.ts";

import type { HeaderEdit } from "../http/header-edits.ts";
import type { Change } from "../live/wire.ts";
import type { FirewallEvent } from "../pipeline/report.ts";

/** A request as someone types it. */
export interface TypedRequest {
  /** A whole URL, or a path. It is not parsed, so `/x/..%2fadmin` arrives as written. */
  url: string;
  /** Default: GET, or POST with a body. */
  method?: string;
  /** Host, User-Agent and Accept have defaults, and with a body so has Content-Type. Null leaves one out. */
  headers?: Record<string, string | null>;
  body?: string;
  /** The peer's address. */
  ip?: string;
  /** Two letters, such as `DE`. It also settles the continent, and membership of the EU. */
  country?: string;
  asn?: number;
  /** More of Cloudflare's `request.cf`, such as `city` or `botManagement.score`. */
  cf?: Record<string, unknown>;
}

/** `respond` is the answer of such a rule, or of a hook. `refuse` is one that neither chose, such as 400 for a bad Host. */
export type Outcome = "allow" | "block" | "challenge" | "rate-limit" | "redirect" | "respond" | "refuse";

/** How a request ends with `mode = "enforce"`. */
export interface Decision {
  outcome: Outcome;
  /** Absent when the request is allowed, since the origin then chooses it. */
  status?: number;
  /** The rule that settled the outcome. */
  rule?: string;
  reason?: string;
  /** Where a redirect leads. */
  location?: string;
}

export interface TracedPhase {
  /** Cloudflare's name, such as `http_request_firewall_custom`. */
  phase: string;
  title: string;
  state: "ran" | "skipped" | "not-reached";
  /** The rules that matched. A rate limit is listed even while the client is within it. */
  rules: { id: string; action: string; description?: string }[];
}

/** Each runs from 1 (an attack) to 99 (clean). */
export interface TracedScore extends Record<Attack, number> {
  score: number;
  class: "attack" | "likely_attack" | "likely_clean" | "clean";
}

export interface TracedRoute {
  /** A pool's name, a URL, `none`, `merlon` for Merlon's own endpoints, or `site` for the site that the Worker is routed on. */
  origin: string;
  /** The path and query that the origin is asked for. */
  path: string;
  /** A `route` rule's overrides. */
  hostHeader?: string;
  host?: string;
  port?: number;
}

export interface TracedCache {
  /** Whether the request may be answered from the cache. The response still decides whether it is stored. */
  eligible: boolean;
  /** Why not. */
  reason?: string;
  key?: string;
}

export interface Trace extends Decision {
  method: string;
  /** Normalised, as the first rules see it. */
  url: string;
  /** The client's address, once trusted proxies are accounted for. */
  ip?: string;
  /** What `set_config` rules left in force. Present when one matched. */
  settings?: { mode: string; waf: { action: string; threshold: number } };
  /** Every phase, in order. */
  phases: TracedPhase[];
  /** What the firewall would record. An event of the attack score has a `finding`, with its field and span. */
  events: FirewallEvent[];
  /** Absent when the request was not scored. */
  score?: TracedScore;
  /** How near the request is to each `similar` list that a rule reads. Absent if there is none. */
  similar?: Nearness[];
  /** Present when the request is allowed. */
  route?: TracedRoute;
  /** Present when the request goes on to the cache. */
  cache?: TracedCache;
  /** What rules do to the headers, in order. The origin is taken to answer 200 with no headers. */
  requestHeaders: HeaderEdit[];
  responseHeaders: HeaderEdit[];
  /** The live changes that bore on the request. Present when a running site with a live layer made the trace. */
  live?: Change[];
  /** Present when the site has hooks. Unless they `ran`, the real answer may differ from this trace. */
  hooks?: { file?: string; ran: boolean };
}

export interface ListedRule {
  id: string;
  source: "rule" | "route" | "managed";
  phase: string;
  action: string;
  expression: string;
  description?: string;
  enabled: boolean;
  /** True for a rule that is not in the file. */
  live?: boolean;
  /** Where a route leads. */
  origin?: string;
}

/** GET /rules */
export interface RulesAnswer {
  /** In the order that they run. */
  rules: ListedRule[];
  phases: Pick<TracedPhase, "phase" | "title">[];
  /** Expressions can name all but the lists of redirects, as `$name`. */
  lists: {
    name: string;
    kind: "ip" | "asn" | "hostname" | "string" | "similar" | "redirect";
    size: number;
  }[];
  fields: { name: string; type: string }[];
  /** `usage` shows a call, with its arguments. */
  functions: { name: string; usage: string }[];
}

export interface ExpressionProblem {
  message: string;
  hint?: string;
  /** The text at fault, as offsets into the expression's string. `end` is exclusive. */
  start: number;
  end: number;
}

/** POST /rules/check takes `{ expression }`. */
export interface CheckAnswer {
  /** Absent when the expression is valid. */
  problem?: ExpressionProblem;
}

/** POST /trace */
export interface TraceRequest {
  request: TypedRequest;
  /** A draft. It is tried as a firewall rule would be, with the live lists, and changes nothing in the trace. */
  expression?: string;
}

export interface TraceAnswer {
  trace: Trace;
  /** Present when a draft was sent. */
  draft?: { matches: boolean } | { problem: ExpressionProblem };
}
