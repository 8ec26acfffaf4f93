// A body on its way into the cache, and the clients that are being sent it meanwhile.

import { readerOf } from "../../util/reader.ts";
import { type ByteRange, discard, newPipe, PIECE_BYTES, sliced } from "../../util/streams.ts";
import type { LargeBody } from "../entry.ts";
import type { Lookup } from "../key.ts";

/** A client of a body that has stopped arriving, and that the origin will not repeat, is cut off after this long. */
const LAST_HOPE_MS = 60_000;

export interface BufferOptions {
  /** Infinity if the origin did not state it. */
  length: number;
  /** How long the body may stand still before its clients look elsewhere. */
  timeoutMs: number;
  /** A client's own fetch of the whole body. Undefined if the origin's answer is no longer the same. */
  refetch(lookup: Lookup): Promise<ReadableStream<Uint8Array> | undefined>;
  /** Called once the bytes are no longer held. */
  onRelease(): void;
}

/** One client's place in the body. */
interface Reader {
  offset: number;
  readonly end: number;
  /** The index of the piece that holds `offset`, or of an earlier one. */
  piece: number;
  /** The write that the client has yet to take. */
  writing: Promise<void> | undefined;
  hasLeft: boolean;
  wake(): void;
}

type State =
  | "arriving"
  /** The rest is going straight to the store, so no more will come here. */
  | "diverted"
  | "complete"
  /** It will not be stored, and the rest is the first client's alone. */
  | "abandoned"
  | "failed";

/**
 * Each client reads at its own pace, from its own request, since requests may share bytes but never a stream.
 * None can keep the bytes in memory for long: once they are in the store, it takes the rest from there.
 */
export class FillBuffer implements LargeBody {
  received = 0;
  #pieces: { start: number; bytes: Uint8Array }[] = [];
  #state: State = "arriving";
  #isReleased = false;
  #isFinished = false;
  /** When it will have stood still for too long. */
  #dueAt: number;
  /** Where the bytes up to `length` can also be read. */
  #elsewhere: { body: LargeBody; length: number } | undefined;
  #rest: ReadableStream<Uint8Array> | undefined;
  readonly #options: BufferOptions;
  /** The client whose request is fetching it. */
  readonly #first: Reader;
  readonly #readers = new Set<Reader>();

  constructor(options: BufferOptions) {
    this.#options = options;
    this.#dueAt = Date.now() + options.timeoutMs;
    this.#first = this.#join({ start: 0, end: options.length });
  }

  get pieces(): Uint8Array[] {
    return this.#pieces.map(({ bytes }) => bytes);
  }

  get hasReaders(): boolean {
    return this.#readers.size > 0;
  }

  /** Whether a client that joined now could expect all of it. */
  get isAlive(): boolean {
    return this.#state !== "abandoned" && this.#state !== "failed" && Date.now() < this.#dueAt;
  }

  push(bytes: Uint8Array): void {
    this.#pieces.push({ start: this.received, bytes });
    this.received += bytes.length;
    this.#become("arriving");
  }

  divert(expectedMs: number): void {
    this.#become("diverted", expectedMs * 2);
  }

  complete(): void {
    this.#become("complete");
  }

  abandon(rest: ReadableStream<Uint8Array>): void {
    if (this.#readers.has(this.#first)) this.#rest = rest;
    else discard(rest);
    this.#become("abandoned");
  }

  fail(): void {
    this.#become("failed");
  }

  /** The fill has no more use for the bytes. They go when the last client has, which `elsewhere` lets them all do now. */
  finish(elsewhere?: LargeBody): void {
    const length = this.#state === "diverted" ? this.#options.length : this.received;
    if (elsewhere) this.#elsewhere = { body: elsewhere, length };
    this.#isFinished = true;
    for (const reader of this.#readers) reader.wake();
    this.#releaseIfUnused();
  }

  /** All of it, for the client whose request is fetching it. Call this or `withoutFirst`. */
  openFirst(lookup: Lookup): ReadableStream<Uint8Array> {
    return this.#stream(lookup, this.#first);
  }

  withoutFirst(): void {
    this.#leave(this.#first);
  }

  async open(lookup: Lookup, range: ByteRange): Promise<ReadableStream<Uint8Array> | undefined> {
    if (this.#state === "abandoned" || this.#state === "failed") return undefined;
    if (!this.#isReleased) return this.#stream(lookup, this.#join(range));
    const { body, length = 0 } = this.#elsewhere ?? {};
    return body?.open(lookup, { start: range.start, end: Math.min(range.end, length) });
  }

  close(): void {
    // It holds nothing for a client that has not opened it.
  }

  #become(state: State, extraMs = 0): void {
    this.#state = state;
    this.#dueAt = Date.now() + this.#options.timeoutMs + extraMs;
    for (const reader of this.#readers) reader.wake();
  }

  #join({ start, end }: ByteRange): Reader {
    const reader = {
      offset: start,
      end,
      piece: 0,
      writing: undefined,
      hasLeft: false,
      wake: () => undefined,
    };
    this.#readers.add(reader);
    return reader;
  }

  #leave(reader: Reader): void {
    this.#readers.delete(reader);
    if (reader === this.#first) discard(this.#rest);
    this.#releaseIfUnused();
  }

  #releaseIfUnused(): void {
    if (!this.#isFinished || this.hasReaders || this.#isReleased) return;
    this.#isReleased = true;
    this.#pieces = [];
    this.#options.onRelease();
  }

  #stream(lookup: Lookup, reader: Reader): ReadableStream<Uint8Array> {
    const length = Number.isFinite(reader.end) ? reader.end - reader.offset : undefined;
    const { readable, writable } = newPipe(length);
    if (length === undefined) lookup.exchange.report.counting = true;
    lookup.exchange.ctx.waitUntil(this.#send(lookup, reader, writable));
    return readable;
  }

  /** Never rejects: a failure reaches the client as a cut connection. */
  async #send(lookup: Lookup, reader: Reader, writable: WritableStream<Uint8Array>): Promise<void> {
    const writer = writable.getWriter();
    let others: ReadableStream<Uint8Array>[] = [];
    try {
      others = await this.#sendBuffered(lookup, reader, writer).finally(() => this.#leave(reader));
      if (this.#state === "complete" && !Number.isFinite(reader.end))
        lookup.exchange.report.bytes ??= this.received;
      await reader.writing;
      writer.releaseLock();
      for (const other of others) await other.pipeTo(writable, { preventClose: other !== others.at(-1) });
      if (others.length === 0) await writable.close();
    } catch (error) {
      for (const other of others) discard(other);
      await Promise.allSettled([writable.locked ? writer.abort(error) : writable.abort(error)]);
    }
  }

  /** Sends from memory for as long as it must. Resolves to the streams that hold whatever is left. */
  async #sendBuffered(
    lookup: Lookup,
    reader: Reader,
    writer: WritableStreamDefaultWriter<Uint8Array>,
  ): Promise<ReadableStream<Uint8Array>[]> {
    const isFirst = reader === this.#first;
    let triedStore = false;
    let triedOrigin = false;
    for (;;) {
      const state = this.#state;
      const isAtEnd = reader.offset >= this.received;
      if (reader.hasLeft) throw new Error("the client has gone");
      if (reader.offset >= reader.end || (isAtEnd && state === "complete")) return [];
      const getsRest = isFirst && state === "abandoned";
      if (isAtEnd && getsRest) return this.#takeRest();

      if (this.#elsewhere && !triedStore && (getsRest || state !== "abandoned")) {
        triedStore = true;
        const { body, length } = this.#elsewhere;
        const stored = await body.open(lookup, { start: reader.offset, end: Math.min(reader.end, length) });
        if (stored) return [stored, ...(getsRest ? this.#takeRest() : [])];
        continue;
      }

      // The first client's request is the one that is reading, so it knows that a slow origin is still there.
      const mayWaitForever = state === "complete" || getsRest || (isFirst && state === "arriving");
      const isHopeless =
        state === "failed" ||
        (state === "abandoned" && !isFirst) ||
        (state === "diverted" && this.#isFinished);
      const patienceMs = this.#dueAt + (triedOrigin ? LAST_HOPE_MS : 0) - Date.now();
      if (isHopeless || (!mayWaitForever && isAtEnd && patienceMs <= 0)) {
        const own =
          triedOrigin || (isFirst && state === "failed") ? undefined : await this.#refetch(lookup, reader);
        if (own) return [own];
        if (isHopeless || triedOrigin) throw new Error("the origin's body was cut short");
        triedOrigin = true;
        continue;
      }

      if (!reader.writing && !isAtEnd) this.#writeNext(reader, writer);
      await nextEvent(reader, reader.writing || mayWaitForever ? undefined : patienceMs);
    }
  }

  #writeNext(reader: Reader, writer: WritableStreamDefaultWriter<Uint8Array>): void {
    const bytes = this.#bytesAt(reader).subarray(0, reader.end - reader.offset);
    reader.offset += bytes.length;
    const settle = (hasLeft: boolean) => () => {
      reader.writing = undefined;
      reader.hasLeft = hasLeft;
      reader.wake();
    };
    reader.writing = writer.write(bytes).then(settle(false), settle(true));
  }

  /** From `offset` to the end of its piece. */
  #bytesAt(place: Pick<Reader, "offset" | "piece">): Uint8Array {
    while ((this.#pieces[place.piece + 1]?.start ?? Number.POSITIVE_INFINITY) <= place.offset) place.piece++;
    const { start = 0, bytes = new Uint8Array() } = this.#pieces[place.piece] ?? {};
    return bytes.subarray(place.offset - start);
  }

  #takeRest(): ReadableStream<Uint8Array>[] {
    const rest = this.#rest;
    this.#rest = undefined;
    return rest ? [rest] : [];
  }

  /** The rest of a second answer, if that begins with the very bytes that the client has had. */
  async #refetch(lookup: Lookup, { offset, end }: Reader): Promise<ReadableStream<Uint8Array> | undefined> {
    const body = await this.#options.refetch(lookup);
    if (!body) return undefined;
    const source = readerOf(body, PIECE_BYTES);
    const compared = Math.min(offset, this.received);
    const place = { offset: 0, piece: 0 };
    let extra: Uint8Array = new Uint8Array();
    while (place.offset < compared) {
      if (extra.length === 0) extra = (await source.read()) ?? extra;
      const ours = this.#bytesAt(place).subarray(0, Math.min(extra.length, compared - place.offset));
      if (extra.length === 0 || !beginsWith(extra, ours)) return void source.cancel();
      place.offset += ours.length;
      extra = extra.subarray(ours.length);
    }
    source.release();
    return sliced(body, { start: offset - compared, end: end - compared }, extra);
  }
}

function beginsWith(bytes: Uint8Array, start: Uint8Array): boolean {
  for (let at = 0; at < start.length; at++) if (start[at] !== bytes[at]) return false;
  return true;
}

/** The runtime ends a request that only waits for another, so one that does needs a timer of its own. */
async function nextEvent(reader: Reader, ms: number | undefined): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  await new Promise<void>((resolve) => {
    reader.wake = resolve;
    if (ms !== undefined) timer = setTimeout(resolve, ms);
  });
  if (timer !== undefined) clearTimeout(timer);
}
