// The query API's requests and answers. Every route is a GET under /_merlon/api, and times are Unix milliseconds.
// A request that cannot be answered gets 400 or 503 with `ApiError`.
import type { FirewallEvent } from "../pipeline/report.ts";
import type { DATASETS, VITALS } from "./datasets.ts";

export type Dataset = keyof typeof DATASETS;
export type Dimension<D extends Dataset = Dataset> = (typeof DATASETS)[D]["dimensions"][number];
export type Sum<D extends Dataset = Dataset> = (typeof DATASETS)[D]["sums"][number];
export type Measure<D extends Dataset = Dataset> = (typeof DATASETS)[D]["measures"][number];
export type Vital = (typeof VITALS)[number];
export type Interval = "minute" | "hour" | "day";

export interface ApiError {
  error: string;
}

/**
 * The URL parameters that every route but /usage takes. `country=DE` keeps one value, repeating it keeps
 * any of several, and `country!=DE` (the parameter `country!`) leaves one out.
 */
export type Selection = {
  /** Unix milliseconds, an ISO date, or an age such as `-90m`, `-24h` or `-30d`. Default: 24 hours before `to`. */
  from?: number | string;
  /** Default: now. */
  to?: number | string;
} & { [Name in Dimension | `${Dimension}!`]?: string | string[] };

/** GET /analytics/DATASET */
export type Query<D extends Dataset = Dataset> = Selection & {
  /** Up to three dimensions, joined by commas. */
  group?: string;
  /** Splits each group by time. `auto` is minutes up to 3 hours, hours up to 3 days, and then days (UTC). */
  interval?: Interval | "auto";
  /** Keeps the groups with the largest `count` (the default), sum, or p75 of a measure. */
  sort?: "count" | Sum<D> | Measure<D>;
  /** Groups to keep: 50 by default, and 1,000 at most. */
  limit?: number;
  format?: "json" | "csv" | "openmetrics";
};

/** What every answer says about how it was reached. */
export interface Scope {
  /** The range asked for, widened to whole steps of `interval`. `to` is exclusive. */
  from: number;
  to: number;
  interval: Interval;
  /** True if any figure rests on a weighted sample, or may lack what was added up as `OTHER`. */
  estimated: boolean;
  /** Filters that name another dataset's dimension. They did nothing, so one set of filters can go to every panel. */
  ignored: string[];
}

export interface Answer<D extends Dataset = Dataset> extends Scope {
  /** Everything that passed the filters, with the groups beyond `limit`. */
  total: Figures<D>;
  /** How many groups there were before `limit`. */
  groups: number;
  /** Largest group first. With `interval`, each group has a row for each step that has data, oldest first. */
  rows: Row<D>[];
}

export interface Row<D extends Dataset = Dataset> extends Figures<D> {
  /** The dimensions in `group`. A value may be `OTHER`. */
  labels: { [Name in Dimension<D>]?: string };
  /** The start of the row's step; without `interval`, of the latest step in which the group was seen. */
  time: number;
}

export interface Figures<D extends Dataset = Dataset> {
  /** How many there were, with each sample counted by its weight. */
  count: number;
  /** How many of them were really seen. */
  samples: number;
  sums: Record<Sum<D>, number>;
  measures: Record<Measure<D>, Distribution>;
}

/** Percentiles are within 1%. With no samples every statistic is null, never 0. */
export interface Distribution {
  count: number;
  samples: number;
  /** True below 20 samples, where percentiles mean little. */
  thin: boolean;
  mean: number | null;
  p50: number | null;
  p75: number | null;
  p95: number | null;
  p99: number | null;
  /** For the six vitals only. They are counted from the values as reported, and add up to `count`. */
  good?: number;
  needsImprovement?: number;
  poor?: number;
}

/** GET /vitals takes a `Selection`. */
export interface VitalsAnswer extends Scope {
  views: number;
  metrics: Record<Vital, Distribution>;
}

/** GET /regressions takes a `Selection`, by default of 7 days, and an `interval`, by default `hour`. */
export interface RegressionsAnswer extends Scope {
  /** Oldest first. */
  findings: Finding[];
}

/** Something unusual in the series of a vital's p75. */
export interface Finding {
  metric: Vital;
  /** An anomaly is one high point. A change is a lasting step: a regression if `after` is above `before`. */
  kind: "anomaly" | "change";
  /** The start of the odd step, or of the first step at the new level. */
  time: number;
  before: number;
  after: number;
  /** The release that took over at that time, if one did. */
  release: string | null;
}

export interface EventsAnswer {
  /** The range searched: that of the totals, less what is older than events are kept. */
  from: number;
  to: number;
  /** Newest first. */
  events: StoredEvent[];
  /** True if `limit` left some out. */
  more: boolean;
  ignored: string[];
}

/** A firewall event and its request, less the query and the headers. */
export interface StoredEvent extends FirewallEvent {
  time: number;
  requestId: string;
  /** Only with `[clients]`, and only for as long as that keeps it. */
  address?: string;
  method: string;
  host: string;
  /** Cut at a credential or to 512 characters, and then ending in an ellipsis. */
  path: string;
  country: string;
  network: string;
  userAgent: string;
  /** The response's. */
  status: number;
  /** Absent if the request was not scored. */
  score?: number;
}

/** GET /endpoints takes a `Selection`, a `limit`, and `by`: `network` (the default) or `country`. */
export interface EndpointsAnswer extends Scope {
  /** Those with the most probes first. */
  places: {
    place: string;
    /** By mean time to the last byte. Null until two endpoints have been timed there. */
    fastest: string | null;
    /** Fastest first. */
    endpoints: Row<"probes">[];
  }[];
  /** True if `limit` left some places out. */
  more: boolean;
}

/** GET /usage: what analytics has spent of its daily budget since 00:00 UTC. */
export interface UsageAnswer {
  /** False under `merlon serve` and `npm start`, where there is no quota and nothing is sampled. */
  budgeted: boolean;
  requests: { used: number; budget: number };
  rowWrites: { used: number; budget: number };
  /** The share now kept, from 0 to 1, of lone requests, of firewall events and of views. */
  sampling: { requests: number; events: number; views: number };
  /** The size of the store. */
  bytes: number;
}
