import type { ComponentChildren } from "preact";
import type { Dimension } from "../../worker/analytics/wire.ts";
import { bandwidth, bytes, duration, type Format, isoTime, orDash, percent } from "../text/format.ts";
import { dimensionName } from "../text/names.ts";
import { Value } from "./text.tsx";

export interface Column<Row> {
  title: string;
  /** The cell as a CSV file holds it. A column that is only a picture has none, and is not exported. */
  value?: (row: Row) => string | number | null;
  /** The cell on the page, where that differs. */
  show?: (row: Row) => ComponentChildren;
  /** Of `value`, for the CSV file's header. */
  unit?: string | undefined;
  /** `text` is cut to fit the spare width, and `long` wraps in it; the others take what they need. */
  kind: "text" | "long" | "short" | "number" | "action";
  /** A `minor` column is left out of a narrow panel until asked for. */
  rank?: "minor" | "export-only" | undefined;
}

const UNITS = new Map([
  [bytes, "bytes"],
  [duration, "ms"],
  [bandwidth, "bit/s"],
  [percent, "0 to 1"],
]);

export function numberColumn<Row>(
  title: string,
  format: Format,
  value: (row: Row) => number | null,
): Column<Row> {
  return { title, kind: "number", unit: UNITS.get(format), value, show: (row) => orDash(format, value(row)) };
}

export function timeColumn<Row>(title: string, format: Format, time: (row: Row) => number): Column<Row> {
  return { title, kind: "short", value: (row) => isoTime(time(row)), show: (row) => format(time(row)) };
}

export function valueColumn<Row>(
  dimension: Dimension,
  value: (row: Row) => string,
  kind: Column<Row>["kind"] = "text",
): Column<Row> {
  const show = (row: Row) => <Value of={dimension} value={value(row)} />;
  return { title: dimensionName(dimension), kind, value, show };
}

export function actionColumn<Row>(title: string, show: (row: Row) => ComponentChildren): Column<Row> {
  return { title, kind: "action", show };
}

export interface Labelled {
  labels: { [Name in Dimension]?: string };
}

/** A dimension that the rows are grouped by. */
export const labelColumn = (dimension: Dimension, kind?: Column<Labelled>["kind"]): Column<Labelled> =>
  valueColumn(dimension, ({ labels }) => labels[dimension] ?? "", kind);

export const minor = <Row,>(column: Column<Row>): Column<Row> => ({ ...column, rank: "minor" });
export const exportOnly = <Row,>(column: Column<Row>): Column<Row> => ({ ...column, rank: "export-only" });

/** A path with its host beneath it, for rows that are grouped by both. */
export const PAGE_COLUMNS: Column<Labelled>[] = [
  {
    ...labelColumn("path"),
    show: ({ labels: { path, host } }) => (
      <>
        <Value of="path" value={path} />{" "}
        <span class="second">
          <Value of="host" value={host} />
        </span>
      </>
    ),
  },
  exportOnly(labelColumn("host")),
];
