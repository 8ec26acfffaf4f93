// The cache key, and how a rule's `cache_key` reshapes a request. What the key drops, the origin must not get either.

import type { CacheSettings } from "../config/cache.ts";
import type { Directives } from "../http/cache-control.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import { weighted } from "../http/negotiation.ts";
import { asksForWebSocket } from "../http/request-headers.ts";
import { normalisePath } from "../http/url.ts";
import type { CachePlan, Exchange, Route } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { memoised } from "../util/memo.ts";
import type { PurgeSource } from "./purge/lease.ts";
import type { BypassReason } from "./reasons.ts";
import type { Origin } from "./tiers/upstream.ts";

/** A request that the cache may answer. */
export interface Lookup {
  /** As the origin will get it: without what the key leaves out. */
  exchange: Exchange;
  plan: CachePlan;
  key: string;
  /** Host, path and the query in the key, as purges name them. */
  url: string;
  /** The query with the parameters that `query_string` dropped, if it dropped any. A response that is not stored needs them. */
  fullQuery: string | undefined;
  purges: PurgeSource;
  /** Unix milliseconds. A purge that had answered by then must hold for this request. */
  arrived: number;
  authorised: boolean;
  /** The client's Cache-Control, where `client_refresh` lets it count. */
  client: Directives;
  /** The width that `?width=` asked of an image. */
  width: number | undefined;
}

/** Why a request must go straight to the origin, if it must. */
export function bypassReason(
  { facts: { method, headers }, bypassesCache, carrier }: Exchange,
  { settings }: CachePlan,
): BypassReason | undefined {
  if (method !== "GET" && method !== "HEAD") return "method";
  if (carrier) return "request-body";
  if (bypassesCache) return "hook";
  if (settings.cache === false) return "rule";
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

export type Target = Pick<Lookup, "exchange" | "key" | "url" | "fullQuery">;

/** The request as the origin will get it, and its key. */
export function keyed(original: Exchange, plan: CachePlan, origin: Origin): Target {
  const { cache_key: settings, bypass_cookies: bypassCookies } = plan.settings;
  let exchange = original;
  let custom = "";
  let { query } = original;
  let fullQuery: string | undefined;
  if (bypassCookies) {
    const cookies = origin.header(exchange, "cookie");
    if (cookies !== null) exchange = withEdits(exchange, [anonymousCookies(cookies, settings?.custom_key)]);
  }
  if (settings) {
    const visitor = visitorClass(exchange.facts, settings);
    query = keyedQuery(query, settings);
    exchange = { ...withEdits(exchange, visitor), query: settings.forward_query ? original.query : query };
    if (settings.custom_key?.query_string && !settings.forward_query) {
      const full = keyedQuery(original.query, { ...settings, custom_key: undefined });
      if (full.length > query.length) fullQuery = full;
    }
    custom = JSON.stringify([
      visitor,
      customValues(settings.custom_key, (name) => origin.header(exchange, name)),
    ]);
  }
  // Each part before the URL ends unambiguously, so no two requests can spell one key.
  const { scheme, host, authority, path } = exchange.facts;
  return {
    exchange,
    key: `${plan.id} ${routeId(exchange.route)}${custom} ${scheme}://${authority}${path}?${query}`,
    url: `${host}${path}?${query}`,
    fullQuery,
  };
}

/** The usual routes are remembered, since each hit pays for this. */
function routeId({ origin, host, port, hostHeader }: Route): string {
  if (host === undefined && port === undefined && hostHeader === undefined)
    return origin === undefined ? "{}" : poolId(origin);
  return JSON.stringify({ origin, host, port, hostHeader });
}

const poolId = memoised((origin) => JSON.stringify({ origin }));

/** The same as a lookup's `url`, before any rule rewrote it. */
export function visitedUrl({ host, rawPath, rawQuery }: RequestFacts): string {
  return `${host}${normalisePath(rawPath)}?${rawQuery}`;
}

type KeySettings = NonNullable<CacheSettings["cache_key"]>;
type CustomKey = NonNullable<KeySettings["custom_key"]>;
type ParameterChoice = NonNullable<NonNullable<CustomKey["query_string"]>["include"]>;

const TRACKING_PARAMETER =
  /^(?:utm_\w+|gclid|gclsrc|gad_source|gad_campaignid|dclid|[gw]braid|srsltid|_ga|_gl|fbclid|igshid|msclkid|twclid|ttclid|yclid|li_fat_id|mc_[ce]id|_hsenc|_hsmi|mkt_tok)$/;

function parameterName(parameter: string): string {
  const [name = ""] = new URLSearchParams(`&${parameter}`).keys();
  return name;
}

function chooses(choice: ParameterChoice, name: string): boolean {
  if (choice === "*") return true;
  if (Array.isArray(choice)) return choice.includes("*") || choice.includes(name);
  return choice.all === true || (choice.list?.includes(name) ?? false);
}

export const dropsParameters = (key: KeySettings | undefined) =>
  key?.drop_tracking_parameters === true || key?.custom_key?.query_string !== undefined;

/** The query with parameters dropped and sorted. Those that stay keep the client's bytes. */
export function keyedQuery(query: string, key: KeySettings): string {
  if (query === "" || !(dropsParameters(key) || key.ignore_query_strings_order)) return query;
  const { include, exclude } = key.custom_key?.query_string ?? {};
  const kept = query
    .split("&")
    .filter((text) => text !== "")
    .map((text) => ({ text, name: parameterName(text) }))
    .filter(({ name }) => (!include || chooses(include, name)) && !(exclude && chooses(exclude, name)))
    .filter(({ name }) => !(key.drop_tracking_parameters && TRACKING_PARAMETER.test(name)));
  // The sort is stable, since the order of a repeated parameter carries meaning.
  if (key.ignore_query_strings_order) kept.sort((a, b) => Number(a.name > b.name) - Number(a.name < b.name));
  return kept.map(({ text }) => text).join("&");
}

interface Cookie {
  name: string;
  text: string;
}

function cookiesOf(header: string | null): Cookie[] {
  return (header?.split(";") ?? []).map((pair) => ({
    name: pair.split("=", 1)[0]?.trim() ?? "",
    text: pair.trim(),
  }));
}

/** The challenge's own cookie tells the origin nothing about who is asking. */
export const hasSiteCookies = (header: string | null) =>
  header !== null && !/^merlon_clearance=[^;,]*$/.test(header);

/** The runtime joins several Cookie lines with a comma, so a name may follow one. */
function hasCookieStartingWith(header: string | null, prefixes: readonly string[]): boolean {
  return (header?.split(/[;,]/) ?? []).some((pair) =>
    prefixes.some((prefix) => pair.trimStart().startsWith(prefix)),
  );
}

/** Leaves only the cookies in the key, so that a page shared by visitors was made for none of them. */
function anonymousCookies(header: string, custom: CustomKey | undefined): HeaderEdit {
  const keyed = [...(custom?.cookie?.include ?? []), ...(custom?.cookie?.check_presence ?? [])];
  const kept = cookiesOf(header).filter(({ name }) => keyed.includes(name));
  if (kept.length === 0) return { operation: "remove", name: "cookie" };
  return { operation: "set", name: "cookie", value: kept.map(({ text }) => text).join("; ") };
}

function deviceType(userAgent: string): string {
  const android = /android/i.test(userAgent);
  if (/ipad|tablet|kindle|silk\//i.test(userAgent) || (android && !/mobile/i.test(userAgent)))
    return "tablet";
  return android || /mobile|iphone|ipod|windows phone|blackberry|opera mini/i.test(userAgent)
    ? "mobile"
    : "desktop";
}

/** The headers that tell the origin which class of visitor the key stands for. */
function visitorClass({ headers, cf }: RequestFacts, key: KeySettings): HeaderEdit[] {
  const user = key.custom_key?.user;
  const edits: HeaderEdit[] = [];
  const set = (name: string, value: string | undefined) =>
    edits.push(value ? { operation: "set", name, value } : { operation: "remove", name });
  if (key.cache_by_device_type || user?.device_type)
    set("cf-device-type", deviceType(headers.get("user-agent") ?? ""));
  if (user?.geo) set("cf-ipcountry", cf?.country);
  if (user?.lang) set("accept-language", weighted(headers.get("accept-language"))[0]?.token);
  return edits;
}

/** The values that a custom key adds, read from the headers as the origin gets them. */
function customValues(custom: CustomKey | undefined, read: (name: string) => string | null): unknown[] {
  const { header, cookie } = custom ?? {};
  const get = (name: string) => read(name.toLowerCase());
  const cookies = cookie ? cookiesOf(read("cookie")) : [];
  const named = (name: string) => cookies.filter((each) => each.name === name).map(({ text }) => text);
  return [
    header?.include?.map(get),
    header?.check_presence?.map((name) => get(name) !== null),
    Object.entries(header?.contains ?? {}).map(([name, values]) =>
      values.map((value) => get(name)?.includes(value)),
    ),
    header?.exclude_origin === false && get("origin"),
    cookie?.include?.map(named),
    cookie?.check_presence?.map((name) => named(name).length > 0),
  ];
}

const SAFE_METHODS = new Set(["GET", "HEAD", "OPTIONS", "TRACE"]);

/** The URLs that a request has changed (RFC 9111 section 4.4): its own, and those that its response names. */
export function changedBy(exchange: Exchange, { status, headers }: Response): Exchange[] {
  const { facts } = exchange;
  if (SAFE_METHODS.has(facts.method) || status < 200 || status > 399) return [];
  const base = `${facts.scheme}://${facts.authority}${facts.path}`;
  const named = [headers.get("location"), headers.get("content-location")].flatMap((reference) => {
    const url = reference !== null && URL.canParse(reference, base) ? new URL(reference, base) : undefined;
    // Another host's response must not be able to empty this host's cache.
    if (url?.host !== facts.authority) return [];
    return [
      { ...exchange, facts: { ...facts, path: normalisePath(url.pathname) }, query: url.search.slice(1) },
    ];
  });
  return [exchange, ...named];
}
