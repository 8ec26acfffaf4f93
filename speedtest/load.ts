// The second part of each direction: parallel transfers, until the rate stops rising.
import { pingUnderLoad } from "./latency.ts";
import { type Direction, select } from "./result.ts";
import { RECORD_BYTES, type Session } from "./session.ts";
import { sum } from "./statistics.ts";
import { isSettled, Timeline } from "./timeline.ts";
import { sleep } from "./waiting.ts";
import { Stall } from "./watchdog.ts";

/** A download can be dropped at any moment, so its requests are long even if the first guess was low. */
const DOWNLOAD = { streams: 4, requestMs: 10_000, leastBytes: 5_000_000 };
/** An upload is known only from its receipt, so its requests are short. */
const UPLOAD = { streams: 4, requestMs: 1000, leastBytes: 1000 };
/** Below 2 Mbit/s, fewer and longer requests keep their headers from eating into the link. */
const SLOW_UPLOAD = { streams: 2, requestMs: 2000, leastBytes: 1000 };
const SLOW_BYTES_PER_MS = 250;
/** A stream idles for a round trip between requests, which must stay a small part of its time. */
const LEAST_ROUND_TRIPS = 6;
const MOST_REQUEST_BYTES = 25_000_000;
const CHECK_EVERY_MS = 100;

export interface LoadPlan {
  direction: Direction;
  /** A first guess, which sizes the first requests. */
  bytesPerMs: number;
  maxBytes: number;
  /** When to stop even if the rate has not settled, on the clock of `performance.now()`. */
  stopAt: number;
}

interface Stream {
  bytesPerMs: number;
  /** Up to when this stream is known to have been busy, with all its bytes in the timeline. */
  knownUntil: number;
}

export class Load {
  readonly #session: Session;
  readonly #plan: LoadPlan;
  readonly #timeline = new Timeline(performance.now());
  readonly #streams: Stream[];
  readonly #requestMs: number;
  readonly #leastBytes: number;
  /** Fires when the link need no longer be kept full. */
  readonly #ending = new AbortController();
  #bytesLeft: number;

  constructor(session: Session, plan: LoadPlan) {
    const upload = plan.bytesPerMs < SLOW_BYTES_PER_MS ? SLOW_UPLOAD : UPLOAD;
    const { streams, requestMs, leastBytes } = plan.direction === "download" ? DOWNLOAD : upload;
    this.#session = session;
    this.#plan = plan;
    this.#requestMs = Math.max(requestMs, LEAST_ROUND_TRIPS * session.roundTrip);
    this.#leastBytes = leastBytes;
    this.#bytesLeft = plan.maxBytes;
    this.#streams = Array.from({ length: streams }, () => ({
      bytesPerMs: plan.bytesPerMs / streams,
      knownUntil: 0,
    }));
  }

  /** Whatever ends it, the session keeps the windows that were measured. */
  async run(signal: AbortSignal): Promise<void> {
    const { direction } = this.#plan;
    const ending = this.#ending.signal;
    if (direction === "download") this.#session.expect(RECORD_BYTES, this.#plan.bytesPerMs);
    else this.#session.watchdog.expectEvery(this.#requestMs);
    // Requests of different lengths end at different times, so the link never idles between them.
    const streams = Promise.all(
      this.#streams.map((stream, index, { length }) => this.#keepBusy(stream, (index + 1) / length, signal)),
    );
    // If pings fail, latency under load is null and the bandwidth still stands.
    pingUnderLoad(this.#session, direction, ending).catch(() => {});
    try {
      await Promise.race([streams, this.#untilSettled(signal)]);
      this.#ending.abort();
      // A download can be dropped. A dropped upload would go on draining from the send buffer into the next test.
      if (direction === "upload") await streams;
    } finally {
      this.#ending.abort();
      // The moment before a stall is too short to stand for a full link.
      this.#publish(!(signal.reason instanceof Stall));
      this.#forgetWarmUpPings();
    }
  }

  async #keepBusy(stream: Stream, firstShare: number, signal: AbortSignal): Promise<void> {
    const { direction } = this.#plan;
    for (let share = firstShare; !this.#ending.signal.aborted; share = 1) {
      const size = this.#takeBytes(share);
      if (size === 0) return;
      // A download's bytes are seen as they come, and an upload's only with its receipt.
      stream.knownUntil = direction === "download" ? Number.POSITIVE_INFINITY : performance.now();
      const ms = await this.#session.server[direction](size, signal, (at, bytes) => {
        this.#session.watchdog.heard();
        this.#timeline.add(at, bytes);
      });
      stream.bytesPerMs = size / ms;
      stream.knownUntil = performance.now();
      // Node frees the connection a moment later. Asking sooner would get another, which must start slowly.
      await sleep(0, signal);
    }
  }

  #takeBytes(share: number): number {
    const { length } = this.#streams;
    const wanted = (sum(this.#streams.map(({ bytesPerMs }) => bytesPerMs)) / length) * this.#requestMs;
    const most = Math.min(MOST_REQUEST_BYTES, this.#plan.maxBytes / length / 4);
    const whole = Math.min(most, Math.max(this.#leastBytes, wanted));
    const size = Math.min(this.#bytesLeft, Math.ceil(whole * share));
    this.#bytesLeft -= size;
    return size;
  }

  async #untilSettled(signal: AbortSignal): Promise<void> {
    const { direction, stopAt } = this.#plan;
    const { settled } = this.#session;
    do {
      await sleep(CHECK_EVERY_MS, signal);
      if (this.#ending.signal.aborted) return;
      if (this.#publish(false)) settled.add(direction);
    } while (!settled.has(direction) && performance.now() < stopAt);
  }

  /** Pings say nothing about load until the link is full and its queue has built. */
  #forgetWarmUpPings(): void {
    const { direction } = this.#plan;
    const [firstFull] = select(this.#session.samples, direction, "full");
    this.#session.forget(direction, ({ kind, at }) => kind === "ping" && (!firstFull || at < firstFull.at));
  }

  /** Puts the windows so far among the samples, and says whether they are enough. */
  #publish(fit: boolean): boolean {
    const { direction } = this.#plan;
    const until = Math.min(performance.now(), ...this.#streams.map(({ knownUntil }) => knownUntil));
    const windows = this.#timeline.windows(until, fit);
    this.#session.forget(direction, ({ kind }) => kind === "warm-up" || kind === "full");
    for (const { warm, bitsPerSecond, bytes, at } of windows) {
      this.#session.record(direction, warm ? "full" : "warm-up", bitsPerSecond, bytes, at);
    }
    return isSettled(windows);
  }
}
