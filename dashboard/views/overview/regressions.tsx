import { DAY } from "../../../worker/analytics/time.ts";
import type { Finding } from "../../../worker/analytics/wire.ts";
import { Badge } from "../../components/badge.tsx";
import { type Column, exportOnly, minor, timeColumn, valueColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { linkTo } from "../../state/place.ts";
import { date, dateAndClock } from "../../text/format.ts";
import { changeOf, kindOf, useFindings } from "../vitals/findings.ts";
import { NoViews } from "../vitals/metrics.tsx";

const chartAround = ({ metric, time }: Finding) =>
  linkTo({
    view: "vitals",
    vital: metric,
    range: undefined,
    from: `${time - DAY}`,
    to: `${time + DAY}`,
  });

const COLUMNS: Column<Finding>[] = [
  {
    title: "Vital",
    kind: "short",
    value: ({ metric }) => metric,
    show: (finding) => <a href={chartAround(finding)}>{finding.metric}</a>,
  },
  exportOnly({ title: "Kind", kind: "short", value: (finding) => kindOf(finding).name }),
  {
    title: "p75",
    kind: "long",
    show: (finding) => (
      <Badge tone={kindOf(finding).tone}>
        {kindOf(finding).name}: {changeOf(finding)}
      </Badge>
    ),
  },
  exportOnly({ title: "Before", kind: "number", value: ({ before }) => before }),
  exportOnly({ title: "After", kind: "number", value: ({ after }) => after }),
  valueColumn("release", ({ release }) => release ?? ""),
  minor(timeColumn("When", dateAndClock, ({ time }) => time)),
];

export function Regressions() {
  const load = useFindings();
  return (
    <TablePanel
      title="Regressions"
      controls={load.data && <span class="muted">since {date(load.data.from)}</span>}
      width={6}
      load={load}
      rows={load.data?.findings.toReversed()}
      columns={COLUMNS}
      firstRows={5}
      empty={
        <NoViews>
          None found. Detection needs 20 views an hour. Tag views with a release, and it names the one at
          fault.
        </NoViews>
      }
    />
  );
}
