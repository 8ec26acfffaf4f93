// Content codings: what a client accepts, and the renditions that are made once for a stored copy.

import { type Coding, isCoding, STREAM_FORMATS } from "../http/codings.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { concatenate } from "../util/bytes.ts";
import type { Rendition } from "./entry.ts";
import { memoised } from "./memo.ts";
import { contentTypeOf } from "./policy/content-types.ts";
import { cacheControlOf } from "./policy/directives.ts";
import { weighted } from "./policy/vary.ts";
import { type Bytes, readUpTo, streamOf } from "./streams.ts";

const CODINGS: readonly Coding[] = ["br", "gzip"];
export const ALL_CODINGS = CODINGS.join(", ");

export const MIN_COMPRESSED_BYTES = 256;
/** Compressing more than this would not fit the free plan's CPU time. */
export const MAX_COMPRESSED_BYTES = 64 * 1024;

export interface Accepted {
  /** Most wanted first. */
  codings: readonly Coding[];
  /** The same as an Accept-Encoding. */
  header: string;
}

const parseAccepted = memoised((text): Accepted => {
  const offers = weighted(text);
  const weightOf = (token: string) => offers.find((offer) => offer.token === token)?.weight;
  const weight = (coding: Coding) => weightOf(coding) ?? weightOf("*") ?? 0;
  const codings = CODINGS.filter((coding) => weight(coding) > 0).sort((a, b) => weight(b) - weight(a));
  return { codings, header: codings.join(", ") || "identity" };
});

export function acceptedBy({ cf, headers }: RequestFacts): Accepted {
  // Cloudflare and wrangler overwrite the header, and keep the client's own here.
  return parseAccepted(cf?.clientAcceptEncoding ?? headers.get("accept-encoding") ?? "");
}

export const decoded = (body: Bytes, coding: Coding): ReadableStream<Uint8Array> =>
  streamOf(body).pipeThrough(new DecompressionStream(STREAM_FORMATS[coding]));

export const encoded = (body: Bytes, coding: Coding): ReadableStream<Uint8Array> =>
  streamOf(body).pipeThrough(new CompressionStream(STREAM_FORMATS[coding]));

/** Whether Merlon may change a response's bytes. */
export function mayTransform(headers: Headers, respectStrongEtags = false): boolean {
  if (cacheControlOf(headers).has("no-transform") || headers.has("content-range")) return false;
  return !(respectStrongEtags && headers.get("etag")?.startsWith('"'));
}

export function mayCompress(headers: Headers, respectStrongEtags: boolean | undefined): boolean {
  return contentTypeOf(headers).isCompressible && mayTransform(headers, respectStrongEtags);
}

export interface Renditions {
  renditions: Rendition[];
  body: Uint8Array;
}

export const asItCame = (body: Uint8Array, coding: string): Renditions => ({
  renditions: [{ coding, length: body.length }],
  body,
});

/** A small text in every coding, so that no hit has to compress or decode. A large one stays as it came. */
export async function inEveryCoding(body: Uint8Array, coding: string): Promise<Renditions> {
  const [decoding] = await Promise.allSettled([
    isCoding(coding)
      ? readUpTo(decoded(body, coding), MAX_COMPRESSED_BYTES)
      : coding === ""
        ? body
        : undefined,
  ]);
  const plain = decoding.status === "fulfilled" ? decoding.value : undefined;
  if (!plain || plain.length < MIN_COMPRESSED_BYTES || plain.length > MAX_COMPRESSED_BYTES) {
    return asItCame(body, coding);
  }
  const made = new Map([[coding, body]]).set("", plain);
  for (const other of CODINGS.filter((each) => each !== coding)) {
    const smaller = await readUpTo(encoded(plain, other), plain.length);
    if (smaller) made.set(other, smaller);
  }
  return {
    renditions: [...made].map(([each, { length }]) => ({ coding: each, length })),
    body: concatenate([...made.values()]),
  };
}
