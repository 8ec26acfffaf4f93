// Edits to a response's headers that hits and misses share.
import type { CacheSettings } from "../../config/cache.ts";
import { tokensOf } from "../../http/tokens.ts";
import { weakened } from "../policy/conditionals.ts";
import { CLOUDFLARE_CACHE_CONTROL, cacheControlOf } from "../policy/directives.ts";

/** These are addressed to Merlon, and tags can name things that visitors should not see. */
export function dropEdgeHeaders(headers: Headers): void {
  headers.delete("cache-tag");
  headers.delete(CLOUDFLARE_CACHE_CONTROL);
}

export function addVary(headers: Headers, name: string): void {
  const listed = tokensOf(headers.get("vary"));
  if (!listed.includes(name.toLowerCase()) && !listed.includes("*")) headers.append("vary", name);
}

/** The bytes are no longer the origin's, so what vouched for them exactly must go. */
export function markAltered(headers: Headers): void {
  const etag = headers.get("etag");
  if (etag !== null) headers.set("etag", weakened(etag));
  for (const name of [
    "content-length",
    "content-md5",
    "content-digest",
    "repr-digest",
    "digest",
    "accept-ranges",
  ]) {
    headers.delete(name);
  }
}

export function markRecoded(headers: Headers, coding: string): void {
  markAltered(headers);
  addVary(headers, "Accept-Encoding");
  if (coding === "") headers.delete("content-encoding");
  else headers.set("content-encoding", coding);
}

/** Applies `browser_ttl` to a response that is fit to share. A browser takes Age off the lifetime, so it is added. */
export function applyBrowserTtl(
  headers: Headers,
  { browser_ttl: ttl }: CacheSettings,
  status: number,
  age: number,
): void {
  if (!ttl || ttl.mode === "respect_origin") return;
  const namesNone = cacheControlOf(headers).size === 0 && !headers.has("expires");
  if (ttl.mode === "bypass_by_default" && !namesNone) return;
  // An error that a browser keeps cannot be purged.
  if (ttl.mode === "override_origin" && status >= 400) return;
  headers.delete("expires");
  headers.set(
    "cache-control",
    ttl.mode === "override_origin" ? `max-age=${(ttl.default ?? 0) + age}` : "no-store",
  );
}

/** A 304 carries what a cache updates, and nothing that describes a body (RFC 9110 section 15.4.5). */
export function notModified(full: Headers): Response {
  const response = new Response(null, { status: 304, headers: full });
  for (const name of [
    "content-length",
    "content-type",
    "content-encoding",
    "content-language",
    "accept-ranges",
  ]) {
    response.headers.delete(name);
  }
  return response;
}
