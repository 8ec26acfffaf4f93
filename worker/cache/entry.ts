// The stored form of a response, and what a 304 does to it.

import { cacheControlOf, targetedDirectives } from "../http/cache-control.ts";
import { tokensOf } from "../http/tokens.ts";
import type { ByteRange } from "../util/streams.ts";
import { dropsParameters, type Lookup, visitedUrl } from "./key.ts";
import type { Terms } from "./policy/storability.ts";
import type { PurgeVerdict } from "./purge/records.ts";
import type { Answer } from "./resolution.ts";
import type { View } from "./respond.ts";
import type { OwnField } from "./variance.ts";

/** The version of the stored format. A record of any other is a miss. */
export const FORMAT = 1;

/** Everything about a stored response but its bytes. Stores keep it as JSON. */
export interface EntryHead {
  format: typeof FORMAT;
  /** Host, path and query: the one in the key, then the visitor's own if a rule rewrote it. */
  urls: string[];
  /** Whether the key ignores some parameters, so that a purge of a longer query means this copy too. */
  partialQuery: boolean;
  tags: string[];
  /** Absent from the first release's copies, which may be one visitor's own asset and know only Cache-Tag. */
  revision?: 2;
  /** The last purge that was known before the origin was asked. */
  stamp: number;
  requestTime: number;
  responseTime: number;
  terms: Terms;
  vary: string[];
  status: number;
  statusText: string;
  headers: [string, string][];
  /** The headers that Merlon changed along with the body; absent if the body is the origin's. */
  altered?: string[];
  /** The body holds these one after another. The first is in the coding that `headers` names. */
  renditions: Rendition[];
  /** The `requestTime` of the fetch that brought the body, where a 304 has renewed it since. */
  fetchedAt?: number | undefined;
  /** Of a body that is small enough to be read whole from the store. */
  checksum?: number | undefined;
  /** Tells these bytes from those of any other fetch. A 304 keeps it. */
  bodyId?: number;
  /** The body's length as the origin sent it, where Merlon has changed it since. */
  originLength?: number | undefined;
}

export interface Rendition {
  /** As in Content-Encoding; "" for none. */
  coding: string;
  /** Infinity for a body of no stated length that is still arriving. */
  length: number;
}

export interface Entry {
  head: EntryHead;
  body: Uint8Array | LargeBody;
  /** Which requests it answers, among those for its key. It can hold cookies, so it is never written out. */
  selector: string;
  /** What memory hits have made of it, by Accept-Encoding. */
  views?: Map<string, View>;
  /** The purge log's last verdict on it, which stands until the log changes. */
  checked?: { seq: number; verdict: PurgeVerdict };
}

/** A body that is in a store, or is still arriving. */
export interface LargeBody {
  /** Undefined if it has gone. The stream states its length, where that is known. */
  open(lookup: Lookup, range: ByteRange): Promise<ReadableStream<Uint8Array> | undefined>;
  /** Says that this request will not open it. */
  close(): void;
}

export function closeBody(entry: Entry | undefined): void {
  if (entry && !(entry.body instanceof Uint8Array)) entry.body.close();
}

export const fetchedAtOf = (head: EntryHead) => head.fetchedAt ?? head.requestTime;

/** The first release's copies have no id of their own. */
export const bodyIdOf = (head: Pick<EntryHead, "bodyId" | "responseTime">) =>
  head.bodyId ?? head.responseTime;

/** Larger bodies stay out of the memory tier, and stream from the store. */
export const MAX_RESIDENT_BYTES = 1024 * 1024;

export const bodyLength = (head: EntryHead) => head.renditions.reduce((sum, { length }) => sum + length, 0);

/** JSON in printable ASCII, so that it can travel in a header. */
export function asciiJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /[^\x20-\x7e]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** Cloudflare removes Cache-Tag before a Worker sees it, and leaves the other two alone. */
export const TAG_HEADERS = ["merlon-cache-tag", "cache-tag", "surrogate-key"];

export function tagsOf(headers: Headers): string[] {
  const listed = (name: string) => {
    const value = headers.get(name);
    return tokensOf(name === "surrogate-key" ? (value?.replace(/\s+/g, ",") ?? null) : value);
  };
  return [...new Set(TAG_HEADERS.flatMap(listed))];
}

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
    urls: [...new Set([lookup.url, visitedUrl(lookup.exchange.facts)])],
    partialQuery:
      dropsParameters(lookup.plan.settings.cache_key) || vary.includes(":image" satisfies OwnField),
    tags: tagsOf(headers),
    revision: 2,
    stamp: answer.stamp,
    requestTime: answer.requestTime,
    responseTime: answer.responseTime,
    fetchedAt: answer.fetchedAt,
    terms,
    vary,
    status,
    statusText,
    headers: kept,
    altered: answer.alteration?.headers,
    renditions: [],
    bodyId: Math.random(),
  };
  return JSON.stringify(head).length <= MAX_HEAD_LENGTH ? head : undefined;
}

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

export interface Renditions {
  renditions: Rendition[];
  body: Uint8Array;
}
