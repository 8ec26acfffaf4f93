// What a change to a response's bytes means for its headers.

import { cacheControlOf } from "./cache-control.ts";
import { weakened } from "./conditionals.ts";
import { contentTypeOf } from "./content-types.ts";
import { tokensOf } from "./tokens.ts";

/** The runtime cannot rebuild a response whose status is above 599, so that one keeps the origin's headers. */
export const isEditable = ({ status }: Response) => status <= 599;

/** Whether Merlon may change a response's bytes. */
export function mayTransform(headers: Headers, respectStrongEtags = false): boolean {
  if (cacheControlOf(headers).has("no-transform") || headers.has("content-range")) return false;
  return !(respectStrongEtags && headers.get("etag")?.startsWith('"'));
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

/**
 * Whether a client may send this response's ETag back in If-Match, where a weakened one would get 412.
 * Of what is shared, pages and assets are taken to be for reading only.
 */
export function mayBeWrittenBack(headers: Headers, shared: boolean): boolean {
  if (!headers.get("etag")?.startsWith('"')) return false;
  const { isAsset, essence } = contentTypeOf(headers);
  return !(shared && (isAsset || essence === "text/html"));
}

/** Decoding restores the bytes that the origin has, so an ETag that may be written back stays as it is. */
export function markDecoded(headers: Headers, shared: boolean): void {
  const etag = mayBeWrittenBack(headers, shared) ? headers.get("etag") : null;
  markRecoded(headers, "");
  if (etag !== null) headers.set("etag", etag);
}
