import type { Row } from "../../../worker/analytics/wire.ts";
import { type Column, labelColumn, minor, numberColumn } from "../../components/columns.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { useQuery } from "../../state/load.ts";
import { count } from "../../text/format.ts";
import { NoViews } from "./metrics.tsx";
import { pagesOf } from "./pages.tsx";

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
      detail={pagesOf("errors")}
      empty={
        <NoViews>
          No page reported an error in this time range. Errors are reported while <code>attribution</code>{" "}
          under <code>[beacon]</code> is on.
        </NoViews>
      }
    />
  );
}
