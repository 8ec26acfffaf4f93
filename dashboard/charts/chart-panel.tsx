import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Column, numberColumn, timeColumn } from "../components/columns.tsx";
import { CsvButton } from "../components/csv-button.tsx";
import { Icon } from "../components/icon.tsx";
import { Empty, Panel, type PanelProps } from "../components/panel.tsx";
import { Table } from "../components/table.tsx";
import type { Load } from "../state/load.ts";
import { visible } from "../text/names.ts";
import { Chart, stepName } from "./chart.tsx";
import { Legend } from "./legend.tsx";
import type { ChartData } from "./series.ts";

interface Props extends PanelProps {
  load: Load<object>;
  /** Undefined until `load` has data. */
  chart: ChartData | undefined;
  empty: ComponentChildren;
}

/** A chart, and the table behind it. */
export function ChartPanel({ chart, empty, ...panel }: Props) {
  const [asTable, setAsTable] = useState(false);
  const rows = chart ? stepsWithData(chart) : [];
  if (!chart || rows.length === 0) {
    return (
      <Panel {...panel}>
        <Empty>{empty}</Empty>
      </Panel>
    );
  }

  const { title } = panel;
  const columns = columnsOf(chart);
  const tools = (
    <>
      <button type="button" class="quiet" aria-pressed={asTable} onClick={() => setAsTable(!asTable)}>
        <Icon name="table" />
        Table
      </button>
      <CsvButton {...{ title, columns, rows }} />
    </>
  );
  return (
    <Panel {...panel} tools={tools}>
      {asTable ? <Table label={title} {...{ columns, rows }} /> : <Chart {...{ title, chart }} />}
      {!asTable && <Legend chart={chart} />}
    </Panel>
  );
}

/** Positions in `steps`. */
function stepsWithData({ steps, series, shape }: ChartData): number[] {
  const hasData = (value: number | null | undefined) => (shape === "line" ? value !== null : Boolean(value));
  return [...steps.keys()].filter((index) => series.some(({ values }) => hasData(values[index])));
}

function columnsOf(chart: ChartData): Column<number>[] {
  const { axis, steps, series, format, marks = [] } = chart;
  const stepAt = (index: number) => steps[index] ?? 0;
  const notesAt = (index: number) => marks.filter(({ at }) => at === stepAt(index)).map(({ label }) => label);
  const notes: Column<number> = { title: "Note", kind: "long", value: (index) => notesAt(index).join("; ") };
  return [
    typeof axis === "string"
      ? timeColumn("Time", (step) => stepName(chart, step), stepAt)
      : { title: axis.title, kind: "short", value: (index) => stepName(chart, stepAt(index)) },
    ...series.map(({ name, values }) =>
      numberColumn(visible(name), format, (index: number) => values[index] ?? null),
    ),
    ...(marks.length > 0 ? [notes] : []),
  ];
}
