import type { ComponentChildren } from "preact";
import type { Load } from "../state/load.ts";
import type { Column } from "./columns.tsx";
import { CsvButton } from "./csv-button.tsx";
import { Empty, Panel, type PanelProps } from "./panel.tsx";
import { Table, type TableOptions } from "./table.tsx";

interface Props<Row> extends PanelProps, TableOptions<Row> {
  load: Load<object>;
  /** Undefined until `load` has data. */
  rows: Row[] | undefined;
  columns: Column<NoInfer<Row>>[];
  /** What to do when there are no rows. */
  empty: ComponentChildren;
  /** False where the rows do not come from the analytics store. */
  recorded?: boolean;
  /** Goes under the table. */
  children?: ComponentChildren;
}

export function TablePanel<Row>(props: Props<Row>) {
  const { title, rows = [], columns, empty, recorded, children } = props;
  return (
    <Panel {...props} tools={rows.length > 0 && <CsvButton {...{ title, columns, rows }} />}>
      {rows.length > 0 ? (
        <Table {...props} label={title} rows={rows} />
      ) : (
        <Empty recorded={recorded}>{empty}</Empty>
      )}
      {children}
    </Panel>
  );
}
