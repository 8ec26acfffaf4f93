// One direction of a shaped link: a bottleneck with a queue, then a delay.
import type { Socket } from "node:net";

const PACKET_BYTES = 1460;
/** RFC 6928. */
const INITIAL_WINDOW = 10 * PACKET_BYTES;
/** Linux's least retransmission timeout. A sender that idles for longer starts slowly again (RFC 5681). */
const RESTART_AFTER_MS = 200;

export interface Shape {
  mbit: number;
  delayMs: number;
  /** Each segment's delay varies evenly by up to this much either way. */
  spreadMs: number;
  queueMs: number;
  slowStart: boolean;
}

interface Flow {
  source: Socket;
  sink: Socket;
  opensAt: number;
  /** Read from the source, and not yet in the queue. */
  waiting: Buffer | undefined;
  inFlight: { data: Buffer; due: number }[];
  lastDue: number;
  ended: boolean;
  /** The congestion window, and what it is spent on until each acknowledgement is back. */
  window: number;
  unacknowledged: number;
  acknowledgements: { bytes: number; inFlight: number; due: number }[];
}

/** Every segment gets its arrival time by arithmetic as it is queued, so a late timer delays it but costs no bandwidth. */
export class Direction {
  /** What has crossed the bottleneck, HTTP headers included. */
  bytes = 0;
  readonly #shape: Shape;
  readonly #bytesPerMs: number;
  readonly #segmentBytes: number;
  readonly #flows = new Set<Flow>();
  /** When the last queued segment will have left the bottleneck. */
  #busyUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(shape: Shape) {
    this.#shape = shape;
    this.#bytesPerMs = shape.mbit * 125;
    // Timers tick once a millisecond, so finer segments would only cost CPU.
    this.#segmentBytes = Math.max(PACKET_BYTES, Math.floor(this.#bytesPerMs / 2));
  }

  /** Carries bytes, and then the end of the stream, from one socket to another. */
  carry(source: Socket, sink: Socket, opensAt: number): void {
    const flow: Flow = {
      source,
      sink,
      opensAt,
      waiting: undefined,
      inFlight: [],
      lastDue: 0,
      ended: false,
      window: INITIAL_WINDOW,
      unacknowledged: 0,
      acknowledgements: [],
    };
    this.#flows.add(flow);
    source.on("data", (chunk: Buffer) => {
      source.pause();
      flow.waiting = chunk;
      this.#pump();
    });
    source.on("end", () => {
      flow.ended = true;
      this.#pump();
    });
    sink.on("drain", () => this.#pump());
    sink.on("close", () => this.#flows.delete(flow));
  }

  cut(): void {
    this.#busyUntil = Number.POSITIVE_INFINITY;
  }

  #pump(): void {
    const now = performance.now();
    for (const flow of this.#flows) this.#acknowledge(flow, now);
    this.#admit(now);
    const wakeAt = Math.min(...[...this.#flows].map((flow) => this.#deliver(flow, now)));
    clearTimeout(this.#timer);
    if (Number.isFinite(wakeAt)) this.#timer = setTimeout(() => this.#pump(), Math.max(1, wakeAt - now - 1));
  }

  /** Slow start: each acknowledged byte widens the window by a byte, up to twice what was in flight, as in Linux. */
  #acknowledge(flow: Flow, now: number): void {
    for (const { bytes, inFlight } of takeDue(flow.acknowledgements, now)) {
      flow.unacknowledged -= bytes;
      flow.window = Math.max(flow.window, Math.min(flow.window + bytes, 2 * inFlight));
    }
    if (now > flow.lastDue + 2 * this.#shape.delayMs + RESTART_AFTER_MS) flow.window = INITIAL_WINDOW;
  }

  #hasRoom(flow: Flow): boolean {
    return !this.#shape.slowStart || flow.unacknowledged < flow.window;
  }

  /** Fills the queue, one segment from each ready flow in turn. */
  #admit(now: number): void {
    const { delayMs, spreadMs, queueMs } = this.#shape;
    const ready = [...this.#flows].filter((flow) => flow.opensAt <= now && !flow.sink.writableNeedDrain);
    for (const flow of ready) {
      if (this.#busyUntil - now >= queueMs) return;
      if (!flow.waiting || !this.#hasRoom(flow)) continue;
      const data = flow.waiting.subarray(0, this.#segmentBytes);
      this.bytes += data.length;
      this.#busyUntil = Math.max(this.#busyUntil, now) + data.length / this.#bytesPerMs;
      // TCP delivers in order, so jitter never lets a segment overtake.
      flow.lastDue = Math.max(flow.lastDue, this.#busyUntil + delayMs + (Math.random() * 2 - 1) * spreadMs);
      flow.inFlight.push({ data, due: flow.lastDue });
      flow.unacknowledged += data.length;
      flow.acknowledgements.push({
        bytes: data.length,
        inFlight: flow.unacknowledged,
        due: flow.lastDue + delayMs,
      });

      // To the back, so that turns stay fair between calls.
      this.#flows.delete(flow);
      this.#flows.add(flow);
      flow.waiting = data.length < flow.waiting.length ? flow.waiting.subarray(data.length) : undefined;
      if (flow.waiting) ready.push(flow);
      else flow.source.resume();
    }
  }

  /** Writes what has arrived, and returns when this flow next has work to do. */
  #deliver(flow: Flow, now: number): number {
    const { sink, inFlight } = flow;
    sink.cork();
    // Half a tick of slack centres the timer's rounding error on zero.
    for (const { data } of takeDue(inFlight, now + 0.5)) sink.write(data);
    sink.uncork();
    if (flow.ended && !flow.waiting && inFlight.length === 0) {
      this.#flows.delete(flow);
      sink.end();
    }
    const deliverAt = inFlight[0]?.due ?? Number.POSITIVE_INFINITY;
    if (!flow.waiting || sink.writableNeedDrain) return deliverAt;
    const roomAt = this.#hasRoom(flow) ? 0 : (flow.acknowledgements[0]?.due ?? 0);
    return Math.min(deliverAt, Math.max(flow.opensAt, roomAt, this.#busyUntil - this.#shape.queueMs));
  }
}

function takeDue<Item extends { due: number }>(items: Item[], now: number): Item[] {
  const later = items.findIndex(({ due }) => due > now);
  return items.splice(0, later < 0 ? items.length : later);
}
