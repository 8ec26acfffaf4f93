// What the endpoints hand to analytics. Each method returns at once and never throws.
import type { Exchange } from "../pipeline/exchange.ts";

/** Bandwidth is in bit/s and the rest in ms. What was not measured is absent. */
export interface SpeedTestRecord {
  download?: number | undefined;
  upload?: number | undefined;
  latency?: number | undefined;
  jitter?: number | undefined;
  downloadLatency?: number | undefined;
  uploadLatency?: number | undefined;
}

/** One timed fetch of a compared endpoint, in ms. */
export interface ProbeRecord {
  endpoint: string;
  reused: boolean;
  /** Absent when the connection was reused. */
  connect?: number | undefined;
  ttfb: number;
  ttlb: number;
  /** How many views this one stands for. */
  weight: number;
}

/** The network and the country are read from the exchange. The client's address is never kept. */
export interface NetworkRecorder {
  recordSpeedTest(exchange: Exchange, result: SpeedTestRecord): void;
  recordProbe(exchange: Exchange, probe: ProbeRecord): void;
}
