// What one request adds to the store.

import { declaredLength } from "../../http/length.ts";
import type { Exchange } from "../../pipeline/exchange.ts";
import type { FirewallEvent, OriginReport, Report, ScoreFinding } from "../../pipeline/report.ts";
import type { Point } from "../points.ts";
import { floorTo, MINUTE } from "../time.ts";
import type { Dataset, StoredEvent } from "../wire.ts";
import { eventLabels } from "./event-labels.ts";
import { clip, countryOf, networkOf, storedPath } from "./labels.ts";

export interface Sink {
  addPoint(dataset: Dataset, point: Point): void;
  addEvent(event: StoredEvent): void;
  /** Runs `amend` just before what was added is sent. */
  beforeFlush(amend: () => void): void;
}

export function observation(
  now: number,
  labels: string[],
  sums: number[] = [],
  values: Point["values"] = [],
): Point {
  return { time: floorTo(now, MINUTE), labels, count: 1, samples: 1, sums, values };
}

export function recordTraffic(
  sink: Sink,
  exchange: Exchange,
  response: Response,
  keepsAddress = false,
): void {
  const { host, now, score, path: wholePath } = exchange.facts;
  const { cache, origin, events } = exchange.report;
  const { status } = response;
  const path = storedPath(wholePath);
  const labels = [
    host,
    path,
    String(status),
    mediaTypeOf(response),
    cache?.outcome ?? "",
    cache?.reason ?? "",
    tierOf(exchange.report),
    events?.at(-1)?.rule ?? "",
  ];
  const sums = sumsOf(exchange, response);
  addSized(sink, exchange, labels, sums, 1);
  if (exchange.report.counting) sink.beforeFlush(() => correctSums(sink, exchange, labels, sums));

  for (const event of events ?? []) {
    const stored = storedEvent(event, exchange, path, status);
    if (keepsAddress && exchange.facts.clientIp) stored.address = exchange.facts.clientIp;
    sink.addEvent(stored);
    sink.addPoint("firewall", observation(now, eventLabels(stored)));
  }
  if (origin) addTries(sink, now, [host, path], origin, origin.status ?? status);
  if (score) sink.addPoint("scores", observation(now, [host, String(score.score)]));
}

function tierOf({ cache, origin }: Report): string {
  const tier = cache?.tier ?? (origin ? "origin" : "");
  return tier === "origin" && origin?.failure ? "failed" : tier;
}

/** As the `requests` dataset lists them. */
type Sums = [bytes: number, unsized: number, spared: number, sparedKnown: number];

const toSums = (sent: number | undefined, spared: number | undefined): Sums => [
  sent ?? 0,
  sent === undefined ? 1 : 0,
  spared ?? 0,
  spared === undefined ? 0 : 1,
];

/** A body that streams past with no stated length is unsized: counting its bytes would mean copying each one. */
function sumsOf({ facts, report }: Exchange, { status, headers }: Response): Sums {
  const isEmpty = facts.method === "HEAD" || status === 101 || status === 204 || status === 304;
  return toSums(isEmpty ? 0 : (report.bytes ?? declaredLength(headers)), report.spared);
}

/** Adds what was learnt of a body while it streamed. */
function correctSums(sink: Sink, exchange: Exchange, labels: string[], before: Sums): void {
  const { bytes, spared } = exchange.report;
  const [sent, unsized] = before;
  const change = toSums(unsized ? bytes : sent, spared).map((sum, index) => sum - (before[index] ?? 0));
  if (change.some(Boolean)) addSized(sink, exchange, labels, change, 0);
}

/** The datasets that have bytes. With a `count` of 0 it adds to the sums of a request that is already counted. */
function addSized(
  sink: Sink,
  { facts, report }: Exchange,
  labels: string[],
  sums: number[],
  count: number,
): void {
  const time = floorTo(facts.now, MINUTE);
  // The buffer adds later points into these lists, so each gets its own.
  sink.addPoint("requests", { time, labels, count, samples: count, sums: sums.slice(), values: [] });
  for (const { id, phase, action } of report.matched ?? []) {
    const ofRule = [facts.host, id, phase, action];
    sink.addPoint("rules", {
      time,
      labels: ofRule,
      count,
      samples: count,
      sums: sums.slice(0, 2),
      values: [],
    });
  }
}

function addTries(sink: Sink, now: number, page: string[], origin: OriginReport, status: number): void {
  // Whole milliseconds let alike requests share a point.
  const add = (backend: string, result: string, ms: number) =>
    sink.addPoint("origins", observation(now, [...page, origin.pool, backend, result], [], [Math.round(ms)]));
  let lastMs = origin.ms;
  for (const { backend, failure, ms } of origin.failedOver ?? []) {
    add(backend, failure, ms);
    lastMs -= ms;
  }
  add(origin.backend, origin.failure ?? (status >= 500 ? "5xx" : "ok"), Math.max(0, lastMs));
}

function mediaTypeOf({ headers }: Response): string {
  const type = headers.get("content-type") ?? "";
  const end = type.indexOf(";");
  return clip(end < 0 ? type : type.slice(0, end).trimEnd(), 96).toLowerCase();
}

/** The scorer has withheld the excerpt of a cookie, a credential or a password, but not of a path that gives one. */
function storedFinding({ excerpt, ...finding }: ScoreFinding, path: string): ScoreFinding {
  const isSecret = finding.field === "path" && path.endsWith("…");
  return { ...finding, field: clip(finding.field, 256), ...(excerpt && !isSecret && { excerpt }) };
}

function storedEvent(
  { finding, ...event }: FirewallEvent,
  { facts, report }: Exchange,
  path: string,
  status: number,
): StoredEvent {
  return {
    ...event,
    reason: clip(event.reason, 256),
    ...(finding && { finding: storedFinding(finding, path) }),
    time: facts.now,
    requestId: report.requestId ?? "",
    method: clip(facts.method, 16),
    host: facts.host,
    path,
    country: countryOf(facts),
    network: networkOf(facts),
    userAgent: clip(facts.headers.get("user-agent") ?? "", 200),
    status,
    ...(facts.score && { score: facts.score.score }),
  };
}
