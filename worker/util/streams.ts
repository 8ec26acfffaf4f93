import { concatenate } from "./bytes.ts";
import { withDeadline } from "./deadline.ts";
import { readerOf } from "./reader.ts";

export type Bytes = Uint8Array | ReadableStream<Uint8Array>;

export const PIECE_BYTES = 64 * 1024;
/** A Response copies the bytes it is given, so larger bodies are handed over piece by piece. */
const MAX_COPIED_BYTES = 256 * 1024;

/** A pipe that keeps Content-Length where the length is known. Node, where the tools run, has only the plain kind. */
export function newPipe(length: number | undefined): TransformStream<Uint8Array, Uint8Array> {
  if (typeof FixedLengthStream === "undefined") return new TransformStream();
  return length === undefined ? new IdentityTransformStream() : new FixedLengthStream(length);
}

/** A stream of bytes states its length, so a Response made of it has Content-Length. */
export function streamOf(body: Bytes): ReadableStream<Uint8Array> {
  if (!(body instanceof Uint8Array)) return body;
  let offset = 0;
  const source: UnderlyingSource<Uint8Array> = {
    expectedLength: body.length,
    pull(controller) {
      if (offset < body.length) controller.enqueue(body.subarray(offset, offset + MAX_COPIED_BYTES));
      else controller.close();
      offset += MAX_COPIED_BYTES;
    },
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** A body for a Response. */
export const sendable = (body: Bytes): Bytes =>
  body instanceof Uint8Array && body.length <= MAX_COPIED_BYTES ? body : streamOf(body);

/** Bytes from `start` up to but not including `end`, which may be Infinity. */
export interface ByteRange {
  start: number;
  end: number;
}

/** Part of a stream, which is read from its beginning. `taken` is what has already been read of it. */
export function sliced(
  body: ReadableStream<Uint8Array>,
  { start, end }: ByteRange,
  taken?: Uint8Array,
): ReadableStream<Uint8Array> {
  const reader = readerOf(body, PIECE_BYTES);
  let offset = 0;
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      while (offset < end) {
        const piece = offset === 0 && taken?.length ? taken : await reader.read();
        if (!piece && Number.isFinite(end)) throw new Error("the body is shorter than it should be");
        if (!piece) break;
        const wanted = piece.slice(Math.max(0, start - offset), end - offset);
        offset += piece.length;
        if (wanted.length > 0) return controller.enqueue(wanted);
      }
      controller.close();
      await reader.cancel();
    },
    cancel: reader.cancel,
  };
  if (Number.isFinite(end)) source.expectedLength = end - start;
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** These pieces, and then the rest, which the runtime moves without JavaScript. */
export function joined(
  pieces: readonly Uint8Array[],
  rest: ReadableStream<Uint8Array> | undefined,
  length: number,
): ReadableStream<Uint8Array> {
  const { readable, writable } = newPipe(length);
  const writer = writable.getWriter();
  async function write(): Promise<void> {
    for (const piece of pieces) await writer.write(piece);
    if (!rest) return writer.close();
    writer.releaseLock();
    return rest.pipeTo(writable);
  }
  // Whoever reads it learns of a failure.
  write().catch(() => discard(rest));
  return readable;
}

const FED_BYTES = 32 * 1024;

/**
 * `pipeThrough` for a compressor or decompressor. The runtime's own take all the input that they are offered and
 * hold the output, so behind a slow client the whole body would pile up. This feeds one only when it has run dry.
 */
export function through(
  body: Bytes,
  codec: TransformStream<Uint8Array, Uint8Array>,
): ReadableStream<Uint8Array> {
  const input = readerOf(streamOf(body), FED_BYTES);
  const output = readerOf(codec.readable, PIECE_BYTES);
  const writer = codec.writable.getWriter();
  let unfed: Uint8Array = new Uint8Array();
  let feeding: Promise<void> | undefined;
  let hasEnded = false;
  let mayHoldMore = false;

  async function feed(): Promise<void> {
    const bytes = unfed.length > 0 ? unfed : await input.read();
    hasEnded = !bytes;
    if (bytes) unfed = bytes.subarray(FED_BYTES);
    await (bytes ? writer.write(bytes.subarray(0, FED_BYTES)) : writer.close());
    feeding = undefined;
  }

  async function next(): Promise<Uint8Array | undefined> {
    let isReady = false;
    const reading = output.read().finally(() => {
      isReady = true;
    });
    // Output that it already holds comes before any timer does.
    if (mayHoldMore) await withDeadline(reading, 0, "the codec").catch(() => undefined);
    while (!isReady) {
      if (!hasEnded) feeding ??= feed();
      await (feeding ? Promise.race([reading, feeding]) : reading);
    }
    return reading;
  }

  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      const piece = await next();
      mayHoldMore = piece?.length === PIECE_BYTES;
      if (piece) controller.enqueue(piece.slice());
      else controller.close();
    },
    cancel: input.cancel,
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** The same stream, which tells its length once it has been read to the end. */
export function counted(
  body: ReadableStream<Uint8Array>,
  onEnd: (length: number) => void,
): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  let length = 0;
  const source: UnderlyingSource<Uint8Array> = {
    async pull(controller) {
      const { done, value } = await reader.read();
      length += value?.length ?? 0;
      if (!done) return controller.enqueue(value);
      onEnd(length);
      controller.close();
    },
    cancel: (reason) => reader.cancel(reason),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}

/** All of a stream, or undefined if it holds more than `limit` bytes. */
export async function readUpTo(
  stream: ReadableStream<Uint8Array>,
  limit: number,
): Promise<Uint8Array | undefined> {
  const reader = readerOf(stream, Math.min(limit + 1, MAX_COPIED_BYTES));
  const pieces: Uint8Array[] = [];
  let length = 0;
  for (let piece = await reader.read(); piece; piece = await reader.read()) {
    length += piece.length;
    if (length > limit) {
      void Promise.allSettled([reader.cancel()]);
      return undefined;
    }
    pieces.push(piece.slice());
  }
  return pieces.length === 1 ? pieces[0] : concatenate(pieces);
}

/** Frees a body that will not be sent. One that has already failed needs nothing more. */
export function discard(body: Bytes | null | undefined): void {
  if (body instanceof ReadableStream && !body.locked) void Promise.allSettled([body.cancel()]);
}
