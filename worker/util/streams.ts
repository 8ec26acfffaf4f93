import { concatenate } from "./bytes.ts";

export type Bytes = Uint8Array | ReadableStream<Uint8Array>;

export const PIECE_BYTES = 64 * 1024;
/** A Response copies the bytes it is given, so larger bodies are handed over piece by piece. */
const MAX_COPIED_BYTES = 256 * 1024;

/** A pipe that keeps Content-Length where the length is known. Node, where the tools run, has only the plain kind. */
export function newPipe(length: number | undefined): TransformStream<Uint8Array, Uint8Array> {
  if (typeof FixedLengthStream === "undefined") return new TransformStream();
  return length === undefined ? new IdentityTransformStream() : new FixedLengthStream(length);
}

export function streamOf(body: Bytes): ReadableStream<Uint8Array> {
  if (!(body instanceof Uint8Array)) return body;
  let offset = 0;
  return new ReadableStream({
    pull(controller) {
      if (offset < body.length) controller.enqueue(body.subarray(offset, offset + PIECE_BYTES));
      else controller.close();
      offset += PIECE_BYTES;
    },
  });
}

/** A body for a Response that is sent with its Content-Length. */
export function sendable(body: Bytes, length: number): Bytes {
  if (body instanceof Uint8Array && length <= MAX_COPIED_BYTES) return body;
  return streamOf(body).pipeThrough(newPipe(length));
}

export function sliced(body: Bytes, { start, end }: { start: number; end: number }): Bytes {
  if (body instanceof Uint8Array) return body.subarray(start, end);
  const reader = body.getReader();
  let offset = 0;
  return new ReadableStream({
    async pull(controller) {
      while (offset < end) {
        const { done, value } = await reader.read();
        if (done) throw new Error("the stored body is shorter than its record says");
        const piece = value.subarray(Math.max(0, start - offset), end - offset);
        offset += value.length;
        if (piece.length > 0) return controller.enqueue(piece);
      }
      controller.close();
      await reader.cancel();
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

/** All of a stream, or undefined if it holds more than `limit` bytes. */
export async function readUpTo(
  stream: ReadableStream<Uint8Array>,
  limit: number,
): Promise<Uint8Array | undefined> {
  const pieces: Uint8Array[] = [];
  let length = 0;
  for await (const piece of stream.values({ preventCancel: true })) {
    length += piece.length;
    if (length > limit) break;
    pieces.push(piece);
  }
  if (length > limit) {
    discard(stream);
    return undefined;
  }
  return concatenate(pieces);
}

/** Frees a body that will not be sent. One that has already failed needs nothing more. */
export function discard(body: Bytes | null | undefined): void {
  if (body instanceof ReadableStream && !body.locked) void Promise.allSettled([body.cancel()]);
}
