import { THRESHOLDS } from "../../../worker/analytics/datasets.ts";
import type { Answer, Finding, Vital } from "../../../worker/analytics/wire.ts";
import { ChartPanel } from "../../charts/chart-panel.tsx";
import { type ChartData, type Mark, timeAxis } from "../../charts/series.ts";
import { useQuery } from "../../state/load.ts";
import { useCoveredRange, useRange } from "../../state/selection.ts";
import { changeOf, kindOf, useFindings } from "./findings.ts";
import { formatOf, METRIC_NAMES, NoViews } from "./metrics.tsx";

export function Trend({ metric }: { metric: Vital }) {
  const { from } = useCoveredRange();
  // Changes are found by the hour, which seven daily points would blur.
  const load = useQuery("vitals", useRange() === "7d" ? { from, interval: "hour" } : { interval: "auto" });
  const { data, error } = useFindings();
  const findings = data?.findings.filter((finding) => finding.metric === metric) ?? [];
  return (
    <ChartPanel
      title={METRIC_NAMES[metric]}
      hint={
        error ? `Change points could not be loaded. ${error}` : "p75 over time, with any change points marked"
      }
      load={load}
      chart={load.data && chartOf(load.data, metric, findings)}
      empty={<NoViews />}
    />
  );
}

function chartOf(answer: Answer<"vitals">, metric: Vital, findings: Finding[]): ChartData {
  const axis = timeAxis(answer);
  const format = formatOf(metric);
  const [good, poor] = THRESHOLDS[metric];
  const byTime = new Map(answer.rows.map(({ time, measures }) => [time, measures[metric].p75]));
  return {
    ...axis,
    shape: "line",
    format,
    series: [
      { name: `${metric} p75`, colour: "teal", values: axis.steps.map((step) => byTime.get(step) ?? null) },
    ],
    limits: [
      { at: good, label: `Good up to ${format(good)}`, colour: "green" },
      { at: poor, label: `Poor above ${format(poor)}`, colour: "red" },
    ],
    marks: findings
      .filter(({ time }) => time >= answer.from && time < answer.to)
      .map((finding) => markOf(finding, axis.stepSize)),
  };
}

function markOf(finding: Finding, stepSize: number): Mark {
  const { name, colour } = kindOf(finding);
  const release = finding.release ? `, with release ${finding.release}` : "";
  return {
    at: finding.time - (finding.time % stepSize),
    colour,
    label: `${name}: ${changeOf(finding)}${release}`,
  };
}
