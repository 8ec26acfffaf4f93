import type { Distribution, Measure } from "../../../worker/analytics/wire.ts";
import { type Column, exportOnly, numberColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { useQuery } from "../../state/load.ts";
import { count, duration } from "../../text/format.ts";
import { NoViews } from "./metrics.tsx";

const STAGES: Record<Measure<"timings">, string> = {
  dns: "DNS",
  connect: "Connect",
  tls: "TLS",
  wait: "Wait for the server",
  download: "Download the page",
  lcp_load_delay: "LCP: load delay",
  lcp_load: "LCP: load",
  lcp_render_delay: "LCP: render delay",
  inp_input_delay: "INP: input delay",
  inp_processing: "INP: processing",
  inp_presentation: "INP: presentation",
};

type Stage = Distribution & { name: string };

const COLUMNS: Column<Stage>[] = [
  { title: "Stage", kind: "text", value: ({ name }) => name },
  exportOnly(numberColumn("p50", duration, ({ p50 }) => p50)),
  numberColumn("p75", duration, ({ p75 }) => p75),
  numberColumn("p95", duration, ({ p95 }) => p95),
  numberColumn("Samples", count, ({ samples }) => samples),
];

export function Timings() {
  const load = useQuery("timings");
  const measures = load.data?.total.measures;
  const rows =
    measures &&
    Object.entries(STAGES)
      .map(([key, name]) => ({ name, ...measures[key as Measure<"timings">] }))
      .filter(({ samples }) => samples > 0);
  return (
    <TablePanel
      title="Timing breakdown"
      hint="Where a view's time went"
      width={5}
      {...{ load, rows }}
      columns={COLUMNS}
      weight={({ p75 }) => p75 ?? 0}
      firstRows={Object.keys(STAGES).length}
      empty={<NoViews />}
    />
  );
}
