import type { CacheSettings } from "../config/cache.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import type { Background, Env } from "../runtime.ts";
import type { Arrival } from "./arrival.ts";
import type { RequestFacts } from "./facts.ts";
import { newReport, type Report } from "./report.ts";

/** One request on its way through the edge, with what the rules decided about it. */
export interface Exchange {
  facts: RequestFacts;
  env: Env;
  ctx: Background;
  /** What the origin is sent. Bytes mean that inspection read all of it, so it can be sent again. */
  body: ReadableStream<Uint8Array> | Uint8Array | null;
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
  /** Whether the owner's hook has kept the request out of the cache. */
  bypassesCache: boolean;
  /** Whether an HTML page should get the beacon. */
  injectBeacon: boolean;
  /** Whether the peer is one of `trusted_proxies`, whose X-Forwarded-For may be extended. */
  viaTrustedProxy: boolean;
  report: Report;
}

/** Where a request goes. Requests may share one object, so never edit it. */
export interface Route {
  /** A pool's name, a URL, "none", or undefined for the site that this Worker is routed on. */
  readonly origin: string | undefined;
  /** A `route` rule's overrides. */
  readonly hostHeader?: string;
  readonly host?: string;
  readonly port?: number;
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

/** An exchange before any rule has run. */
export function newExchange(
  { facts, viaTrustedProxy }: Arrival,
  body: Exchange["body"],
  route: Route,
  env: Env,
  ctx: Background,
): Exchange {
  return {
    facts,
    env,
    ctx,
    body,
    query: facts.rawQuery,
    route,
    requestHeaderEdits: NONE,
    cachePlan: undefined,
    bypassesCache: false,
    injectBeacon: false,
    viaTrustedProxy,
    report: newReport(),
  };
}
