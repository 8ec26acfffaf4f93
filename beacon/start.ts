import type { MetricType, ReportOpts } from "web-vitals";
import type { BeaconSettings, ViewReport } from "../worker/analytics/views/wire.ts";
import { onFID } from "./fid.ts";
import { describeNavigation, tenths } from "./navigation.ts";
import { quietly } from "./quietly.ts";
import { begin, script, sendAll, viewAt, viewFrom } from "./views.ts";

declare const SETTINGS: BeaconSettings;

type Watcher<Metric> = (onReport: (metric: Metric) => void, options: ReportOpts) => void;

export interface Extras<Metric> {
  setUp(): void;
  explain(metric: Metric, report: ViewReport): void;
}

/** Starts measuring, unless another copy of this script is already reporting to the same collector. */
export function start<Metric extends MetricType>(watchers: Watcher<Metric>[], extras?: Extras<Metric>): void {
  const mark = Symbol.for(new URL("rum", script.src).href);
  if (mark in window) return;
  Object.assign(window, { [mark]: true });

  function onMetric(metric: Metric): void {
    const { name, value, navigationStartTime = 0 } = metric;
    const view = viewFrom(navigationStartTime, metric.navigationURL);
    const { report } = view;
    if (!report.navigation) begin(view, metric.navigationType);
    // A soft navigation or a restore fetches no document, so its TTFB of 0 is no measurement.
    if (navigationStartTime === 0) describeNavigation(report);
    else if (name === "TTFB") return;
    report.metrics[name] = name === "CLS" ? Math.round(value * 1e5) / 1e5 : tenths(value);
    extras?.explain(metric, report);
  }

  viewFrom(0, performance.getEntriesByType("navigation")[0]?.name);
  extras?.setUp();
  const options = { reportAllChanges: true, reportSoftNavs: SETTINGS.softNavigations };
  for (const watch of watchers) quietly(watch)(quietly(onMetric), { ...options });
  quietly(onFID)((delay, time) => {
    const view = viewAt(time);
    if (view) view.report.metrics.FID = tenths(delay);
  });
  // After web-vitals' own listeners, which settle CLS and INP. A report on `pagehide` would lack them.
  addEventListener("visibilitychange", () => document.hidden && sendAll());
  if (Math.random() < SETTINGS.compareRate) loadNetworkComparison();
}

function loadNetworkComparison(): void {
  const tag = document.createElement("script");
  tag.nonce = script.nonce;
  tag.src = new URL("networks.js", script.src).href;
  document.head.append(tag);
}
