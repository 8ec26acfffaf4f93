import { pipeBody } from "../http/resumed-body.ts";
import { race, type TIMED_OUT } from "./timeouts.ts";

/** An upload slower than this on average has stalled. */
const SLOWEST_BYTES_A_MS = 4;
const LONGEST_UPLOAD_MS = 3_600_000;

/**
 * Sends a request whose body is still arriving. The origin's time starts when the body ends,
 * so a slow client is not taken for a slow origin.
 */
export async function upload(
  body: ReadableStream<Uint8Array>,
  length: number | undefined,
  send: (body: ReadableStream<Uint8Array>) => Promise<Response>,
  timeoutMs: number,
): Promise<Response | typeof TIMED_OUT> {
  // Only a stream of known length is sent with Content-Length, which many origins require.
  const { readable, writable } =
    length === undefined ? new IdentityTransformStream() : new FixedLengthStream(length);
  const sent = pipeBody(body, writable);
  const answer = send(readable);
  const allowance = Math.min(LONGEST_UPLOAD_MS, (length ?? Number.POSITIVE_INFINITY) / SLOWEST_BYTES_A_MS);
  // The pipe also fails when the origin answers early and stops reading, and that answer still counts.
  const afterUpload = Promise.allSettled([sent]).then(() => race(answer, timeoutMs));
  return Promise.race([race(answer, timeoutMs + allowance), afterUpload]);
}
