// What the store holds. Stored data knows datasets and their names by position, so a list may only grow at its end.

export interface Shape {
  /** Text to filter and group by. "" means unknown, or not applicable. */
  dimensions: readonly string[];
  /** Quantities that are only added up. */
  sums: readonly string[];
  /** Quantities whose distribution is kept. Times are in ms, and bandwidth in bit/s. */
  measures: readonly string[];
}

export const VITALS = ["LCP", "FID", "CLS", "INP", "FCP", "TTFB"] as const;

export const TIMINGS = [
  "dns",
  "connect",
  "tls",
  "wait",
  "download",
  "lcp_load_delay",
  "lcp_load",
  "lcp_render_delay",
  "inp_input_delay",
  "inp_processing",
  "inp_presentation",
] as const;

/** A vital is good up to the first limit, and poor above the second. */
export const THRESHOLDS: Record<(typeof VITALS)[number], readonly [good: number, poor: number]> = {
  LCP: [2500, 4000],
  FID: [100, 300],
  CLS: [0.1, 0.25],
  INP: [200, 500],
  FCP: [1800, 3000],
  TTFB: [800, 1800],
};

export const VIEW_DIMENSIONS = [
  "host",
  "path",
  "browser",
  "system",
  "device",
  "country",
  "network",
  "release",
  "navigation",
  "protocol",
  "cache",
] as const;

export const DATASETS = {
  /**
   * Every request for the site. `cache`, `reason` and `tier` are those of Cache-Status; `tier` is "" when Merlon chose
   * the answer itself, and `failed` when the origin gave none. `rule` is that of the last firewall event.
   * `bytes` were sent to clients, and `unsized` counts the bodies that are not in it since their length is unknown.
   * `spared` bytes were not sent by the origin, and `spared_known` counts the responses that it is known for.
   */
  requests: {
    dimensions: ["host", "path", "status", "content_type", "cache", "reason", "tier", "rule"],
    sums: ["bytes", "unsized", "spared", "spared_known"],
    measures: [],
  },
  /** Each try at an origin that a request waited for. `result` is ok, 5xx, unreachable or timeout. */
  origins: { dimensions: ["host", "path", "pool", "backend", "result"], sums: [], measures: ["time"] },
  /** One for each rule or route that a request matched. */
  rules: { dimensions: ["host", "rule", "phase", "action"], sums: ["bytes", "unsized"], measures: [] },
  /** One for each scored request. `score` is "1" to "99". */
  scores: { dimensions: ["host", "score"], sums: [], measures: [] },
  /** Firewall events. `mode` is enforced or observed. */
  firewall: {
    dimensions: [
      "host",
      "path",
      "method",
      "country",
      "network",
      "rule",
      "source",
      "action",
      "mode",
      "attack",
      "field",
    ],
    sums: [],
    measures: [],
  },
  /** Page views. `navigation` is navigate, reload, back-forward, back-forward-cache, prerender, restore or soft-navigation. */
  vitals: { dimensions: VIEW_DIMENSIONS, sums: [], measures: VITALS },
  /** Where a view's time went: its navigation, then the parts of its LCP (after TTFB) and of its INP. */
  timings: { dimensions: VIEW_DIMENSIONS, sums: [], measures: TIMINGS },
  /** What caused each LCP, CLS or INP that was not good. Group or filter by `metric`, since `value` is in its unit. */
  culprits: {
    dimensions: [...VIEW_DIMENSIONS, "metric", "element", "resource"],
    sums: [],
    measures: ["value"],
  },
  /** JavaScript errors, each counted once in a view. `location` is `URL:line:column`. */
  errors: { dimensions: [...VIEW_DIMENSIONS, "message", "location"], sums: [], measures: [] },
  /** Beacon reports that were refused. `rejection` is site, bot, size, rate or invalid; `site` is the sender's origin. */
  rejections: { dimensions: ["rejection", "site"], sums: [], measures: [] },
  speedtests: {
    dimensions: ["country", "network"],
    sums: [],
    measures: ["download", "upload", "latency", "jitter", "download_latency", "upload_latency"],
  },
  /** Timed fetches of the compared endpoints. `connection` is new or reused. */
  probes: {
    dimensions: ["endpoint", "country", "network", "connection"],
    sums: [],
    measures: ["connect", "ttfb", "ttlb"],
  },
  /** Parts that failed without failing the request, from every isolate. */
  degradations: { dimensions: ["part", "cause"], sums: [], measures: [] },
  /** Logins that the origin refused. They are counted only while `[alerts]` is set, which says what a login is. */
  failed_logins: { dimensions: ["host", "path"], sums: [], measures: [] },
  /** One for each event and component. `outcome` is delivered, withheld, denied, failed or rejected, and `cause` says why. */
  components: { dimensions: ["component", "event", "outcome", "cause"], sums: [], measures: [] },
} as const satisfies Record<string, Shape>;

/** Stands for the values of a dimension that were too rare to keep apart. */
export const OTHER = "(other)";
