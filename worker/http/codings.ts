// The content codings that the runtime can undo, and so can serve to every client.

export type Coding = "br" | "gzip";

/** Each coding's name in the Compression Streams API. */
export const STREAM_FORMATS = { br: "brotli", gzip: "gzip" } as const;

export const isCoding = (coding: string): coding is Coding => coding === "br" || coding === "gzip";

/** Empty for a body that is not coded. */
export function codingOf(headers: Headers): string {
  const coding = headers.get("content-encoding")?.toLowerCase() ?? "";
  return coding === "identity" ? "" : coding === "x-gzip" ? "gzip" : coding;
}
