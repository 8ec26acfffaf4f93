import type { Row } from "../../../worker/analytics/wire.ts";
import { type Column, labelColumn, numberColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Value } from "../../components/text.tsx";
import { useQuery } from "../../state/load.ts";
import { count } from "../../text/format.ts";
import { NoViews } from "./metrics.tsx";

const REMEDIES = new Map([
  ["site", "If it is yours, add it to sites"],
  ["bot", "Bots are never counted"],
  ["size", "Too large for a real report"],
  ["rate", "Over reports_per_minute"],
  ["invalid", "Not a report from the beacon"],
]);

const COLUMNS: Column<Row<"rejections">>[] = [
  labelColumn("site", "long"),
  {
    ...labelColumn("rejection", "long"),
    title: "Reason",
    show: ({ labels: { rejection = "" } }) => (
      <>
        <Value of="rejection" value={rejection} />
        <span class="second">{REMEDIES.get(rejection)}</span>
      </>
    ),
  },
  numberColumn("Reports", count, (row) => row.count),
];

export function Rejections() {
  const load = useQuery("rejections", { group: "rejection,site" });
  return (
    <TablePanel
      title="Rejected reports"
      hint="Look here when nothing arrives"
      width={5}
      load={load}
      rows={load.data?.rows}
      columns={COLUMNS}
      empty={
        <NoViews>
          None in this time range. If views are missing, check that the page has the script, and that its CSP
          allows it.
        </NoViews>
      }
    />
  );
}
