import type { CacheSettings } from "../config/cache.ts";
import type { Mode } from "../config/overrides.ts";
import type { WafConfig } from "../config/waf.ts";
import type { Access } from "../endpoints/admin.ts";
import type { Check } from "../firewall/check.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import type { LiveSnapshot } from "../live/state.ts";
import type { Background, Env } from "../runtime.ts";
import type { Arrival } from "./arrival.ts";
import type { RequestFacts } from "./facts.ts";
import { type FirewallEvent, newReport, type Report } from "./report.ts";

/** One request on its way through the edge, with what the rules decided about it. */
export interface Exchange {
  facts: RequestFacts;
  env: Env;
  ctx: Background;
  /** What the origin is sent. Bytes mean that inspection read all of it, so it can be sent again. */
  body: ReadableStream<Uint8Array> | Uint8Array | null;
  /** Present for a GET or HEAD with a body, which only this copy of the request can take to the origin. */
  carrier: Request | undefined;
  /**
   * The query for the origin and the cache key: the client's own bytes, unless a rule rewrote it.
   * Rules see it normalised, which means the same once decoded but would break a signed URL.
   */
  query: string;
  route: Route;
  /** What rules do to the headers sent to the origin, in order. */
  requestHeaderEdits: readonly HeaderEdit[];
  /** Absent until the cache rules have run, and a request without one goes straight to the origin. */
  cachePlan: CachePlan | undefined;
  /** Whether the owner's hook, or a body on a GET, has kept the request out of the cache. */
  bypassesCache: boolean;
  /** Whether an HTML page should get the beacon. */
  injectBeacon: boolean;
  /** Whether the peer is one of `trusted_proxies`, whose X-Forwarded-For may be extended. */
  viaTrustedProxy: boolean;
  /** Whether it is for one of Merlon's own endpoints, whose bodies are not inspected and whose URLs and headers are not rewritten. */
  own: boolean;
  /** The live changes that it is judged by. Absent where the config has no live layer. */
  live: LiveSnapshot | undefined;
  /** What its token allows, once that has been asked. */
  access: Promise<Access> | undefined;
  mode: Mode;
  scoring: Scoring;
  /** Whether the firewall applies: not in bypass mode, not to the owner, and not once the engine has failed open. */
  filtering: boolean;
  /** What the attack score objects to, a block last. */
  scoreEvents: readonly FirewallEvent[];
  /** The firewall's rules that matched, in the order that they act. */
  checks: readonly Check[];
  /** Present while inspection holds bytes of the body. */
  releaseBody: (() => void) | undefined;
  hookState: Record<string, unknown> | undefined;
  /** Both are absent until a phase has answered. */
  response: Response | undefined;
  answeredBy: Answerer | undefined;
  /** What rules did to the response's headers, in order. */
  responseHeaderEdits: readonly HeaderEdit[];
  report: Report;
}

/** What the attack score does to this request. */
export type Scoring = Readonly<Pick<WafConfig, "action" | "threshold">>;

export interface Answerer {
  readonly name: string;
  /** Whether its answers are a rule's, such as a redirect, or the site's own. Absent for refusals, which no rule and no hook may then change. */
  readonly answers?: "rule" | "site" | undefined;
}

/** Where a request goes. Requests may share one object, so never edit it. */
export interface Route {
  /** A pool's name, a URL, "none", or undefined for the site that this Worker is routed on. */
  readonly origin: string | undefined;
  /** A `route` rule's overrides. */
  readonly hostHeader?: string;
  readonly host?: string;
  readonly port?: number;
  /** Whether `host` says only where to connect on Cloudflare too, and so leaves the Host alone. */
  readonly resolveOverride?: boolean;
  /** False where even a GET has effects, so that it is never sent twice. */
  readonly retry: boolean;
}

/** What the matching cache rules add up to. Requests share one object. */
export interface CachePlan {
  /** Part of the key, so that a copy stored under one set of rules never answers under another. */
  readonly id: string;
  readonly settings: CacheSettings;
  /** Whether pages carry the outcome in Server-Timing, where the beacon can read it. */
  readonly timed: boolean;
}

export const NONE: readonly never[] = [];
const UNSCORED: Scoring = { action: "off", threshold: 0 };

/** An exchange before any rule has run. */
export function newExchange(
  { facts, viaTrustedProxy }: Arrival,
  body: Exchange["body"],
  route: Route,
  env: Env,
  ctx: Background,
  mode: Mode = "bypass",
  scoring: Scoring = UNSCORED,
): Exchange {
  return {
    facts,
    env,
    ctx,
    body,
    carrier: undefined,
    query: facts.rawQuery,
    route,
    requestHeaderEdits: NONE,
    cachePlan: undefined,
    bypassesCache: false,
    injectBeacon: false,
    viaTrustedProxy,
    own: false,
    access: undefined,
    live: undefined,
    mode,
    scoring,
    filtering: mode !== "bypass",
    scoreEvents: NONE,
    checks: NONE,
    releaseBody: undefined,
    hookState: undefined,
    response: undefined,
    answeredBy: undefined,
    responseHeaderEdits: NONE,
    report: newReport(),
  };
}
