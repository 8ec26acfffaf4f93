// Compression: once for a stored copy, or as a response passes.

import type { Renditions } from "../cache/entry.ts";
import type { Lookup } from "../cache/key.ts";
import type { Answer } from "../cache/resolution.ts";
import { acceptedBy, CODINGS, codingOf, decoded, encoded, isCoding } from "../http/codings.ts";
import { contentTypeOf } from "../http/content-types.ts";
import { declaredLength } from "../http/length.ts";
import { addVary, markRecoded, mayBeWrittenBack, mayTransform } from "../http/representation.ts";
import type { CachePlan, Exchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import { concatenate } from "../util/bytes.ts";
import { readUpTo } from "../util/streams.ts";

const MIN_COMPRESSED_BYTES = 256;
const MAX_COMPRESSED_BYTES = 64 * 1024;
/** Compressing more than this twice over would not fit the free plan's CPU time. Cloudflare compresses the rest. */
const MAX_METERED_BYTES = 16 * 1024;
/** Kept both plain and compressed, a body this large still fits the memory tier. */
const MAX_DOUBLED_BYTES = 512 * 1024;
/** A response that fits one packet gains nothing from being compressed for one client. */
const MIN_COMPRESSED_IN_PASSING = 1400;

function mayCompress(
  headers: Headers,
  { settings }: CachePlan,
  { alteration }: Answer,
  shared: boolean,
): boolean {
  // Compressing weakens an ETag, unless an edit to the body has already done so.
  if (!alteration && mayBeWrittenBack(headers, shared)) return false;
  return contentTypeOf(headers).isCompressible && mayTransform(headers, settings.respect_strong_etags);
}

const asItCame = (body: Uint8Array, coding: string): Renditions => ({
  renditions: [{ coding, length: body.length }],
  body,
});

/** The codings in which a body is stored. */
export async function renditionsOf(
  { plan, exchange }: Lookup,
  answer: Answer,
  body: Uint8Array,
): Promise<Renditions> {
  const {
    response: { headers },
    alteration,
  } = answer;
  const coding = codingOf(headers);
  if (!mayCompress(headers, plan, answer, true)) return asItCame(body, coding);
  const { metered, compresses } = runtimeOf(exchange.env);
  const maxBytes = metered ? MAX_METERED_BYTES : MAX_COMPRESSED_BYTES;
  if (body.length <= maxBytes) return inEveryCoding(body, coding, maxBytes);
  // Rewriting undid the origin's coding, or this client asked for none. Gzip is the cheapest way to have one again.
  const askedPlain = coding === "" && acceptedBy(exchange.facts).codings.length === 0;
  const lacksCoding = alteration ? alteration.compressible : askedPlain && body.length <= MAX_DOUBLED_BYTES;
  if (!lacksCoding || compresses) return asItCame(body, coding);
  const compressed = await readUpTo(encoded(body, "gzip"), body.length);
  if (!compressed) return asItCame(body, coding);
  return alteration
    ? asItCame(compressed, "gzip")
    : together(
        new Map([
          ["", body],
          ["gzip", compressed],
        ]),
      );
}

/** A small text in every coding, so that no hit has to compress or decode. A large one stays as it came. */
async function inEveryCoding(body: Uint8Array, coding: string, maxBytes: number): Promise<Renditions> {
  const [decoding] = await Promise.allSettled([
    isCoding(coding) ? readUpTo(decoded(body, coding), maxBytes) : coding === "" ? body : undefined,
  ]);
  const plain = decoding.status === "fulfilled" ? decoding.value : undefined;
  if (!plain || plain.length < MIN_COMPRESSED_BYTES) {
    return asItCame(body, coding);
  }
  const made = new Map([[coding, body]]).set("", plain);
  for (const other of CODINGS.filter((each) => each !== coding)) {
    const smaller = await readUpTo(encoded(plain, other), plain.length);
    if (smaller) made.set(other, smaller);
  }
  return together(made);
}

const together = (bodies: Map<string, Uint8Array>): Renditions => ({
  renditions: [...bodies].map(([coding, { length }]) => ({ coding, length })),
  body: concatenate([...bodies.values()]),
});

/** A plain body compressed for this client, with the headers changed to match; undefined if that is not worthwhile. */
export function compressInPassing(
  { facts, env }: Exchange,
  plan: CachePlan,
  answer: Answer,
  shared: boolean,
) {
  const { headers, body } = answer.response;
  if (!body || runtimeOf(env).compresses) return undefined;
  // A compressor holds bytes back, so a body that the origin is still writing is left alone.
  const length = declaredLength(headers) ?? 0;
  const least = shared ? MIN_COMPRESSED_BYTES : MIN_COMPRESSED_IN_PASSING;
  const { compressible, plainLength = least } = answer.alteration ?? {};
  const worthwhile = compressible ? plainLength >= least : length >= least && length <= MAX_COMPRESSED_BYTES;
  if (!worthwhile || !mayCompress(headers, plan, answer, shared)) return undefined;
  addVary(headers, "Accept-Encoding");
  const [wanted] = acceptedBy(facts).codings;
  if (!wanted) return undefined;
  markRecoded(headers, wanted);
  return encoded(body, wanted);
}
