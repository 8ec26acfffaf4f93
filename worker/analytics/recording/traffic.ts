// What one request adds to the store.

import { declaredLength } from "../../http/length.ts";
import type { Exchange } from "../../pipeline/exchange.ts";
import type { FirewallEvent, Report, ScoreFinding } from "../../pipeline/report.ts";
import type { Point } from "../points.ts";
import { floorTo, MINUTE } from "../time.ts";
import { withoutCredential } from "../views/anonymise.ts";
import type { Dataset, StoredEvent } from "../wire.ts";
import { eventLabels } from "./event-labels.ts";
import { clip, countryOf, MAX_PATH_LENGTH, networkOf } from "./labels.ts";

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

export function recordTraffic(sink: Sink, exchange: Exchange, response: Response): void {
  const { host, now, score, path: wholePath } = exchange.facts;
  const { cache, origin, matched, events } = exchange.report;
  const { status } = response;
  const path = withoutCredential(clip(wholePath, MAX_PATH_LENGTH));
  const size = sizeOf(exchange, response);
  const labels = [
    host,
    path,
    String(status),
    mediaTypeOf(response),
    cache?.outcome ?? "",
    cache?.reason ?? "",
    cache?.tier ?? (origin ? "origin" : ""),
    events?.at(-1)?.rule ?? "",
  ];
  sink.addPoint("requests", observation(now, labels, [size ?? 0, size === undefined ? 1 : 0]));
  if (size === undefined && (cache?.outcome === "miss" || cache?.outcome === "expired")) {
    addSizeLater(sink, exchange.report, observation(now, labels));
  }

  for (const event of events ?? []) {
    const stored = storedEvent(event, exchange, path, status);
    sink.addEvent(stored);
    sink.addPoint("firewall", observation(now, eventLabels(stored)));
  }
  if (origin) {
    const result = origin.failure ?? (status >= 500 ? "5xx" : "ok");
    // Whole milliseconds let alike requests share a point.
    sink.addPoint(
      "origins",
      observation(now, [host, path, origin.pool, origin.backend, result], [], [Math.round(origin.ms)]),
    );
  }
  if (score) sink.addPoint("scores", observation(now, [host, String(score.score)]));
  for (const { id, phase, action } of matched ?? [])
    sink.addPoint("rules", observation(now, [host, id, phase, action], [size ?? 0]));
}

/** The cache learns the length of a body that it stores once all of it has come. */
function addSizeLater(sink: Sink, report: Report, point: Point): void {
  sink.beforeFlush(() => {
    if (report.bytes !== undefined)
      sink.addPoint("requests", { ...point, count: 0, samples: 0, sums: [report.bytes, -1] });
  });
}

/** Undefined for a body that streams with no stated length: counting its bytes would mean copying each one. */
function sizeOf({ facts, report }: Exchange, { status, headers }: Response): number | undefined {
  if (facts.method === "HEAD" || status === 101 || status === 204 || status === 304) return 0;
  return report.bytes ?? declaredLength(headers);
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
