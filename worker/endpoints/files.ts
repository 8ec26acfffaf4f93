/** A script, style or page that the build bundled into the Worker. */
export interface BrowserFile {
  body: string;
  type: string;
  /** Changes whenever the body does. */
  hash: string;
}

/** By default a browser keeps the file and asks each time whether it has changed. `extra` adds or replaces headers. */
export function serveFile(
  file: BrowserFile,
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
  // The runtime compresses a body to match this header.
  if (/\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))/.test(request.headers.get("accept-encoding") ?? ""))
    headers.set("content-encoding", "gzip");
  return new Response(file.body, { headers });
}
