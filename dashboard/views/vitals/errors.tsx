import type { Row } from "../../../worker/analytics/wire.ts";
import { type Column, labelColumn, minor, numberColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { useQuery } from "../../state/load.ts";
import { count } from "../../text/format.ts";

const COLUMNS: Column<Row<"errors">>[] = [
  labelColumn("message", "long"),
  minor(labelColumn("location", "long")),
  numberColumn("Views", count, (row) => row.count),
];

export function Errors() {
  const load = useQuery("errors", { group: "message,location" });
  return (
    <TablePanel
      title="JavaScript errors"
      load={load}
      rows={load.data?.rows}
      columns={COLUMNS}
      empty="No page reported an error in this time range. Pick a longer one to look further back."
    />
  );
}
