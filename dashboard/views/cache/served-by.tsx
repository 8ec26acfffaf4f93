import type { Answer } from "../../../worker/analytics/wire.ts";
import { ChartPanel } from "../../charts/chart-panel.tsx";
import { type ChartData, sum, sumByStep, timeAxis } from "../../charts/series.ts";
import { NoTraffic } from "../../components/next-step.tsx";
import type { PanelProps } from "../../components/panel.tsx";
import { useQuery } from "../../state/load.ts";
import { counted } from "../../text/format.ts";
import { valueName } from "../../text/names.ts";
import type { Unit } from "./traffic.ts";

const TIERS = [
  ["memory", "teal"],
  ["local", "mint"],
  ["upper", "blue"],
  ["origin", "amber"],
  ["failed", "red"],
  ["", "stone"],
] as const;

export const useTiers = () => useQuery("requests", { group: "tier", interval: "auto" });

export function ServedBy({ unit, ...panel }: PanelProps & { unit: Unit }) {
  const load = useTiers();
  const unsized = unit.name === "bytes" ? (load.data?.total.sums.unsized ?? 0) : 0;
  return (
    <ChartPanel
      {...panel}
      hint={
        unit.name === "bytes" &&
        `Bytes as sent to visitors${unsized > 0 ? `, without ${counted(unsized, "response")} of unknown length` : ""}`
      }
      load={load}
      chart={load.data && chartOf(load.data, unit)}
      empty={
        load.data?.total.count ? "No bytes were counted for these requests." : <NoTraffic what="requests" />
      }
    />
  );
}

function chartOf(answer: Answer<"requests">, { amount, format }: Unit): ChartData {
  const axis = timeAxis(answer);
  const series = TIERS.map(([tier, colour]) => ({
    name: valueName("tier", tier),
    colour,
    values: sumByStep(
      axis.steps,
      answer.rows.filter(({ labels }) => labels.tier === tier),
      (row) => amount(row) ?? 0,
    ),
    filter: { of: "tier", value: tier } as const,
  }));
  return { ...axis, shape: "bars", format, series: series.filter(({ values }) => sum(values) > 0) };
}
