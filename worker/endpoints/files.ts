import { decoded } from "../http/codings.ts";

/** A script, style or page that the build bundled into the Worker. */
export interface BrowserFile {
  body: string;
  type: string;
  /** Changes whenever the body does. */
  hash: string;
}

/** One that is kept compressed, in Base64. */
export type PackedFile = Omit<BrowserFile, "body"> & { gzip: string };

/** By default a browser keeps the file and asks each time whether it has changed. `extra` adds or replaces headers. */
export function serveFile(
  file: BrowserFile | PackedFile,
  request: Pick<Request, "headers">,
  extra: Record<string, string> = {},
): Response {
  const etag = `W/"${file.hash}"`;
  const headers = new Headers({
    "cache-control": "no-cache",
    etag,
    vary: "accept-encoding",
    "x-content-type-options": "nosniff",
    ...extra,
  });
  if (request.headers.get("if-none-match")?.includes(`"${file.hash}"`))
    return new Response(null, { status: 304, headers });
  headers.set("content-type", file.type);
  const takesGzip = /\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))/.test(
    request.headers.get("accept-encoding") ?? "",
  );
  if (takesGzip) headers.set("content-encoding", "gzip");
  // The runtime compresses a body to match that header.
  if ("body" in file) return new Response(file.body, { headers });
  const packed = Uint8Array.fromBase64(file.gzip);
  return new Response(takesGzip ? packed : decoded(packed, "gzip"), { headers, encodeBody: "manual" });
}
