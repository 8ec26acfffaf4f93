import type { Row, Vital } from "../../../worker/analytics/wire.ts";
import { Breakdown } from "../../components/breakdown.tsx";
import { type Column, exportOnly, minor, numberColumn } from "../../components/columns.tsx";
import { SplitBar } from "../../components/split-bar.tsx";
import { count, counted } from "../../text/format.ts";
import { formatOf, METRICS, NoViews, ratingOf, splitOf } from "./metrics.tsx";

type Segment = Row<"vitals">;

export function Segments({ metric }: { metric: Vital }) {
  const split: Column<Segment> = {
    title: `${metric} split`,
    kind: "short",
    show: ({ measures }) => <SplitBar parts={splitOf(measures[metric])} />,
  };
  return (
    <Breakdown
      title="Vitals"
      hint="p75 of each. Grey figures rest on fewer than 20 samples"
      dataset="vitals"
      dimensions={["path", "host", "browser", "system", "device", "country", "release"]}
      columns={[
        numberColumn("Views", count, (row: Segment) => row.count),
        ...METRICS.map((each) => (each === metric ? p75Column(each) : minor(p75Column(each)))),
        minor(split),
        ...METRICS.flatMap(countColumns),
      ]}
      empty={<NoViews />}
    />
  );
}

function p75Column(metric: Vital): Column<Segment> {
  const format = formatOf(metric);
  function show({ measures }: Segment) {
    const { p75, samples, thin } = measures[metric];
    if (p75 === null) return "–";
    const { name, tone } = ratingOf(metric, p75);
    return (
      <span class={thin ? "muted" : undefined} title={`${name}, from ${counted(samples, "sample")}`}>
        {format(p75)}
        <i class={`dot ${tone}`} role="img" aria-label={name} />
      </span>
    );
  }
  return { ...numberColumn(metric, format, ({ measures }: Segment) => measures[metric].p75), show };
}

function countColumns(metric: Vital): Column<Segment>[] {
  const names = { samples: "samples", good: "good", needsImprovement: "needs improvement", poor: "poor" };
  return (Object.keys(names) as (keyof typeof names)[]).map((key) =>
    exportOnly(
      numberColumn(`${metric} ${names[key]}`, count, ({ measures }: Segment) => measures[metric][key] ?? 0),
    ),
  );
}
