import type { Exchange } from "../pipeline/exchange.ts";
import type { Env } from "../runtime.ts";
import { degraded } from "../util/log.ts";
import { isFailedLogin } from "./alerts/trouble.ts";
import type { View } from "./batch.ts";
import { sighting } from "./clients/summary.ts";
import { mirror } from "./recording/analytics-engine.ts";
import type { RecordingConfig } from "./recording/courier.ts";
import { clip, countryOf, networkOf, storedPath } from "./recording/labels.ts";
import { Outbox } from "./recording/outbox.ts";
import { observation, recordTraffic, type Sink } from "./recording/traffic.ts";
import type { NetworkRecorder } from "./records.ts";
import { pointsOfView, VIEW_DATASETS } from "./views/view-points.ts";

/** Each `record` method returns at once and never throws. */
export interface Analytics extends NetworkRecorder {
  recordRequest(exchange: Exchange, response: Response): void;
  recordView(exchange: Exchange, view: View): void;
  recordRejection(exchange: Exchange, rejection: string, site: string): void;
  recordComponent(
    exchange: Exchange,
    labels: [component: string, event: string, outcome: string, cause: string],
  ): void;
  /** Resolves once everything that this isolate has recorded is stored. */
  flush(env: Env): Promise<void>;
}

const engineOf = (env: Env) => env.ANALYTICS_ENGINE as AnalyticsEngineDataset | undefined;

export function createAnalytics(config: RecordingConfig): Analytics {
  const outbox = new Outbox(config);
  const keepsAddresses = config.clients?.enabled ?? false;

  function sinkFor(engine: AnalyticsEngineDataset | undefined): Sink {
    const { buffer } = outbox;
    if (!engine) return buffer;
    return {
      addEvent: (event) => buffer.addEvent(event),
      beforeFlush: (amend) => buffer.beforeFlush(amend),
      addPoint(dataset, point) {
        mirror(engine, dataset, point);
        buffer.addPoint(dataset, point);
      },
    };
  }

  function record(exchange: Exchange, write: (sink: Sink) => void): void {
    const { env } = exchange;
    if (!config.analytics.enabled || !(env.ANALYTICS || env.ANALYTICS_ENGINE)) return;
    try {
      write(sinkFor(engineOf(env)));
      outbox.schedule(exchange);
    } catch (error) {
      degraded("analytics", error);
    }
  }

  return {
    recordRequest: (exchange, response) =>
      record(exchange, (sink) => {
        recordTraffic(sink, exchange, response, keepsAddresses);
        if (config.alerts && isFailedLogin(config.alerts, exchange, response.status)) {
          const { now, host, path } = exchange.facts;
          sink.addPoint("failed_logins", observation(now, [host, storedPath(path)]));
        }
        // Not through the sink, since Analytics Engine would keep the address for months.
        if (keepsAddresses) outbox.buffer.addPoint("clients", sighting(exchange, response.status));
      }),

    recordView: (exchange, view) =>
      record(exchange, () => {
        outbox.buffer.addView(view);
        const engine = engineOf(exchange.env);
        if (!engine) return;
        for (const dataset of VIEW_DATASETS) {
          for (const point of pointsOfView(view, dataset))
            mirror(engine, dataset, point, [view.id, String(view.sequence)]);
        }
      }),

    recordRejection: (exchange, rejection, site) =>
      record(exchange, (sink) =>
        sink.addPoint("rejections", observation(exchange.facts.now, [rejection, clip(site, 128)])),
      ),

    recordComponent: (exchange, labels) =>
      record(exchange, (sink) =>
        sink.addPoint(
          "components",
          observation(
            exchange.facts.now,
            labels.map((label) => clip(label, 128)),
          ),
        ),
      ),

    recordSpeedTest: (exchange, { download, upload, latency, jitter, downloadLatency, uploadLatency }) =>
      record(exchange, (sink) => {
        const { facts } = exchange;
        const values = [download, upload, latency, jitter, downloadLatency, uploadLatency].map(
          (value) => value ?? null,
        );
        sink.addPoint("speedtests", observation(facts.now, [countryOf(facts), networkOf(facts)], [], values));
      }),

    recordProbe: (exchange, { endpoint, reused, connect, ttfb, ttlb, weight }) =>
      record(exchange, (sink) => {
        const { facts } = exchange;
        const labels = [endpoint, countryOf(facts), networkOf(facts), reused ? "reused" : "new"];
        sink.addPoint("probes", {
          ...observation(facts.now, labels, [], [connect ?? null, ttfb, ttlb]),
          count: weight,
        });
      }),

    flush: (env) => outbox.flush(env),
  };
}
