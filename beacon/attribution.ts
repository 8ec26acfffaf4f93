import type { FCPMetric, MetricWithAttribution, TTFBMetric } from "web-vitals/attribution";
import type { Timing, ViewReport } from "../worker/analytics/views/wire.ts";
import { tenths } from "./navigation.ts";

export type ExplainedMetric =
  Exclude<MetricWithAttribution, { name: "FCP" | "TTFB" }> | FCPMetric | TTFBMetric;

export const withoutQuery = (url: string) => url.split(/[?#]/, 1).join().slice(0, 300);

/** Chromium names an event's target only if the event had a listener, and an interaction is known by its first event. */
export function exposeTargets(): void {
  for (const type of ["pointerdown", "keydown"])
    addEventListener(type, () => {}, { capture: true, passive: true });
}

/** Adds what caused a score, and where its time went. */
export function explain(metric: ExplainedMetric, report: ViewReport): void {
  function blame(
    element: string | undefined,
    url: string | undefined,
    parts: { [Name in Timing]?: number },
  ): void {
    report.culprits = {
      ...report.culprits,
      [metric.name]: { element: element?.slice(0, 200), resource: url && withoutQuery(url) },
    };
    for (const [name, ms] of Object.entries(parts))
      report.timings = { ...report.timings, [name]: tenths(ms) };
  }

  if (metric.entries.length === 0) return;
  if (metric.name === "LCP") {
    const { target, url, resourceLoadDelay, resourceLoadDuration, elementRenderDelay } = metric.attribution;
    blame(target, url, {
      lcp_load_delay: resourceLoadDelay,
      lcp_load: resourceLoadDuration,
      lcp_render_delay: elementRenderDelay,
    });
  } else if (metric.name === "INP") {
    const { interactionTarget, longestScript, inputDelay, processingDuration, presentationDelay } =
      metric.attribution;
    const parts = {
      inp_input_delay: inputDelay,
      inp_processing: processingDuration,
      inp_presentation: presentationDelay,
    };
    blame(interactionTarget, longestScript?.entry.sourceURL, parts);
  } else if (metric.name === "CLS") {
    blame(metric.attribution.largestShiftTarget, undefined, {});
  }
}
