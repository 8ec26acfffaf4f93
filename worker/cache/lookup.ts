import type { HeaderEdit } from "../http/header-edits.ts";
import { asksForWebSocket } from "../http/request-headers.ts";
import { normalisePath } from "../http/url.ts";
import type { CachePlan, Exchange, Route } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import {
  anonymousCookies,
  customValues,
  hasCookieStartingWith,
  keyedQuery,
  visitorClass,
} from "./key-parts.ts";
import type { Origin } from "./origin.ts";
import type { Directives } from "./policy/directives.ts";
import type { BypassReason } from "./reasons.ts";

/** A request that the cache may answer. */
export interface Lookup {
  /** As the origin will get it: without what the key leaves out. */
  exchange: Exchange;
  plan: CachePlan;
  key: string;
  authorised: boolean;
  /** The client's Cache-Control, where `client_refresh` lets it count. */
  client: Directives;
  /** The width that `?width=` asked of an image. */
  width: number | undefined;
}

/** Why a request must go straight to the origin, if it must. */
export function bypassReason(
  { facts: { method, headers }, bypassesCache }: Exchange,
  { settings }: CachePlan,
): BypassReason | undefined {
  if (method !== "GET" && method !== "HEAD") return "method";
  if (settings.cache === false || bypassesCache) return "rule";
  if (settings.bypass_cookies && hasCookieStartingWith(headers.get("cookie"), settings.bypass_cookies))
    return "session";
  if (asksForWebSocket(headers)) return "upgrade";
  // Only the origin may judge these (RFC 9111 section 4.3.2).
  if (headers.has("if-match") || headers.has("if-unmodified-since")) return "precondition";
  return undefined;
}

export function withEdits(exchange: Exchange, edits: readonly HeaderEdit[]): Exchange {
  return { ...exchange, requestHeaderEdits: [...exchange.requestHeaderEdits, ...edits] };
}

/** The request as the origin will get it, and its key. */
export function keyed(
  original: Exchange,
  plan: CachePlan,
  origin: Origin,
): { exchange: Exchange; key: string } {
  const { cache_key: settings, bypass_cookies: bypassCookies } = plan.settings;
  let exchange = original;
  let custom = "";
  if (bypassCookies) {
    const cookies = origin.header(exchange, "cookie");
    if (cookies !== null) exchange = withEdits(exchange, [anonymousCookies(cookies, settings?.custom_key)]);
  }
  if (settings) {
    const visitor = visitorClass(exchange.facts, settings);
    exchange = { ...withEdits(exchange, visitor), query: keyedQuery(exchange.query, settings) };
    custom = JSON.stringify([
      visitor,
      customValues(settings.custom_key, (name) => origin.header(exchange, name)),
    ]);
  }
  // Each part before the URL ends unambiguously, so no two requests can spell one key.
  const { scheme, authority, path } = exchange.facts;
  return {
    exchange,
    key: `${plan.id} ${routeId(exchange.route)}${custom} ${scheme}://${authority}${path}?${exchange.query}`,
  };
}

const routeIds = new WeakMap<Route, string>();

function routeId(route: Route): string {
  let id = routeIds.get(route);
  if (id === undefined) {
    const { origin, host, port, hostHeader } = route;
    id = JSON.stringify({ origin, host, port, hostHeader });
    routeIds.set(route, id);
  }
  return id;
}

/** Host, path and query, as purges name them. */
export function urlOf({ facts, query }: Exchange): string {
  return `${facts.host}${facts.path}?${query}`;
}

/** The same, before any rule rewrote them. */
export function visitedUrl({ host, rawPath, rawQuery }: RequestFacts): string {
  return `${host}${normalisePath(rawPath)}?${rawQuery}`;
}
