// Conditional and range requests: RFC 9110 sections 13 and 14.

import type { ByteRange } from "../util/streams.ts";
import { parseHttpDate } from "./dates.ts";
import type { HeaderReader } from "./request-headers.ts";

const opaque = (tag: string) => tag.replace(/^W\//, "");

export const sameEntity = (a: string, b: string) => opaque(a) === opaque(b);

export const weakened = (tag: string) => `W/${opaque(tag)}`;

export const isConditional = (request: HeaderReader) =>
  request.has("if-none-match") || request.has("if-modified-since");

/** Whether the client already has this response, so that a 304 will do. */
export function isNotModified(request: HeaderReader, status: number, response: Headers): boolean {
  if (status < 200 || status > 299) return false;
  const tags = request.get("if-none-match");
  if (tags !== null) {
    const etag = response.get("etag");
    const offered = tags.match(/(?:W\/)?"[^"]*"|[^\s,]+/g) ?? [];
    return tags === "*" || (etag !== null && offered.some((tag) => sameEntity(tag, etag)));
  }
  const since = parseHttpDate(request.get("if-modified-since"));
  const modified = parseHttpDate(response.get("last-modified") ?? response.get("date"));
  return since !== undefined && modified !== undefined && modified <= since;
}

/** The one range to send. Undefined means the whole body, which also answers a request for several ranges. */
export function rangeOf(
  request: HeaderReader,
  response: Headers,
  length: number,
): ByteRange | "unsatisfiable" | undefined {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/i.exec(request.get("range") ?? "") ?? [];
  if ((!first && !last) || !ifRangeHolds(request.get("if-range"), response)) return undefined;
  if (first && last && Number(last) < Number(first)) return undefined;
  const start = first ? Number(first) : Math.max(0, length - Number(last));
  const end = first && last ? Math.min(length, Number(last) + 1) : length;
  return start < end ? { start, end } : "unsatisfiable";
}

/** Pieces may be joined only under a strong validator. */
function ifRangeHolds(condition: string | null, response: Headers): boolean {
  if (condition === null) return true;
  if (condition.startsWith('"')) return condition === response.get("etag");
  const modified = parseHttpDate(response.get("last-modified"));
  if (modified === undefined || modified !== parseHttpDate(condition)) return false;
  // A date is strong only if the file could not have changed again within that second.
  return (parseHttpDate(response.get("date")) ?? 0) > modified;
}

/** What a 206 holds, and the length of the whole. */
export function contentRangeOf(headers: Headers): { range: ByteRange; length: number } | undefined {
  const [, first, last, length] = /^bytes (\d+)-(\d+)\/(\d+)$/.exec(headers.get("content-range") ?? "") ?? [];
  return length
    ? { range: { start: Number(first), end: Number(last) + 1 }, length: Number(length) }
    : undefined;
}
