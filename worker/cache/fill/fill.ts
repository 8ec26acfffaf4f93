// The fill: one answer's way into the cache. It goes at the origin's pace, whatever its clients do.

import { codingOf } from "../../http/codings.ts";
import { declaredLength } from "../../http/length.ts";
import { runtimeOf } from "../../runtime.ts";
import { concatenate } from "../../util/bytes.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import { readerOf } from "../../util/reader.ts";
import { type Bytes, discard, joined, PIECE_BYTES, streamOf } from "../../util/streams.ts";
import { type Entry, type EntryHead, MAX_RESIDENT_BYTES } from "../entry.ts";
import type { Lookup } from "../key.ts";
import type { NoRoom } from "../reasons.ts";
import { Recent } from "../recent.ts";
import type { Answer } from "../resolution.ts";
import type { StoredBody } from "../storage/layout.ts";
import type { TierParts } from "../tiers/forward.ts";
import { Budget, type Share, UNCOUNTED_BYTES } from "./budget.ts";
import { type BufferOptions, FillBuffer } from "./buffer.ts";

const MB = 2 ** 20;
const READ_BYTES = 256 * 1024;
/** The response's headers wait this long for the body's end, since most bodies come with them. */
const HEAD_START_MS = 10;
/** They wait this long for a large body from a quick folder to be stored, since it is cheapest to send from there. */
const QUICK_START_MS = 50;
/** A client hardly notices a pause this short. */
const SHORT_PAUSE_MS = 1000;
/** The longest pause that is preferred to going over `stream_mb`. */
const LONG_PAUSE_MS = 20_000;
/** Streaming this much fits the free plan's 10 ms of CPU time; bench/fill.ts measures it. */
const METERED_STREAM_MB = 2;
/** A client that is still reading this long after the body's end is sent the rest from the store. */
const GRACE_MS = 200;
/** An injected page is compressed again up to this size. */
const MAX_RENDERED_BYTES = 4 * MB;

export interface Incoming {
  /** Its renditions are yet to be filled in. */
  head: EntryHead;
  answer: Answer;
  refetch: BufferOptions["refetch"];
  onTooLarge(): void;
}

export interface Filling {
  /** The body so far: all of it, or a buffer that one client must take with `openFirst`, or decline. Undefined once it is in the store. */
  body: Uint8Array | FillBuffer | undefined;
  /** For other requests to stream from. */
  entry: Entry;
  /** Whether it will be stored unless the origin or the store fails. */
  isSure: boolean;
  /** The stored copy, once other requests could find it. Never rejects. */
  copy: Promise<Entry | undefined>;
}

/** What the fills of one tier have in common. */
interface Shared extends Pick<TierParts, "config" | "storage" | "transform" | "clock"> {
  budget: Budget;
  /** The folders whose last large body arrived within a short pause. */
  quickFolders: Recent<true>;
}

export class Filler {
  readonly #shared: Shared;

  constructor(parts: TierParts) {
    this.#shared = { ...parts, budget: new Budget(), quickFolders: new Recent() };
  }

  /** Leaves the body untouched if it gives a reason. */
  async start(lookup: Lookup, incoming: Incoming): Promise<Filling | NoRoom> {
    const { storage, clock, config } = this.#shared;
    const { headers, body } = incoming.answer.response;
    const length = body ? (declaredLength(headers) ?? Number.POSITIVE_INFINITY) : 0;
    const needsStore = length > MAX_RESIDENT_BYTES || config.memory_mb === 0;
    const capacity = needsStore ? await storage.capacity(lookup, clock()) : MAX_RESIDENT_BYTES;
    if (capacity < (Number.isFinite(length) ? length : 0)) return "no-storage";
    const fill = new Fill(this.#shared, lookup, incoming, length, capacity);
    if (fill.reserve()) return fill.begin(body ?? streamOf(new Uint8Array()));
    degraded("cache", GAVE_UP.busy);
    return "busy";
  }
}

const GAVE_UP = {
  busy: "gave up storing a body, since others on their way in hold all the memory for that",
  "too-large": "gave up storing a body of no stated length, since it grew too large",
  cut: "gave up storing a body, since the origin cut it short",
};

type Ending = "complete" | "diverted" | keyof typeof GAVE_UP;

/**
 * The body is read into a buffer, from which clients stream. That costs memory and CPU time, so once the rest of
 * a large body is expected soon, it is diverted: the runtime pipes it to the store, and clients go on from there.
 */
class Fill {
  readonly #shared: Shared;
  readonly #lookup: Lookup;
  readonly #incoming: Incoming;
  readonly #buffer: FillBuffer;
  readonly #share: Share = { bytes: 0, until: 0 };
  readonly #copy = Promise.withResolvers<Entry | undefined>();
  readonly #startedAt = Date.now();
  /** Infinity if the origin did not state it. */
  readonly #length: number;
  readonly #maxBytes: number;
  readonly #streamBytes: number;
  readonly #folder: string;
  readonly #mayDivert: boolean;
  readonly #expectsQuick: boolean;
  #whole: Uint8Array | undefined;
  #ending: Ending | undefined;

  constructor(shared: Shared, lookup: Lookup, incoming: Incoming, length: number, capacity: number) {
    const { config, storage, budget, quickFolders } = shared;
    const { env, facts } = lookup.exchange;
    this.#shared = shared;
    this.#lookup = lookup;
    this.#incoming = incoming;
    this.#length = length;
    // The upper tier's objects have CPU time to spare, and a store that cannot be piped to.
    const streamMb = config.stream_mb ?? (runtimeOf(env).metered ? METERED_STREAM_MB : config.max_object_mb);
    this.#streamBytes = storage.pipes ? streamMb * MB : Number.POSITIVE_INFINITY;
    this.#maxBytes = Number.isFinite(length)
      ? length
      : Math.min(capacity, config.max_object_mb * MB, this.#streamBytes);
    this.#folder = facts.authority + facts.path.slice(0, facts.path.lastIndexOf("/"));
    this.#mayDivert =
      storage.pipes && length > MAX_RESIDENT_BYTES && Number.isFinite(length) && !incoming.answer.alteration;
    this.#expectsQuick = this.#mayDivert && quickFolders.get(this.#folder) === true;
    this.#buffer = new FillBuffer({
      length,
      timeoutMs: config.collapse_timeout * 1000,
      refetch: incoming.refetch,
      onRelease: () => {
        this.#whole = undefined;
        budget.release(this.#share);
      },
    });
  }

  /** A body of known length gets all its room now, or is never begun. One that should soon be diverted needs none. */
  reserve(): boolean {
    return (
      this.#expectsQuick ||
      !Number.isFinite(this.#length) ||
      this.#shared.budget.claim(this.#share, this.#length)
    );
  }

  async begin(source: ReadableStream<Uint8Array>): Promise<Filling> {
    const reading = this.#read(source);
    this.#lookup.exchange.ctx.waitUntil(reading.then((ending) => this.#conclude(ending, source)));
    if (this.#length <= READ_BYTES || !Number.isFinite(this.#length))
      await withDeadline(reading, HEAD_START_MS, "the body").catch(() => undefined);
    const copy = this.#copy.promise;
    const stored = this.#expectsQuick
      ? await withDeadline(copy, QUICK_START_MS, "the body").catch(() => undefined)
      : undefined;
    if (stored) {
      this.#buffer.withoutFirst();
      return { body: undefined, entry: stored, isSure: !this.#isPurged(stored), copy };
    }
    const isSmall = this.#ending === "complete" && this.#buffer.received <= READ_BYTES;
    const body = isSmall ? this.#bytes() : this.#buffer;
    if (isSmall) this.#buffer.withoutFirst();
    const length = this.#ending === "complete" ? this.#buffer.received : this.#length;
    const entry = this.#entryOf(this.#headOf(length), body);
    const isSure =
      Number.isFinite(length) && !(this.#ending && this.#ending in GAVE_UP) && !this.#isPurged(entry);
    return { body, entry, isSure, copy };
  }

  async #read(source: ReadableStream<Uint8Array>): Promise<Ending> {
    const length = this.#length;
    const reader = readerOf(
      source,
      this.#expectsQuick
        ? UNCOUNTED_BYTES
        : Number.isFinite(length)
          ? Math.min(length + 1, READ_BYTES)
          : PIECE_BYTES,
    );
    try {
      while (!this.#ending) {
        const piece = await reader.read();
        if (piece) this.#buffer.push(this.#copyOf(piece));
        const isWhole = this.#buffer.received === length || !Number.isFinite(length);
        this.#ending = piece ? this.#reasonToStop() : isWhole ? "complete" : "cut";
      }
      reader.release();
    } catch {
      this.#ending = "cut";
    }
    return this.#ending;
  }

  /** A body that is bound for the memory tier is put together as it comes. */
  #copyOf(piece: Uint8Array): Uint8Array {
    const { received } = this.#buffer;
    if (this.#length > MAX_RESIDENT_BYTES) return piece.slice();
    this.#whole ??= new Uint8Array(this.#length);
    this.#whole.set(piece, received);
    return this.#whole.subarray(received, received + piece.length);
  }

  #reasonToStop(): Ending | undefined {
    const { received } = this.#buffer;
    const length = this.#length;
    if (received > this.#maxBytes) return Number.isFinite(length) ? "cut" : "too-large";
    if (received < UNCOUNTED_BYTES || received === length) return undefined;
    const allowedMs =
      received >= this.#streamBytes ? LONG_PAUSE_MS : this.#expectsQuick ? SHORT_PAUSE_MS : -1;
    if (this.#mayDivert && this.#remainingMs() <= allowedMs) return "diverted";
    if (this.#shared.budget.claim(this.#share, Number.isFinite(length) ? length : received)) return undefined;
    return this.#mayDivert ? "diverted" : "busy";
  }

  #remainingMs(): number {
    const { received } = this.#buffer;
    return ((Date.now() - this.#startedAt) * (this.#length - received)) / received;
  }

  /** Never rejects. */
  async #conclude(ending: Ending, rest: ReadableStream<Uint8Array>): Promise<void> {
    const buffer = this.#buffer;
    let stored: StoredBody | undefined;
    try {
      if (ending === "diverted") stored = await this.#divert(rest);
      else if (ending === "complete") stored = await this.#storeWhole();
      else this.#giveUp(ending, rest);
    } catch (error) {
      degraded("cache", error);
    }
    this.#copy.resolve(undefined);
    if (ending === "diverted") return buffer.finish(stored);
    buffer.finish();
    if (ending === "cut" || !buffer.hasReaders) return;
    await new Promise((resolve) => setTimeout(resolve, GRACE_MS));
    if (!buffer.hasReaders || buffer.received <= UNCOUNTED_BYTES) return;
    const { received } = buffer;
    buffer.finish(
      stored ??
        (await this.#shared.storage.spill(
          this.#lookup,
          joined(buffer.pieces, undefined, received),
          received,
        )),
    );
  }

  #giveUp(reason: keyof typeof GAVE_UP, rest: ReadableStream<Uint8Array>): void {
    degraded("cache", GAVE_UP[reason]);
    if (reason === "too-large") this.#incoming.onTooLarge();
    if (reason !== "cut") this.#buffer.abandon(rest);
    else {
      this.#buffer.fail();
      discard(rest);
    }
  }

  async #divert(rest: ReadableStream<Uint8Array>): Promise<StoredBody | undefined> {
    const buffer = this.#buffer;
    this.#shared.budget.claim(this.#share, buffer.received);
    buffer.divert(this.#remainingMs());
    // Until this one has proved quick, the next does not count on it.
    const doubt = setTimeout(() => this.#shared.quickFolders.delete(this.#folder), SHORT_PAUSE_MS);
    const stored = await this.#storeLarge(
      this.#headOf(this.#length),
      joined(buffer.pieces, rest, this.#length),
    );
    clearTimeout(doubt);
    if (stored) this.#notePace();
    else this.#shared.quickFolders.delete(this.#folder);
    return stored;
  }

  /** Resolves to the stored body, if that begins with the bytes that the clients are being sent. */
  async #storeWhole(): Promise<StoredBody | undefined> {
    const { storage, transform, clock, config } = this.#shared;
    const { answer } = this.#incoming;
    const buffer = this.#buffer;
    const { received } = buffer;
    buffer.complete();
    if (this.#mayDivert) this.#notePace();
    const plain = this.#headOf(received);
    if (this.#isPurged(this.#entryOf(plain, buffer))) return undefined;
    if (received > (answer.alteration?.compressible ? MAX_RENDERED_BYTES : MAX_RESIDENT_BYTES))
      return this.#storeLarge(plain, joined(buffer.pieces, undefined, received));

    const bytes = this.#bytes();
    const rendered = await transform?.renditions(this.#lookup, answer, bytes);
    const { renditions, body } = rendered ?? { renditions: plain.renditions, body: bytes };
    const head = { ...plain, renditions };
    const isSame = renditions[0]?.coding === plain.renditions[0]?.coding;
    let stored: StoredBody | undefined;
    if (body.length > MAX_RESIDENT_BYTES) stored = await this.#storeLarge(head, body);
    else if (!this.#isPurged(this.#entryOf(head, body))) {
      const writing = storage.keep(this.#lookup, head, body, clock());
      // Until a copy can be found, later requests must find the lock.
      if (config.memory_mb === 0) await writing;
      this.#copy.resolve(this.#entryOf(head, body));
      stored = await writing;
    }
    return isSame ? stored : undefined;
  }

  async #storeLarge(head: EntryHead, body: Bytes): Promise<StoredBody | undefined> {
    const { storage, clock } = this.#shared;
    const stored = await storage.keep(this.#lookup, head, body, clock(), this.#ending === "diverted");
    if (!stored) return undefined;
    const entry = this.#entryOf(head, stored);
    this.#copy.resolve(entry);
    // A write to the URL may have come meanwhile, and only this isolate knows of it.
    if (this.#isPurged(entry)) {
      const opened = new Promise((resolve) => setTimeout(resolve, GRACE_MS * 2));
      this.#lookup.exchange.ctx.waitUntil(opened.then(() => storage.drop(this.#lookup, entry)));
    }
    return stored;
  }

  #notePace(): void {
    const { quickFolders } = this.#shared;
    if (Date.now() - this.#startedAt <= SHORT_PAUSE_MS) quickFolders.set(this.#folder, true);
    else quickFolders.delete(this.#folder);
  }

  #bytes(): Uint8Array {
    const { pieces } = this.#buffer;
    this.#whole ??= pieces.length === 1 ? (pieces[0] as Uint8Array) : concatenate(pieces);
    return this.#whole;
  }

  #headOf(length: number): EntryHead {
    const { head, answer } = this.#incoming;
    return { ...head, renditions: [{ coding: codingOf(answer.response.headers), length }] };
  }

  #entryOf(head: EntryHead, body: Entry["body"]): Entry {
    return { head, body, selector: this.#shared.storage.selector(this.#lookup, head.vary) };
  }

  #isPurged(entry: Entry): boolean {
    return this.#shared.storage.verdict(this.#lookup, entry) === "dead";
  }
}
