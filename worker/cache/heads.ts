// The stored form of a response's headers, and what a 304 does to it.
import { tokensOf } from "../http/tokens.ts";
import { type EntryHead, FORMAT } from "./entry.ts";
import { dropsParameters } from "./key-parts.ts";
import { type Lookup, urlOf, visitedUrl } from "./lookup.ts";
import { cacheControlOf, targetedDirectives } from "./policy/directives.ts";
import type { Terms } from "./policy/storability.ts";
import type { Answer } from "./resolution.ts";

/** The head travels in one header of the envelope. */
const MAX_HEAD_LENGTH = 32 * 1024;

/** Undefined if it is too large to store. Its `renditions` are filled in once the body has come. */
export function headOf(lookup: Lookup, answer: Answer, terms: Terms, vary: string[]): EntryHead | undefined {
  const { status, statusText, headers } = answer.response;
  // `no-cache="name"` lets the response be reused without those fields.
  const unstored = tokensOf((targetedDirectives(headers) ?? cacheControlOf(headers)).get("no-cache") ?? null);
  const kept = [...headers].filter(([name]) => name !== "content-length" && !unstored.includes(name));
  if (!headers.has("date")) kept.push(["date", new Date(answer.responseTime).toUTCString()]);
  const head: EntryHead = {
    format: FORMAT,
    urls: [...new Set([urlOf(lookup.exchange), visitedUrl(lookup.exchange.facts)])],
    partialQuery: dropsParameters(lookup.plan.settings.cache_key) || vary.includes(IMAGE_FIELD),
    tags: tokensOf(headers.get("cache-tag")),
    stamp: answer.stamp,
    requestTime: answer.requestTime,
    responseTime: answer.responseTime,
    terms,
    vary,
    status,
    statusText,
    headers: kept,
    altered: answer.alteration?.headers,
    renditions: [],
  };
  return JSON.stringify(head).length <= MAX_HEAD_LENGTH ? head : undefined;
}

/** Fields of Merlon's own in an entry's `vary`. No header can have such a name. */
export const PAGE_FIELD = ":page";
export const IMAGE_FIELD = ":image";

/** These describe the stored bytes, which a 304 does not change. */
const OF_THE_BYTES = ["content-length", "content-encoding", "content-range", "content-md5", "content-digest"];

/** The stored headers, updated from a 304 (RFC 9111 section 3.2). */
export function freshenedHeaders(head: EntryHead, update: Headers): Headers {
  const headers = new Headers(head.headers);
  headers.delete("age");
  headers.delete("date");
  const changes = [...update].filter(
    ([name]) => !OF_THE_BYTES.includes(name) && !head.altered?.includes(name),
  );
  for (const [name] of changes) headers.delete(name);
  for (const [name, value] of changes) headers.append(name, value);
  return headers;
}

export function headerOf(head: EntryHead, name: string): string | undefined {
  return head.headers.find(([each]) => each === name)?.[1];
}
