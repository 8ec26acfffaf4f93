import type { WafConfig } from "../config/waf.ts";
import { declaredLength } from "../http/length.ts";
import type { HeaderReader } from "../http/request-headers.ts";
import { ResumedBody } from "../http/resumed-body.ts";
import type { InspectedBody } from "../pipeline/facts.ts";
import { degraded } from "../util/log.ts";
import { BodyBudget, type Lease, newLease, RENEW_EVERY_MS } from "./body-budget.ts";
import { decodeBody, PREFIX_BYTES } from "./body-decoding.ts";

/** Of an isolate's 128 MB. */
export const MAX_BUFFERED_BYTES = 24 * 1024 * 1024;
const NO_BYTES = new Uint8Array();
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
const DISPLACED: BodyRefusal = { refused: 408, reason: "the request's body came too slowly for a busy site" };
const TOO_MANY: BodyRefusal = { refused: 503, reason: "too many request bodies are being read at once" };

export interface InspectorOptions {
  /** Whether anything reads the inspected bytes once the request has gone to the origin. Default: yes. */
  readsLater?: boolean;
  budget?: BodyBudget;
}

/**
 * Returns the step that reads the first 128 KB of a body. With `mayRefuse` false, a body that is too slow
 * or finds no room goes on to the origin, marked as not inspected. `copies` is how often the request holds what is read.
 */
export function createBodyInspector(
  waf: WafConfig,
  { readsLater = true, budget = isolateBudget }: InspectorOptions = {},
): (
  body: ReadableStream<Uint8Array>,
  headers: HeaderReader,
  mayRefuse?: boolean,
  copies?: number,
) => Promise<Inspection | BodyRefusal> {
  return async (body, headers, mayRefuse = true, copies = 1) => {
    const declared = declaredLength(headers);
    const reading = new Reading(body.getReader(), budget, copies, declared);
    const { reader } = reading;
    const release = () => reading.release();
    function refuse(refusal: BodyRefusal): BodyRefusal {
      release();
      // The refusal stands whether or not the client is still there to be told to stop.
      reader.cancel().catch(() => {});
      return refusal;
    }
    const start = await reading.readStart(waf.body_timeout_ms, mayRefuse);
    if (start.refusal && (mayRefuse || start.refusal === BROKEN)) return refuse(start.refusal);

    const sent = start.bytes.subarray(0, PREFIX_BYTES);
    let decoded = await decodeBody(sent, headers, !start.ended);
    // A copy lets go of the larger buffer that it was decoded into.
    if (decoded.bytes !== sent) decoded.bytes = decoded.bytes.slice();
    // A few bytes of gzip can stand for the whole prefix.
    if (decoded.bytes !== sent && !reading.charge(decoded.bytes.length)) {
      if (mayRefuse) return refuse(TOO_MANY);
      decoded = { bytes: sent, overflowed: false, complete: false };
    }
    const { bytes, overflowed, complete } = decoded;
    const inspected: InspectedBody = {
      prefix: bytes,
      size: start.ended ? start.bytes.length : (declared ?? start.bytes.length),
      truncated: !start.ended || overflowed,
      inspected: complete && !start.refusal,
      ...(bytes !== sent && { undecoded: sent }),
    };
    if (start.ended) return { inspected, forward: start.bytes, release };

    // The rest may take an hour, and needs no memory.
    function onSent(): void {
      inspected.prefix = NO_BYTES;
      inspected.undecoded &&= NO_BYTES;
      release();
    }
    const rest = { ...start, source: body, reader, onSent: readsLater ? undefined : onSent };
    return { inspected, forward: new ResumedBody(rest), release };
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

/** One body's start as it arrives, and its lease on the budget. */
class Reading {
  readonly reader: Reader;
  readonly #budget: BodyBudget;
  readonly #copies: number;
  readonly #lease: Lease = newLease();
  /** The runtime stops it when it drops the request, and the lease then lapses. */
  readonly #heartbeat = setInterval(() => this.#beat(), RENEW_EVERY_MS);
  #buffer: Uint8Array = NO_BYTES;
  #length = 0;
  /** Why the client is waited for no longer. */
  #overtaken: BodyRefusal | undefined;
  #wake: (() => void) | undefined;

  constructor(reader: Reader, budget: BodyBudget, copies: number, declared = 0) {
    this.#copies = copies;
    this.reader = reader;
    this.#budget = budget;
    this.#lease.isUpload = declared > PREFIX_BYTES;
  }

  /** Reads until the body ends or passes the prefix. Chunks are joined as they come, so tiny ones cost nothing. */
  async readStart(timeoutMs: number, mayEvict: boolean): Promise<Start> {
    const deadline = setTimeout(() => {
      this.#overtaken ??= TOO_SLOW;
      this.#wake?.();
    }, timeoutMs);
    if (mayEvict) this.#lease.evict = () => this.#evict();
    try {
      for (;;) {
        const end = await this.#readChunk();
        if (end) return { bytes: this.#buffer.subarray(0, this.#length), ended: false, ...end };
      }
    } catch {
      return { bytes: NO_BYTES, ended: false, refusal: BROKEN };
    } finally {
      clearTimeout(deadline);
      this.#lease.evict = undefined;
      this.#buffer = NO_BYTES;
      this.#wake = undefined;
    }
  }

  charge(bytes: number): boolean {
    if (this.#budget.take(this.#lease, bytes, Date.now())) return true;
    degraded("body-inspection", TOO_MANY.reason);
    return false;
  }

  release(): void {
    clearInterval(this.#heartbeat);
    this.#budget.release(this.#lease);
  }

  /** Undefined while there is more to read. */
  async #readChunk(): Promise<Partial<Start> | undefined> {
    const pending = this.reader.read();
    // Promise.race would leave a reaction on the deadline for every chunk.
    const result = await new Promise<Awaited<Read> | undefined>((resolve, reject) => {
      this.#wake = () => resolve(undefined);
      if (this.#overtaken) this.#wake();
      pending.then(resolve, reject);
    });
    if (result === undefined || this.#overtaken) return { refusal: this.#overtaken, pending };
    if (result.done) return { ended: true };
    const before = this.#buffer.length;
    this.#buffer = append(this.#buffer, this.#length, result.value);
    this.#length += result.value.length;
    const isFull = this.#length > PREFIX_BYTES;
    this.#lease.isUpload ||= isFull;
    if (!this.charge((this.#buffer.length - before) * this.#copies)) return { refusal: TOO_MANY };
    return isFull ? {} : undefined;
  }

  /** Another request calls this, and this one may be gone, so it is left to wake by itself. */
  #evict(): void {
    this.#buffer = NO_BYTES;
    this.#overtaken = DISPLACED;
  }

  #beat(): void {
    this.#budget.renew(this.#lease, Date.now());
    if (this.#overtaken) this.#wake?.();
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
