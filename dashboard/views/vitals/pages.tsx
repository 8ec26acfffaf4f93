import type { Row } from "../../../worker/analytics/wire.ts";
import { type Column, numberColumn, PAGE_COLUMNS } from "../../components/columns.tsx";
import { Failure, Loading, scopeNote } from "../../components/panel.tsx";
import { Table } from "../../components/table.tsx";
import { useQuery } from "../../state/load.ts";
import type { Filters } from "../../state/selection.ts";
import { count } from "../../text/format.ts";

type Dataset = "culprits" | "errors";

const COLUMNS: Column<Row<Dataset>>[] = [...PAGE_COLUMNS, numberColumn("Views", count, (row) => row.count)];

/** A row's detail: the pages on which that element was to blame, or that error was thrown. */
export const pagesOf = (dataset: Dataset) => ({
  label: "Pages",
  show: ({ labels }: { labels: Filters }) => <Pages dataset={dataset} labels={labels} />,
});

function Pages({ dataset, labels }: { dataset: Dataset; labels: Filters }) {
  const { data, error } = useQuery(dataset, { ...labels, group: "path,host" });
  if (!data) return error ? <Failure cause={error} /> : <Loading />;
  return (
    <>
      <Table label="Pages" columns={COLUMNS} rows={data.rows} />
      <p class="scope">{scopeNote(data)}</p>
    </>
  );
}
