import type { ComponentChildren } from "preact";
import type { Dataset, Dimension, Row } from "../../worker/analytics/wire.ts";
import { useQuery } from "../state/load.ts";
import { useChoice } from "../state/place.ts";
import { dimensionName } from "../text/names.ts";
import { Choices } from "./choices.tsx";
import { type Column, labelColumn, PAGE_COLUMNS } from "./columns.tsx";
import type { PanelProps } from "./panel.tsx";
import { TablePanel } from "./table-panel.tsx";

interface Props<D extends Dataset> extends PanelProps {
  dataset: D;
  dimensions: readonly [Dimension<D>, ...Dimension<D>[]];
  /** They follow the chosen dimension's. */
  columns: Column<Row<D>>[];
  empty: ComponentChildren;
}

/** A dataset, grouped by whichever dimension the reader picks. */
export function Breakdown<D extends Dataset>({ dataset, dimensions, columns, ...panel }: Props<D>) {
  const by = useChoice("by", dimensions);
  // Two sites' `/` are two pages. With one site, a single dimension keeps the figures exact.
  const hosts = useQuery(by === "path" ? dataset : undefined, { group: "host", limit: 1 });
  const group: Dimension[] = by === "path" && (hosts.data?.groups ?? 0) > 1 ? [by, "host"] : [by];
  const load = useQuery(dataset, { group: group.join(), limit: 200 });
  // Rows that are grouped by the last choice have no label for this one.
  const stale = load.data?.rows.some(({ labels }) => Object.keys(labels).join() !== group.join());
  return (
    <TablePanel
      {...panel}
      title={`${panel.title} by ${dimensionName(by).toLowerCase()}`}
      controls={
        <Choices label="Group by" name="by" options={dimensions} chosen={by} nameOf={dimensionName} />
      }
      load={{ ...load, data: stale ? undefined : load.data, busy: load.busy || hosts.busy }}
      rows={load.data?.rows}
      columns={[...(group.length > 1 ? PAGE_COLUMNS : [labelColumn(by)]), ...columns]}
      weight={({ count }) => count}
    />
  );
}
