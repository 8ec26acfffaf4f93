// Whether a response may be stored, and for how long: RFC 9111 sections 3 and 4.2, then the owner's rules.

import type { CacheConfig, CacheSettings } from "../../config/cache.ts";
import {
  cacheControlOf,
  type Directives,
  deltaSeconds,
  secondsOf,
  targetedDirectives,
} from "../../http/cache-control.ts";
import {
  type ContentType,
  contentTypeOf,
  contradictsExtension,
  hasAssetExtension,
} from "../../http/content-types.ts";
import { parseHttpDate } from "../../http/dates.ts";
import { tokensOf } from "../../http/tokens.ts";
import type { Unstorable } from "../reasons.ts";
import { varyOf } from "../variance.ts";
import {
  HEURISTICALLY_CACHEABLE,
  NEVER_STORED,
  STORED_ONLY_BY_NAME,
  TAKES_RULE_TTL,
  UNDERSTOOD,
} from "./statuses.ts";

/** The terms on which a copy may be reused. Durations are in seconds. */
export interface Terms {
  /** Unix milliseconds at which its age was 0. Every tier counts from the same moment. */
  born: number;
  lifetime: number;
  /** How long past its lifetime it may be served: during a refresh, on a 5xx, and when no answer comes. */
  whileRevalidate: number;
  ifError: number;
  ifUnreachable: number;
  /** Whether the origin forbade serving it stale. */
  strict: boolean;
  /** Whether it may answer a request with Authorization. */
  public: boolean;
}

export interface Candidate {
  status: number;
  headers: Headers;
  /** Unix milliseconds at which the origin was asked, and at which it answered. */
  requestTime: number;
  responseTime: number;
}

/** What matters about the request, as the origin saw it. */
export interface Asker {
  path: string;
  authorised: boolean;
  hasCookies(): boolean;
}

interface Lifetime {
  seconds: number;
  source: "origin" | "rule" | "default";
}

const MAX_HEURISTIC_SECONDS = 86_400;

export function storability(
  response: Candidate,
  asker: Asker,
  settings: CacheSettings,
  config: CacheConfig,
): Terms | Unstorable {
  const { status, headers } = response;
  if (status < 200 || status > 599 || NEVER_STORED.has(status)) return "status";
  const targeted = targetedDirectives(headers);
  const directives = targeted ?? cacheControlOf(headers);
  const forbidden = forbiddenBy(directives, status, settings);
  if (forbidden) return forbidden;
  if (headers.has("set-cookie")) return "set-cookie";
  const named = originLifetime(response, directives, targeted !== undefined);
  const isPublic = invitesSharing(directives, named);
  if (asker.authorised && !isPublic) return "authorization";
  const type = contentTypeOf(headers);
  if (type.essence === "text/event-stream") return "event-stream";

  const lifetime =
    ruleLifetime(status, settings) ??
    named ??
    defaultLifetime(response, directives, type, asker, settings, config);
  if (typeof lifetime === "string") return lifetime;
  if (lifetime.seconds < 0) return "status-rule";
  const armoured = settings.cache_key?.cache_deception_armor ?? lifetime.source !== "origin";
  if (armoured && status === 200 && contradictsExtension(type, asker.path)) return "deception";
  if (varyOf(headers) === undefined) return "vary";

  const terms = termsOf(response, lifetime, directives, isPublic, settings, config);
  const alreadyStale = terms.born + terms.lifetime * 1000 <= response.requestTime;
  if (!alreadyStale) return terms;
  const hasValidator = headers.has("etag") || headers.has("last-modified");
  if (!hasValidator && terms.whileRevalidate === 0 && terms.ifError === 0) return "no-validator";
  // Applications mark personal pages `no-cache`, and may answer 304 to anyone with the same date.
  const mayBePersonal =
    lifetime.source !== "rule" && !directives.has("public") && !secondsOf(directives, "s-maxage");
  return mayBePersonal && asker.hasCookies() ? "cookie" : { ...terms, ifUnreachable: terms.ifError };
}

/** RFC 9111 section 3.5. With no lifetime, `must-revalidate` and `s-maxage` are how APIs say "do not cache". */
function invitesSharing(directives: Directives, named: Lifetime | undefined): boolean {
  if (directives.has("public")) return true;
  return (directives.has("s-maxage") || directives.has("must-revalidate")) && (named?.seconds ?? 0) > 0;
}

function forbiddenBy(
  directives: Directives,
  status: number,
  settings: CacheSettings,
): Unstorable | undefined {
  const forbids = (name: "private" | "no-store") =>
    directives.has(name) && !settings.ignore_directives?.includes(name);
  if (forbids("private")) return "private";
  if (directives.has("must-understand")) return UNDERSTOOD.has(status) ? undefined : "status";
  return forbids("no-store") ? "no-store" : undefined;
}

function ruleLifetime(status: number, { edge_ttl: ttl }: CacheSettings): Lifetime | undefined {
  if (!ttl) return undefined;
  const byStatus = ttl.status_code_ttl?.find(({ status_code: code, status_code_range: range, value }) => {
    if (!range) return code === status;
    const inRange = status >= (range.from ?? 0) && status <= (range.to ?? 999);
    return inRange && (value < 0 || !STORED_ONLY_BY_NAME.has(status));
  });
  const overriding = ttl.mode === "override_origin" && TAKES_RULE_TTL.has(status) ? ttl.default : undefined;
  const seconds = byStatus?.value ?? overriding;
  return seconds === undefined ? undefined : { seconds, source: "rule" };
}

function originLifetime(
  response: Candidate,
  directives: Directives,
  targeted: boolean,
): Lifetime | undefined {
  if (directives.get("no-cache") === "") return { seconds: 0, source: "origin" };
  const seconds = secondsOf(directives, "s-maxage") ?? secondsOf(directives, "max-age");
  if (seconds !== undefined) return { seconds, source: "origin" };
  const { headers } = response;
  const expires = targeted ? null : headers.get("expires");
  if (expires !== null) {
    return {
      seconds: Math.max(0, ((parseHttpDate(expires) ?? 0) - dateOf(response)) / 1000),
      source: "origin",
    };
  }
  const pragma = directives.size === 0 && tokensOf(headers.get("pragma")).includes("no-cache");
  return pragma ? { seconds: 0, source: "origin" } : undefined;
}

/** For a response that names no lifetime. */
function defaultLifetime(
  response: Candidate,
  directives: Directives,
  type: ContentType,
  asker: Asker,
  settings: CacheSettings,
  config: CacheConfig,
): Lifetime | Unstorable {
  const { status, headers } = response;
  if (settings.edge_ttl?.mode === "bypass_by_default") return "no-lifetime";
  const named = settings.edge_ttl?.default;
  if (named !== undefined && TAKES_RULE_TTL.has(status)) return { seconds: named, source: "rule" };
  if (settings.cache && status < 400 && TAKES_RULE_TTL.has(status)) {
    return { seconds: config.default_ttl, source: "rule" };
  }
  if (type.isDocument || !(HEURISTICALLY_CACHEABLE.has(status) || directives.has("public")))
    return "no-lifetime";

  const seconds = type.isAsset && status === 200 ? config.default_ttl : heuristicSeconds(response, headers);
  if (!seconds) return "no-lifetime";
  // Whatever its name, a file that was given to a visitor with cookies may be that visitor's own.
  return directives.has("public") || !asker.hasCookies() ? { seconds, source: "default" } : "cookie";
}

/** Whether this is an asset such as `/logo.png`, which may be stored only if it was fetched without cookies. */
export function needsAnonymousFetch(
  response: Candidate,
  path: string,
  settings: CacheSettings,
  config: CacheConfig,
): boolean {
  if (!hasAssetExtension(path) || !contentTypeOf(response.headers).isAsset) return false;
  const given = (cookies: boolean) =>
    storability(response, { path, authorised: false, hasCookies: () => cookies }, settings, config);
  const anonymous = given(false);
  return typeof anonymous === "object" && anonymous.lifetime > 0 && given(true) === "cookie";
}

/** A tenth of the time since it last changed. */
function heuristicSeconds(response: Candidate, headers: Headers): number {
  const modified = parseHttpDate(headers.get("last-modified"));
  if (modified === undefined) return 0;
  return Math.max(0, Math.min(MAX_HEURISTIC_SECONDS, Math.floor((dateOf(response) - modified) / 10_000)));
}

function termsOf(
  response: Candidate,
  lifetime: Lifetime,
  directives: Directives,
  isPublic: boolean,
  settings: CacheSettings,
  config: CacheConfig,
): Terms {
  const overridden = lifetime.source === "rule";
  const strict =
    (overridden && lifetime.seconds === 0) ||
    (!overridden &&
      (directives.has("must-revalidate") ||
        directives.has("proxy-revalidate") ||
        directives.get("no-cache") === ""));
  const allowed = (name: string) => (strict ? undefined : secondsOf(directives, name));
  // s-maxage forbids stale answers too, but an origin that adds a stale-* directive means that one.
  const forbidsDefault = strict || (!overridden && directives.has("s-maxage"));
  return {
    // A rule's TTL counts from the fetch, or a response that was old at the origin could never be fresh.
    born: overridden ? response.responseTime : birthOf(response),
    lifetime: lifetime.seconds,
    whileRevalidate: settings.serve_stale?.disable_stale_while_updating
      ? 0
      : (allowed("stale-while-revalidate") ?? 0),
    ifError: allowed("stale-if-error") ?? 0,
    ifUnreachable: allowed("stale-if-error") ?? (forbidsDefault ? 0 : config.stale_if_unreachable),
    strict: forbidsDefault,
    public: isPublic,
  };
}

function dateOf({ headers, responseTime }: Candidate): number {
  return parseHttpDate(headers.get("date")) ?? responseTime;
}

/** RFC 9111 section 4.2.3. An invalid Age is ignored, and of several the first counts. */
function birthOf(response: Candidate): number {
  const age = deltaSeconds(response.headers.get("age")?.split(",", 1)[0]?.trim()) ?? 0;
  // Date is rounded down to the second, which must not make `max-age=1` stale on arrival.
  return Math.min(response.requestTime - age * 1000, dateOf(response) + 999);
}
