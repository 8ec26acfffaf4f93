import { pipeBody } from "../http/resumed-body.ts";
import { race, type TIMED_OUT } from "./timeouts.ts";

/** An upload slower than this on average has stalled. */
const SLOWEST_BYTES_A_MS = 4;
const LONGEST_UPLOAD_MS = 3_600_000;

/** The body broke off while the server was taking it, which says nothing of the server's health. */
export class BrokenUpload extends Error {}

/**
 * Sends a request whose body is still arriving. The origin's time starts when the body ends,
 * so a slow client is not taken for a slow origin.
 */
export async function upload(
  body: ReadableStream<Uint8Array>,
  length: number | undefined,
  send: (body: ReadableStream<Uint8Array>, signal?: AbortSignal) => Promise<Response>,
  timeoutMs: number,
): Promise<Response | typeof TIMED_OUT> {
  // Only a stream of known length is sent with Content-Length, which many origins require.
  const { readable, writable } =
    length === undefined ? new IdentityTransformStream() : new FixedLengthStream(length);
  // The runtime would end a broken chunked body cleanly, and the origin would take the part for the whole.
  const controller = length === undefined ? new AbortController() : undefined;
  let broken = false;
  const sent = pipeBody(body, writable).catch(() => {
    // The pipe stays locked if it failed on its first bytes, as when the server refuses the connection.
    broken = !writable.locked;
    controller?.abort();
  });
  const answer = send(readable, controller?.signal).catch((error) => {
    throw broken ? new BrokenUpload("the request's body broke off") : error;
  });
  const allowance = Math.min(LONGEST_UPLOAD_MS, (length ?? Number.POSITIVE_INFINITY) / SLOWEST_BYTES_A_MS);
  // The pipe also fails when the origin answers early and stops reading, and that answer still counts.
  const afterUpload = sent.then(() => race(answer, timeoutMs));
  return Promise.race([race(answer, timeoutMs + allowance), afterUpload]);
}
