import type { Answer } from "../../../worker/analytics/wire.ts";
import { ChartPanel } from "../../charts/chart-panel.tsx";
import { type ChartData, type Series, sumByStep, timeAxis } from "../../charts/series.ts";
import { NoTraffic } from "../../components/next-step.tsx";
import { useQuery } from "../../state/load.ts";
import { count } from "../../text/format.ts";

const COLOURS = ["teal", "amber", "blue", "pink", "violet"] as const;

export function Timeline() {
  const load = useQuery("firewall", { group: "rule", interval: "auto", limit: 1000 });
  return (
    <ChartPanel
      title="Events over time"
      hint="Stacked by rule"
      width={7}
      load={load}
      chart={load.data && chartOf(load.data)}
      empty={<NoTraffic what="firewall events" from="firewall" />}
    />
  );
}

function chartOf(answer: Answer<"firewall">): ChartData {
  const axis = timeAxis(answer);
  const rules = [...new Set(answer.rows.map(({ labels }) => labels.rule ?? ""))];
  const eventsOf = (wanted: string[]) =>
    sumByStep(
      axis.steps,
      answer.rows.filter(({ labels }) => wanted.includes(labels.rule ?? "")),
      (row) => row.count,
    );
  const series = COLOURS.flatMap((colour, index): Series[] => {
    const rule = rules[index];
    return rule === undefined
      ? []
      : [{ name: rule, colour, values: eventsOf([rule]), filter: { of: "rule", value: rule } }];
  });
  const others = rules.slice(COLOURS.length);
  if (others.length > 0) series.push({ name: "Other rules", colour: "stone", values: eventsOf(others) });
  return { ...axis, shape: "bars", format: count, series };
}
