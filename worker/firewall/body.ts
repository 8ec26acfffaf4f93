import type { WafConfig } from "../config/waf.ts";
import { declaredLength } from "../http/length.ts";
import type { HeaderReader } from "../http/request-headers.ts";
import { ResumedBody } from "../http/resumed-body.ts";
import type { InspectedBody } from "../pipeline/facts.ts";
import { BodyBudget, type Lease } from "./body-budget.ts";
import { decodeBody, PREFIX_BYTES } from "./body-decoding.ts";

/** Of an isolate's 128 MB. */
const MAX_BUFFERED_BYTES = 24 * 1024 * 1024;
/** How long after its deadline a request that is still alive has finished with the firewall. */
const LEASE_GRACE_MS = 5000;
const isolateBudget = new BodyBudget(MAX_BUFFERED_BYTES);

export interface Inspection {
  inspected: InspectedBody;
  /** The bytes as sent, all of them, for the origin. */
  forward: ReadableStream<Uint8Array> | Uint8Array;
  /** Call it once neither `inspected` nor `forward` is held any longer. */
  release(): void;
}

export interface BodyRefusal {
  refused: 400 | 408 | 503;
  reason: string;
}

type Reader = ReadableStreamDefaultReader<Uint8Array>;
type Read = ReturnType<Reader["read"]>;

const BROKEN: BodyRefusal = { refused: 400, reason: "the request's body broke off" };
const TOO_SLOW: BodyRefusal = { refused: 408, reason: "the request's body came too slowly" };
const TOO_MANY: BodyRefusal = { refused: 503, reason: "too many request bodies are being read at once" };

/**
 * Returns the step that reads the first 128 KB of a body. With `mayRefuse` false, a body that is too slow
 * or finds no room goes on to the origin, marked as not inspected.
 */
export function createBodyInspector(
  waf: WafConfig,
  budget = isolateBudget,
): (
  body: ReadableStream<Uint8Array>,
  headers: HeaderReader,
  mayRefuse?: boolean,
) => Promise<Inspection | BodyRefusal> {
  return async (body, headers, mayRefuse = true) => {
    const lease: Lease = { bytes: 0, expiresAt: Date.now() + waf.body_timeout_ms + LEASE_GRACE_MS };
    const release = () => budget.release(lease);
    const reader = body.getReader();
    const start = await readStart(reader, waf.body_timeout_ms, (bytes) =>
      budget.take(lease, bytes, Date.now()),
    );
    function refuse(refusal: BodyRefusal): BodyRefusal {
      release();
      // The refusal stands whether or not the client is still there to be told to stop.
      reader.cancel().catch(() => {});
      return refusal;
    }
    if (start.refusal && (mayRefuse || start.refusal === BROKEN)) return refuse(start.refusal);

    const sent = start.bytes.subarray(0, PREFIX_BYTES);
    let decoded = await decodeBody(sent, headers, !start.ended);
    // A copy lets go of the larger buffer that it was decoded into.
    if (decoded.bytes !== sent) decoded.bytes = decoded.bytes.slice();
    // A few bytes of gzip can stand for the whole prefix.
    if (decoded.bytes !== sent && !budget.take(lease, decoded.bytes.length, Date.now())) {
      if (mayRefuse) return refuse(TOO_MANY);
      decoded = { bytes: sent, overflowed: false, complete: false };
    }
    const { bytes, overflowed, complete } = decoded;
    const inspected: InspectedBody = {
      prefix: bytes,
      size: start.ended ? start.bytes.length : (declaredLength(headers) ?? start.bytes.length),
      truncated: !start.ended || overflowed,
      inspected: complete && !start.refusal,
      ...(bytes !== sent && { undecoded: sent }),
    };
    const forward = start.ended ? start.bytes : new ResumedBody({ ...start, source: body, reader });
    return { inspected, forward, release };
  };
}

interface Start {
  bytes: Uint8Array;
  /** Whether `bytes` is the whole body. */
  ended: boolean;
  refusal?: BodyRefusal;
  /** The read that the deadline overtook. */
  pending?: Read;
}

/** Reads until the body ends or passes the prefix. Chunks are joined as they come, so tiny ones cost nothing. */
async function readStart(
  reader: Reader,
  timeoutMs: number,
  take: (bytes: number) => boolean,
): Promise<Start> {
  let buffer: Uint8Array = new Uint8Array();
  let length = 0;
  let isLate = false;
  let overtake = () => {};
  const timer = setTimeout(() => {
    isLate = true;
    overtake();
  }, timeoutMs);
  const stop = (how: Partial<Start>): Start => ({ bytes: buffer.subarray(0, length), ended: false, ...how });

  try {
    while (length <= PREFIX_BYTES) {
      const pending = reader.read();
      // Promise.race would leave a reaction on the deadline for every chunk.
      const result = await new Promise<Awaited<Read> | undefined>((resolve, reject) => {
        overtake = () => resolve(undefined);
        if (isLate) overtake();
        pending.then(resolve, reject);
      });
      if (result === undefined) return stop({ refusal: TOO_SLOW, pending });
      if (result.done) return stop({ ended: true });
      const before = buffer.length;
      buffer = append(buffer, length, result.value);
      length += result.value.length;
      if (buffer.length > before && !take(buffer.length - before)) return stop({ refusal: TOO_MANY });
    }
    return stop({});
  } catch {
    return stop({ refusal: BROKEN });
  } finally {
    clearTimeout(timer);
  }
}

function append(buffer: Uint8Array, length: number, chunk: Uint8Array): Uint8Array {
  if (length === 0) return chunk;
  const needed = length + chunk.length;
  let target = buffer;
  if (needed > buffer.length) {
    target = new Uint8Array(Math.max(needed, Math.min(buffer.length * 2, PREFIX_BYTES)));
    target.set(buffer.subarray(0, length));
  }
  target.set(chunk, length);
  return target;
}
