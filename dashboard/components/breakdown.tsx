import type { ComponentChildren } from "preact";
import type { Dataset, Dimension, Row } from "../../worker/analytics/wire.ts";
import { useQuery } from "../state/load.ts";
import { useChoice } from "../state/place.ts";
import { dimensionName } from "../text/names.ts";
import { Choices } from "./choices.tsx";
import { type Column, labelColumn } from "./columns.tsx";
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
  const load = useQuery(dataset, { group: by, limit: 200 });
  // Rows that are grouped by the last choice have no label for this one.
  const stale = load.data?.rows.some(({ labels }) => !(by in labels));
  return (
    <TablePanel
      {...panel}
      title={`${panel.title} by ${dimensionName(by).toLowerCase()}`}
      controls={
        <Choices label="Group by" name="by" options={dimensions} chosen={by} nameOf={dimensionName} />
      }
      load={stale ? { ...load, data: undefined } : load}
      rows={load.data?.rows}
      columns={[labelColumn(by), ...columns]}
      weight={({ count }) => count}
    />
  );
}
