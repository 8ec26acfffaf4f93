import { Pinger } from "./pinger.ts";
import { type Phase, type Sample, select, valuesOf } from "./result.ts";
import { Server } from "./server.ts";
import { summarize } from "./statistics.ts";

/** What the phases of one test share. */
export class Session {
  readonly server: Server;
  readonly pinger: Pinger;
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
