// A body of which the start has been read, put together again.

type Body = ReadableStream<Uint8Array>;
type Reader = ReadableStreamDefaultReader<Uint8Array>;

export interface Interrupted {
  source: Body;
  reader: Reader;
  /** What has been read so far. */
  bytes: Uint8Array;
  /** A read that was begun and not awaited. */
  pending?: ReturnType<Reader["read"]> | undefined;
}

/** The bytes already read, then the rest as it is asked for. */
export class ResumedBody extends ReadableStream<Uint8Array> {
  readonly interrupted: Interrupted;

  constructor(interrupted: Interrupted) {
    const { reader, bytes } = interrupted;
    let { pending } = interrupted;
    const source: UnderlyingSource<Uint8Array> = {
      start(controller) {
        if (bytes.length > 0) controller.enqueue(bytes);
      },
      async pull(controller) {
        const result = await (pending ?? reader.read());
        pending = undefined;
        if (result.done) controller.close();
        else controller.enqueue(result.value);
      },
      cancel: (reason) => reader.cancel(reason),
    };
    super(source, { highWaterMark: 0 });
    this.interrupted = interrupted;
  }
}

/** Pipes an unread body. The rest of a resumed one goes inside the runtime, so it costs no JavaScript and no garbage. */
export async function pipeBody(body: Body, destination: WritableStream<Uint8Array>): Promise<void> {
  if (!(body instanceof ResumedBody)) return body.pipeTo(destination);
  const { source, reader, bytes, pending } = body.interrupted;
  const writer = destination.getWriter();
  try {
    await writer.write(bytes);
    const next = await pending;
    if (next && !next.done) await writer.write(next.value);
  } catch (error) {
    await Promise.allSettled([writer.abort(error), reader.cancel(error)]);
    throw error;
  }
  reader.releaseLock();
  writer.releaseLock();
  return source.pipeTo(destination);
}
