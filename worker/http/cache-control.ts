import { parseDictionary } from "structured-headers";
import { memoised } from "../util/memo.ts";
import type { HeaderReader } from "./request-headers.ts";

/** Cache-Control, by lower-case name. A directive with no argument has "". */
export type Directives = ReadonlyMap<string, string>;

export const NO_DIRECTIVES: Directives = new Map();
const MAX_DELTA_SECONDS = 2 ** 31;

/** Lenient about separators, so that `max-age=60; private` or a stray quote cannot hide `private`. */
const DIRECTIVE = /([^\s,;="]+)(?:=(?:"((?:[^"\\]|\\.)*)"|([^\s,;"]*)))?/g;

export const parseCacheControl = memoised((text): Directives => {
  const directives = new Map<string, string>();
  for (const [, name = "", quoted, token] of text.toLowerCase().matchAll(DIRECTIVE)) {
    const value = quoted ?? token ?? "";
    // The first of a repeated directive counts, but a bare `no-cache` outweighs one that names fields.
    if (!directives.has(name) || (name === "no-cache" && value === "")) directives.set(name, value);
  }
  return directives;
});

const TAKES_SECONDS = new Set(["max-age", "s-maxage", "stale-while-revalidate", "stale-if-error"]);

/** CDN-Cache-Control is a structured field (RFC 9213). An invalid one is ignored, unless it forbids storing. */
const parseTargeted = memoised((text): Directives => {
  try {
    const directives = new Map<string, string>();
    for (const [name, [value]] of parseDictionary(text.toLowerCase())) {
      if (TAKES_SECONDS.has(name) && !Number.isInteger(value)) throw new TypeError(`${name} is no integer`);
      if (value !== false) directives.set(name, value === true ? "" : String(value));
    }
    return directives;
  } catch {
    const lenient = parseCacheControl(text);
    return lenient.has("private") || lenient.has("no-store") ? lenient : NO_DIRECTIVES;
  }
});

export const CLOUDFLARE_CACHE_CONTROL = "cloudflare-cdn-cache-control";

/** The directives addressed to CDNs, if any. They replace Cache-Control and Expires. */
export function targetedDirectives(headers: HeaderReader): Directives | undefined {
  return targetedBy(headers.get(CLOUDFLARE_CACHE_CONTROL)) ?? targetedBy(headers.get("cdn-cache-control"));
}

function targetedBy(text: string | null): Directives | undefined {
  const directives = text === null ? NO_DIRECTIVES : parseTargeted(text);
  return directives.size > 0 ? directives : undefined;
}

export function cacheControlOf(headers: HeaderReader): Directives {
  const text = headers.get("cache-control");
  return text === null ? NO_DIRECTIVES : parseCacheControl(text);
}

export function deltaSeconds(text: string | undefined): number | undefined {
  return text !== undefined && /^\d+$/.test(text) ? Math.min(Number(text), MAX_DELTA_SECONDS) : undefined;
}

/** A directive's seconds. One that is there but unreadable counts as 0, which errs towards stale. */
export function secondsOf(directives: Directives, name: string): number | undefined {
  return directives.has(name) ? (deltaSeconds(directives.get(name)) ?? 0) : undefined;
}
