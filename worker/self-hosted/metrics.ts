// Counters and histograms, in Prometheus's text format.
import { newRoutes, type Routes } from "../endpoints/routes.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { degradedParts } from "../util/log.ts";
import type { Counts, SupervisorFigures } from "./wire.ts";

const METRICS = {
  requests_total: ["counter", "Requests answered."],
  request_duration_seconds: ["histogram", "Time from a request's arrival to the head of its response."],
  firewall_events_total: ["counter", "Matches of firewall rules, rate limits and the attack score."],
  origin_duration_seconds: ["histogram", "Time to the head of an origin's response, retries included."],
  origin_failures_total: ["counter", "Requests that no origin answered."],
  degraded_total: ["counter", "Failures of a part that requests went on without, since the last reload."],
  reloads_total: ["counter", "Reloads of the config."],
  last_reload_successful: ["gauge", "0 if the last reload failed, and the files are not what is running."],
  restarts_total: ["counter", "Times that a workerd process ended by itself."],
  log_lines_dropped_total: ["counter", "Lines that could not be written in time."],
  disk_cache_bytes: ["gauge", "What the disk cache takes up."],
  certificate_expiry_timestamp_seconds: ["gauge", "When the TLS certificate in use expires."],
} as const;
type Name = keyof typeof METRICS;

const BOUNDS = [0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30];
/** For each metric. Further label values are counted together. */
export const MAX_SERIES = 1000;
const OVERFLOW = 'overflow="true"';

/** For a value that comes from the config. Merlon's own hold nothing to escape. */
const quoted = (value: string) => `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;

export class Metrics {
  supervisor: SupervisorFigures | undefined;
  readonly #series = new Map<string, Map<string, number[]>>();

  observe({ status }: Response, exchange?: Exchange): void {
    const { cache, events = [], origin } = exchange?.report ?? {};
    const outcome = `cache="${cache?.outcome ?? "none"}"`;
    this.#count("requests_total", `status="${status}",${outcome}`);
    if (exchange) this.#time("request_duration_seconds", outcome, Date.now() - exchange.facts.now);
    for (const { source, action, enforced, rule } of events) {
      const labels = `source="${source}",action="${action}",enforced="${enforced}",rule=${quoted(rule)}`;
      this.#count("firewall_events_total", labels);
    }
    if (!origin) return;
    const pool = `pool=${quoted(origin.pool)}`;
    if (origin.failure) this.#count("origin_failures_total", `${pool},failure="${origin.failure}"`);
    else this.#time("origin_duration_seconds", pool, origin.ms);
  }

  /** All that has been counted, for another process to go on from. */
  take(): Counts {
    const counts = [...this.#series].map(([name, series]) => [name, Object.fromEntries(series)]);
    this.#series.clear();
    return Object.fromEntries(counts);
  }

  add(counts: Counts): void {
    for (const [name, series] of Object.entries(counts)) {
      for (const [labels, values] of Object.entries(series)) {
        const own = this.#valuesOf(name, labels);
        for (const [index, value] of values.entries()) increase(own, index, value ?? 0);
      }
    }
  }

  routes(): Routes {
    const headers = { "content-type": "text/plain; version=0.0.4; charset=utf-8" };
    return newRoutes().get("/metrics", (c) => c.body(this.text(), 200, headers));
  }

  text(): string {
    const read = this.#readings();
    const lines = Object.entries(METRICS).flatMap(([key, [type, help]]) => {
      const name = `merlon_${key}`;
      const series = read[key as Name] ?? [...(this.#series.get(key) ?? [])];
      const samples = series.flatMap(([labels, values]) =>
        type === "histogram"
          ? histogram(name, labels, values)
          : `${name}${labels && `{${labels}}`} ${values[0]}`,
      );
      return samples.length > 0 ? [`# HELP ${name} ${help}`, `# TYPE ${name} ${type}`, ...samples] : [];
    });
    return lines.map((line) => `${line}\n`).join("");
  }

  /** The figures that are kept elsewhere. */
  #readings(): Partial<Record<Name, [string, number[]][]>> {
    type Series = [string, number[]][];
    const one = (value: number | undefined): Series => (value === undefined ? [] : [["", [value]]]);
    const by = (label: string, values: Record<string, number | undefined> = {}): Series =>
      Object.entries(values).flatMap(([key, value]) =>
        value === undefined ? [] : [[`${label}="${key}"`, [value]] as Series[number]],
      );
    const { supervisor } = this;
    return {
      degraded_total: [...degradedParts()].map(([part, { count }]) => [`part="${part}"`, [count]]),
      reloads_total: by("result", supervisor?.reloads),
      last_reload_successful: one(supervisor && Number(supervisor.lastReloadOk)),
      restarts_total: by("process", supervisor?.restarts),
      log_lines_dropped_total: by("log", supervisor?.droppedLines),
      disk_cache_bytes: one(supervisor?.cacheBytes),
      certificate_expiry_timestamp_seconds: one(supervisor?.certificateExpiry),
    };
  }

  #count(name: Name, labels: string): void {
    increase(this.#valuesOf(name, labels), 0, 1);
  }

  /** A histogram holds its sum, and then one count for each bound and one for what is beyond them. */
  #time(name: Name, labels: string, ms: number): void {
    const values = this.#valuesOf(name, labels);
    const seconds = Math.max(0, ms) / 1000;
    increase(values, 0, seconds);
    increase(values, BOUNDS.findLastIndex((bound) => bound < seconds) + 2, 1);
  }

  #valuesOf(name: string, labels: string): number[] {
    const series = this.#series.get(name) ?? new Map<string, number[]>();
    const known = series.get(labels);
    if (known) return known;
    const key = series.size < MAX_SERIES ? labels : OVERFLOW;
    const values = series.get(key) ?? [];
    this.#series.set(name, series.set(key, values));
    return values;
  }
}

function increase(values: number[], index: number, by: number): void {
  values[index] = (values[index] ?? 0) + by;
}

function histogram(name: string, labels: string, [sum, ...counts]: number[]): string[] {
  let total = 0;
  const buckets = [...BOUNDS, "+Inf"].map((bound, index) => {
    total += counts[index] ?? 0;
    return `${name}_bucket{${labels},le="${bound}"} ${total}`;
  });
  return [...buckets, `${name}_sum{${labels}} ${sum}`, `${name}_count{${labels}} ${total}`];
}
