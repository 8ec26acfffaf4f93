import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { openRows } from "../state/load.ts";
import { count } from "../text/format.ts";
import type { Column, Labelled } from "./columns.tsx";
import { Icon } from "./icon.tsx";
import { Untrusted } from "./text.tsx";

const MORE_ROWS = 50;

export interface TableOptions<Row> {
  /** Keeps a row open while the rows around it change. Default: its labels, or else its position. */
  keyOf?: (row: Row) => string;
  /** What a row opens to show. */
  detail?: { label: string; show(row: Row): ComponentChildren; startOpen?: boolean };
  /** Draws a bar behind the first cell, in proportion to this. */
  weight?: (row: Row) => number;
  /** How many rows are shown until the reader asks for more. */
  firstRows?: number;
}

interface Props<Row> extends TableOptions<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
}

export function Table<Row>({ label, columns, rows, keyOf, detail, weight, firstRows = 8 }: Props<Row>) {
  const [limit, setLimit] = useState(firstRows);
  const [everyColumn, setEveryColumn] = useState(false);
  const shown = columns.filter(({ rank }) => rank !== "export-only");
  const heaviest = weight ? Math.max(1, ...rows.map(weight)) : 1;
  const body = useRef<HTMLTableSectionElement>(null);
  // The button moves down the page or leaves it, so the keyboard goes on from the first new row.
  useLayoutEffect(() => {
    if (limit === firstRows) return;
    body.current?.querySelectorAll<HTMLElement>(":scope > tr:not(.detail)")[limit - MORE_ROWS]?.focus();
  }, [limit]);
  return (
    <>
      <div class={everyColumn ? "scroller every-column" : "scroller"}>
        <table aria-label={label}>
          <thead>
            <tr>
              {shown.map((column) => (
                <th key={column.title} scope="col" class={classOf(column)}>
                  {column.kind === "action" ? <span class="unseen">{column.title}</span> : column.title}
                </th>
              ))}
              {detail && (
                <th scope="col" class="opener">
                  <span class="unseen">{detail.label}</span>
                </th>
              )}
            </tr>
          </thead>
          <tbody ref={body}>
            {rows.slice(0, limit).map((row, index) => (
              <TableRow
                key={(keyOf ?? labelsOf)(row) ?? index}
                {...{ row, detail, columns: shown }}
                share={weight && weight(row) / heaviest}
              />
            ))}
          </tbody>
        </table>
      </div>
      <div class="more">
        {rows.length > limit && (
          <button type="button" class="quiet" onClick={() => setLimit(limit + MORE_ROWS)}>
            Show {count(Math.min(MORE_ROWS, rows.length - limit))} more
          </button>
        )}
        {shown.some(({ rank }) => rank === "minor") && (
          <button type="button" class="quiet widen" onClick={() => setEveryColumn(!everyColumn)}>
            {everyColumn ? "Fewer columns" : "All columns"}
          </button>
        )}
      </div>
    </>
  );
}

const labelsOf = (row: unknown): string | undefined => JSON.stringify((row as Partial<Labelled>).labels);

const classOf = <Row,>({ kind, rank }: Column<Row>) => `${kind} ${rank ?? ""}`;

interface RowProps<Row> {
  row: Row;
  columns: Column<Row>[];
  detail: TableOptions<Row>["detail"];
  share: number | undefined;
}

function TableRow<Row>({ row, columns, detail, share }: RowProps<Row>) {
  const [open, setOpen] = useState(detail?.startOpen ?? false);
  useEffect(() => {
    if (!open) return undefined;
    openRows.set(openRows.value + 1);
    return () => openRows.set(openRows.value - 1);
  }, [open]);
  return (
    <>
      <tr class={open ? "open" : undefined} tabIndex={-1}>
        {columns.map((column, index) => (
          <td key={column.title} class={classOf(column)}>
            {index === 0 && share !== undefined && <i class="weight" style={{ width: `${share * 100}%` }} />}
            {column.show ? column.show(row) : <Untrusted text={String(column.value?.(row) ?? "")} />}
          </td>
        ))}
        {detail && (
          <td class="opener">
            <button type="button" class="quiet" aria-expanded={open} onClick={() => setOpen(!open)}>
              <span class="word">{detail.label}</span>
              <Icon name="chevron" />
            </button>
          </td>
        )}
      </tr>
      {detail && open && (
        <tr class="detail">
          <td colSpan={columns.length + 1}>
            <div>{detail.show(row)}</div>
          </td>
        </tr>
      )}
    </>
  );
}
