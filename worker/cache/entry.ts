import type { Terms } from "./policy/storability.ts";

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
}

export interface Rendition {
  /** As in Content-Encoding; "" for none. */
  coding: string;
  length: number;
}

export interface Entry {
  head: EntryHead;
  /** A stream, which can be read once, where the body is too large for memory. */
  body: Uint8Array | ReadableStream<Uint8Array>;
  /** Which requests it answers, among those for its key. It can hold cookies, so it is never written out. */
  selector: string;
}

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
