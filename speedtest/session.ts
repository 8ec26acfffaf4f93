import { Pinger } from "./pinger.ts";
import { type Direction, type Phase, type Sample, select, valuesOf } from "./result.ts";
import { Server } from "./server.ts";
import { summarize } from "./statistics.ts";
import { Watchdog } from "./watchdog.ts";

/** A request may need a new connection, and TLS on it. */
const ROUND_TRIPS_TO_ANSWER = 4;
/** TLS hands a download over in records of up to this size, so a slow link is silent between them. */
export const RECORD_BYTES = 16_384;

/** What the phases of one test share. */
export class Session {
  readonly server: Server;
  readonly pinger: Pinger;
  readonly watchdog = new Watchdog();
  /** The directions whose rate was seen to stop rising. */
  readonly settled = new Set<Direction>();
  readonly start = performance.now();
  samples: Sample[] = [];

  constructor(url: URL) {
    this.server = new Server(url);
    this.pinger = new Pinger(this.server);
  }

  get idlePings(): number[] {
    return valuesOf(select(this.samples, "idle", "ping"));
  }

  get roundTrip(): number {
    return summarize(this.idlePings)?.p50 ?? 0;
  }

  /** Tells the watchdog that an answer is due each time that the link has carried `bytes`, at half this rate. */
  expect(bytes: number, bytesPerMs: number): void {
    this.watchdog.expectEvery(ROUND_TRIPS_TO_ANSWER * this.roundTrip + (2 * bytes) / bytesPerMs);
  }

  /** `at` is on the clock of `performance.now()`. */
  record(phase: Phase, kind: Sample["kind"], value: number, bytes = 0, at = performance.now()): void {
    const rounded = kind === "ping" ? Math.round(value * 100) / 100 : Math.round(value);
    this.samples.push({
      phase,
      kind,
      at: Math.round(at - this.start),
      value: rounded,
      bytes: Math.round(bytes),
    });
  }

  forget(phase: Phase, isStale: (sample: Sample) => boolean): void {
    this.samples = this.samples.filter((sample) => sample.phase !== phase || !isStale(sample));
  }
}
