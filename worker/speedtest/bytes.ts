// The bytes of a speed test: made, counted and echoed, in flat memory.

import { randomBytes } from "../util/bytes.ts";
import { readerOf } from "../util/reader.ts";
import type { UploadReceipt } from "./wire.ts";

const BLOCK_BYTES = 65_536;
/** The noise repeats after 8 MiB, which is past the window of gzip, and of Brotli and Zstandard as HTTP uses them. */
const BLOCKS = 129;
const noise: Uint8Array[] = [];

const READ_BYTES = 262_144;
const ARRIVAL_MS = 4;
const MAX_ARRIVALS = 2048;

const MAX_PINGS = 2000;
const MAX_PING_LENGTH = 32;
const PING_SOCKET_MS = 120_000;
const POLICY_VIOLATION = 1008;

export function noiseStream(size: number): ReadableStream<Uint8Array> {
  let sent = 0;
  return new ReadableStream({
    // workerd sends this as the Content-Length.
    expectedLength: size,
    pull(controller) {
      const index = (sent / BLOCK_BYTES) % BLOCKS;
      noise[index] ??= randomBytes(BLOCK_BYTES);
      controller.enqueue(noise[index].subarray(0, size - sent));
      sent += BLOCK_BYTES;
      if (sent >= size) controller.close();
    },
  });
}

/** Reads a body to its end, unless it runs past `maxBytes` or is no longer wanted. */
export async function countBody(
  body: ReadableStream<Uint8Array> | Uint8Array | null,
  maxBytes: number,
  isWanted: () => boolean,
): Promise<Required<UploadReceipt>> {
  if (!(body instanceof ReadableStream)) return { bytes: body?.length ?? 0, arrivals: [] };
  const arrivals: [number, number][] = [];
  let bytes = 0;
  let slotEnd = 0;
  const source = readerOf(body, READ_BYTES);
  for (let chunk = await source.read(); chunk; chunk = await source.read()) {
    const { length } = chunk;
    bytes += length;
    if (bytes > maxBytes || !isWanted()) break;
    const now = Date.now();
    const joinsLast = now < slotEnd || arrivals.length === MAX_ARRIVALS;
    if (!joinsLast) slotEnd = now + ARRIVAL_MS;
    arrivals.push([now, length + (joinsLast ? (arrivals.pop()?.[1] ?? 0) : 0)]);
  }
  return { bytes, arrivals };
}

/** A WebSocket that answers each short message with itself, for as long as one test could need it. */
export function echoSocket(): Response {
  const { 0: client, 1: server } = new WebSocketPair();
  let pings = 0;
  server.accept();
  const timer = setTimeout(() => server.close(POLICY_VIOLATION, "open for too long"), PING_SOCKET_MS);
  server.addEventListener("close", () => clearTimeout(timer));
  server.addEventListener("message", ({ data }) => {
    if (server.readyState !== WebSocket.OPEN) return;
    if (typeof data === "string" && data.length <= MAX_PING_LENGTH && ++pings <= MAX_PINGS) server.send(data);
    else server.close(POLICY_VIOLATION, "too many pings, or too long");
  });
  return new Response(null, { status: 101, webSocket: client });
}
