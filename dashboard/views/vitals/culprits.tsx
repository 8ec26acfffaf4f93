import type { Row } from "../../../worker/analytics/wire.ts";
import { type Column, exportOnly, labelColumn, minor, numberColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Value } from "../../components/text.tsx";
import { useQuery } from "../../state/load.ts";
import { count, orDash } from "../../text/format.ts";
import { formatOf, NoViews } from "./metrics.tsx";
import { pagesOf } from "./pages.tsx";

type Culprit = Row<"culprits">;

const COLUMNS: Column<Culprit>[] = [
  {
    ...labelColumn("element", "long"),
    show: ({ labels: { element, resource } }) => (
      <>
        <Value of="element" value={element} />
        {resource && (
          <span class="second">
            <Value of="resource" value={resource} />
          </span>
        )}
      </>
    ),
  },
  exportOnly(labelColumn("resource")),
  labelColumn("metric", "short"),
  {
    title: "p75",
    kind: "number",
    value: ({ measures }) => measures.value.p75,
    show: ({ labels, measures }) => orDash(formatOf(labels.metric), measures.value.p75),
  },
  minor(numberColumn("Views", count, (row) => row.count)),
];

export function Culprits() {
  const load = useQuery("culprits", { group: "metric,element,resource" });
  return (
    <TablePanel
      title="Elements to blame"
      hint="Behind each LCP, INP or CLS that was not good"
      load={load}
      rows={load.data?.rows}
      columns={COLUMNS}
      detail={pagesOf("culprits")}
      empty={
        <NoViews>
          Nothing to blame in this time range. Elements are reported while <code>attribution</code> under{" "}
          <code>[beacon]</code> is on.
        </NoViews>
      }
    />
  );
}
