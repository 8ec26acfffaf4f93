import { type Ratings, rate } from "./ratings.ts";
import { type Summary, steps, summarize } from "./statistics.ts";

export type Direction = "download" | "upload";
export type Phase = "idle" | Direction;
export type Measure = Direction | "latency" | "jitter" | `${Direction}${"Latency" | "Jitter"}`;

/** Bandwidths in bit/s and the rest in milliseconds. What was not measured is null. */
export type Figures = Record<Measure, number | null>;

export interface Sample {
  phase: Phase;
  /**
   * A round trip; one transfer by itself; or a window on parallel transfers,
   * while they were still speeding up or once they had filled the link.
   */
  kind: "ping" | "transfer" | "warm-up" | "full";
  /** Milliseconds into the test at which it ended, or for a window, at its middle. */
  at: number;
  /** Milliseconds for a ping, and otherwise bit/s. */
  value: number;
  /** The transfer's size, or what arrived in the window. */
  bytes: number;
}

export interface Result extends Figures {
  /** `partial` lacks something, and `problems` says why. `failed` measured nothing. */
  status: "running" | "complete" | "partial" | "cancelled" | "failed";
  problems: string[];
  /** The directions that have a figure, but were cut short before the rate was seen to stop rising. */
  mayBeLow: Direction[];
  ratings: Ratings;
  summaries: Record<Measure, Summary | null>;
  /** ISO 8601. */
  startedAt: string;
  /** Milliseconds. */
  duration: number;
  /** Payload moved in both directions. */
  bytes: number;
  samples: Sample[];
}

export function select(samples: readonly Sample[], phase: Phase, kind: Sample["kind"]): Sample[] {
  return samples.filter((sample) => sample.phase === phase && sample.kind === kind);
}

export const valuesOf = (samples: readonly Sample[]) => samples.map(({ value }) => value);

/** A test that ended before the link was full still has its largest transfers to go by. */
function bandwidthSamples(samples: readonly Sample[], direction: Direction): Sample[] {
  const full = select(samples, direction, "full");
  if (full.length > 0) return full;
  const transfers = select(samples, direction, "transfer");
  return transfers.filter(({ bytes }) => bytes === transfers.at(-1)?.bytes);
}

/** Every figure follows from the samples alone, so anyone who has them can check it. */
export function analyse(samples: readonly Sample[]): Pick<Result, Measure | "ratings" | "summaries"> {
  const pings = (phase: Phase) => valuesOf(select(samples, phase, "ping"));
  const summaries = {
    download: summarize(valuesOf(bandwidthSamples(samples, "download"))),
    upload: summarize(valuesOf(bandwidthSamples(samples, "upload"))),
    latency: summarize(pings("idle")),
    jitter: summarize(steps(pings("idle"))),
    downloadLatency: summarize(pings("download")),
    downloadJitter: summarize(steps(pings("download"))),
    uploadLatency: summarize(pings("upload")),
    uploadJitter: summarize(steps(pings("upload"))),
  };
  const figures: Figures = {
    download: summaries.download?.p90 ?? null,
    upload: summaries.upload?.p90 ?? null,
    latency: summaries.latency?.p50 ?? null,
    jitter: summaries.jitter?.mean ?? null,
    downloadLatency: summaries.downloadLatency?.p50 ?? null,
    downloadJitter: summaries.downloadJitter?.mean ?? null,
    uploadLatency: summaries.uploadLatency?.p50 ?? null,
    uploadJitter: summaries.uploadJitter?.mean ?? null,
  };
  return { ...figures, ratings: rate(figures), summaries };
}
