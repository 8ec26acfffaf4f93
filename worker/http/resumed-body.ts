// Request bodies that are looked at and still sent on whole.
import { declaredLength } from "./length.ts";

type Body = ReadableStream<Uint8Array>;
type Reader = ReadableStreamDefaultReader<Uint8Array>;

export interface Interrupted {
  source: Body;
  reader: Reader;
  /** What has been read so far. */
  bytes: Uint8Array;
  /** A read that was begun and not awaited. */
  pending?: ReturnType<Reader["read"]> | undefined;
  /** Called once `pipeBody` has written `bytes`, and holds them no longer. */
  onSent?: (() => void) | undefined;
}

const NO_BYTES = new Uint8Array();

/** The bytes already read, then the rest as it is asked for. It takes `interrupted` over. */
export class ResumedBody extends ReadableStream<Uint8Array> {
  readonly interrupted: Interrupted;
  /** Whether `pipeBody` reads the source itself. */
  isBypassed = false;

  constructor(interrupted: Interrupted) {
    const source: UnderlyingSource<Uint8Array> = {
      async pull(controller) {
        if (interrupted.bytes.length > 0) return controller.enqueue(takeBytes(interrupted));
        const result = await (takePending(interrupted) ?? interrupted.reader.read());
        if (result.done) controller.close();
        else controller.enqueue(result.value);
      },
      cancel: (reason) => interrupted.reader.cancel(reason),
    };
    super(source, { highWaterMark: 0 });
    this.interrupted = interrupted;
  }
}

function takeBytes(interrupted: Interrupted): Uint8Array {
  const { bytes } = interrupted;
  interrupted.bytes = NO_BYTES;
  return bytes;
}

function takePending(interrupted: Interrupted): Interrupted["pending"] {
  const { pending } = interrupted;
  interrupted.pending = undefined;
  return pending;
}

/** If the destination fails, the rest of the body stays readable, so that it can be drained. */
const KEEP_SOURCE = { preventCancel: true };

/** Pipes an unread body. The rest of a resumed one goes inside the runtime, so it costs no JavaScript and no garbage. */
export async function pipeBody(body: Body, destination: WritableStream<Uint8Array>): Promise<void> {
  if (!(body instanceof ResumedBody)) return body.pipeTo(destination, KEEP_SOURCE);
  const { interrupted } = body;
  const writer = destination.getWriter();
  body.isBypassed = true;
  try {
    await writer.write(takeBytes(interrupted));
    interrupted.onSent?.();
    const next = await takePending(interrupted);
    if (next && !next.done) await writer.write(next.value);
  } catch (error) {
    body.isBypassed = false;
    await Promise.allSettled([writer.abort(error)]);
    throw error;
  }
  interrupted.reader.releaseLock();
  writer.releaseLock();
  return interrupted.source.pipeTo(destination, KEEP_SOURCE);
}

/** What is left of a body that nothing is reading. */
export function unreadPart(body: Body | Uint8Array | null): Body | undefined {
  const rest = body instanceof ResumedBody && body.isBypassed ? body.interrupted.source : body;
  return rest instanceof ReadableStream && !rest.locked ? rest : undefined;
}

/**
 * An unread copy of a GET or HEAD that has a body. The runtime refuses to make such a request, but lets one that
 * arrived be sent on, under any URL and headers. Call it before touching `request.body`, which it replaces.
 */
export function carrierOf(request: Request): Request | undefined {
  if (!request.body || (request.method !== "GET" && request.method !== "HEAD")) return undefined;
  return declaredLength(request.headers) === 0 ? undefined : (request.clone() as Request);
}
