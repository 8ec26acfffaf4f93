import type { Answer, Row } from "../../../worker/analytics/wire.ts";
import { ChartPanel } from "../../charts/chart-panel.tsx";
import { type ChartData, sum, sumByStep, timeAxis } from "../../charts/series.ts";
import { type Column, labelColumn, minor, numberColumn, valueColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { useQuery } from "../../state/load.ts";
import { count } from "../../text/format.ts";

type Counted = Row<"components">;

const OUTCOMES = [
  { outcome: "delivered", name: "Delivered", colour: "teal" },
  { outcome: "failed", name: "Failed", colour: "pink" },
  { outcome: "denied", name: "Denied", colour: "amber" },
  { outcome: "withheld", name: "Withheld", colour: "stone" },
] as const;

const NONE = (
  <>
    No events in this time range. To run third-party tools at the edge, list them with{" "}
    <code>hostComponents</code> from <code>merlon/components</code> in your hooks.
  </>
);

const withOutcome = (rows: Counted[], outcome: string) =>
  rows.filter(({ labels }) => labels.outcome === outcome);
const total = (rows: Counted[]) => sum(rows.map((row) => row.count));

type Totals = [component: string, rows: Counted[]];

const TOTAL_COLUMNS: Column<Totals>[] = [
  valueColumn("component", ([component]) => component),
  numberColumn("Events", count, ([, rows]) => total(rows)),
  ...OUTCOMES.map(({ outcome, name }) => {
    const column = numberColumn<Totals>(name, count, ([, rows]) => total(withOutcome(rows, outcome)));
    return outcome === "failed" ? column : minor(column);
  }),
];

const COUNT = numberColumn<Counted>("Events", count, (row) => row.count);
const CAUSE_COLUMNS = [
  labelColumn("component", "short"),
  minor(labelColumn("outcome", "short")),
  labelColumn("cause", "long"),
  COUNT,
];
const EVENT_COLUMNS = [labelColumn("event"), labelColumn("component"), COUNT];

/** A rejected event reached no component. */
const reached = (rows: Counted[]) => rows.filter(({ labels }) => labels.component);

function chartOf(answer: Answer<"components">): ChartData {
  const axis = timeAxis(answer);
  const series = OUTCOMES.map(({ outcome, name, colour }) => ({
    name,
    colour,
    values: sumByStep(axis.steps, withOutcome(answer.rows, outcome), (row) => row.count),
    filter: { of: "outcome" as const, value: outcome },
  }));
  return { ...axis, shape: "bars", format: count, series };
}

export function ComponentsPage() {
  const totals = useQuery("components", { group: "component,outcome", limit: 1000 });
  const timeline = useQuery("components", { group: "outcome", interval: "auto", limit: 1000 });
  const causes = useQuery("components", { group: "component,outcome,cause", limit: 200 });
  const events = useQuery("components", { group: "event,component", limit: 200 });
  return (
    <>
      <TablePanel
        title="Components"
        hint="Denied: it lacked a permission, or called what is not supported. Withheld: no consent, or Global Privacy Control"
        load={totals}
        rows={
          totals.data && [...Map.groupBy(reached(totals.data.rows), ({ labels }) => labels.component ?? "")]
        }
        columns={TOTAL_COLUMNS}
        empty={NONE}
      />
      <ChartPanel
        title="Component events over time"
        hint="An event counts once for each component"
        load={timeline}
        chart={timeline.data && chartOf(timeline.data)}
        empty="No events in this time range."
      />
      <TablePanel
        title="Failures and refusals"
        hint="The log has every cause; an event counts under one"
        width={7}
        load={causes}
        rows={causes.data?.rows.filter(({ labels }) => labels.outcome !== "delivered")}
        columns={CAUSE_COLUMNS}
        empty="None in this time range."
      />
      <TablePanel
        title="Events by name"
        width={5}
        load={events}
        rows={events.data && reached(events.data.rows)}
        columns={EVENT_COLUMNS}
        empty="No events in this time range."
      />
    </>
  );
}
