// The content codings that the runtime can undo, and so can serve to every client.

import { memoised } from "../util/memo.ts";
import { type Bytes, through } from "../util/streams.ts";
import { weighted } from "./negotiation.ts";
import type { HeaderReader } from "./request-headers.ts";

export type Coding = "br" | "gzip";

/** Each coding's name in the Compression Streams API. */
export const STREAM_FORMATS = { br: "brotli", gzip: "gzip" } as const;

export const isCoding = (coding: string): coding is Coding => coding === "br" || coding === "gzip";

/** Empty for a body that is not coded. */
export function codingOf(headers: Headers): string {
  const coding = headers.get("content-encoding")?.toLowerCase() ?? "";
  return coding === "identity" ? "" : coding === "x-gzip" ? "gzip" : coding;
}

export const CODINGS: readonly Coding[] = ["br", "gzip"];
export const ALL_CODINGS = CODINGS.join(", ");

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

export function acceptedBy({
  cf,
  headers,
}: {
  cf: { clientAcceptEncoding?: string } | undefined;
  headers: HeaderReader;
}): Accepted {
  // Cloudflare and wrangler overwrite the header, and keep the client's own here.
  return parseAccepted(cf?.clientAcceptEncoding ?? headers.get("accept-encoding") ?? "");
}

export const decoded = (body: Bytes, coding: Coding): ReadableStream<Uint8Array> =>
  through(body, new DecompressionStream(STREAM_FORMATS[coding]));

export const encoded = (body: Bytes, coding: Coding): ReadableStream<Uint8Array> =>
  through(body, new CompressionStream(STREAM_FORMATS[coding]));
