import { once } from "node:events";
import { createServer } from "node:http";
import { Readable } from "node:stream";
import { pageOf } from "./page.ts";

const [START, END] = ["<!doctype html><html><head><title>Cameras</title></head><body>", "</body></html>"];
export const BODY = START.padEnd(1024 - END.length, "Merlon benchmark body. ") + END;
/** Each is at `/cached/NAME` and `/uncached/NAME`. */
export const PAGES = new Map([
  ["100KB", Buffer.from(pageOf(100_000))],
  ["1MB", Buffer.from(pageOf(1_000_000))],
]);
const PIECE = Buffer.alloc(64 * 1024, "merlon");

/** That many bytes, a multiple of 64 KB, made as they are read. */
export function bytes(count: number): Readable {
  return Readable.from(Array(count / PIECE.length).fill(PIECE), { objectMode: false });
}

export async function countBytes(stream: AsyncIterable<Buffer>): Promise<number> {
  let count = 0;
  for await (const piece of stream) count += piece.length;
  return count;
}

/** An origin that costs as little as Node allows, and counts its requests by the first part of the path. */
export async function startBenchOrigin() {
  const counts: Record<string, number> = {};
  const server = createServer(async (request, response) => {
    const [, kind, size, framing] = request.url.split(/[/?]/);
    counts[kind] = (counts[kind] ?? 0) + 1;
    if (kind === "upload") return response.end(String(await countBytes(request)));
    const headers = {
      "content-type": "text/html",
      "cache-control": kind === "uncached" ? "no-store" : "max-age=3600",
    };
    const page = PAGES.get(size);
    if (page) return response.writeHead(200, { ...headers, "content-length": page.length }).end(page);
    if (kind !== "download")
      return response.writeHead(200, { ...headers, "content-length": BODY.length }).end(BODY);
    response.writeHead(200, {
      ...headers,
      "content-type": "application/zip",
      ...(framing === "sized" && { "content-length": size }),
    });
    bytes(Number(size)).pipe(response);
  });
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  function stop() {
    server.closeAllConnections();
    server.close();
  }
  return { port, url: `http://127.0.0.1:${port}`, counts, stop };
}
