import { inferKind } from "../../../worker/config/lists.ts";
import { suggest } from "../../../worker/config/suggest.ts";
import { UserError } from "../../command.ts";
import type { Row } from "./rows.ts";

export interface ListOptions {
  kind?: string | undefined;
  column?: string | undefined;
}

const KINDS = ["ip", "hostname", "asn"];
/** A title and a heading are looked for this far down. */
const HEAD_ROWS = 10;
const HEADING =
  /^(?:(?:ip|ipv[46]|address|cidr|range|network|prefix|as|asn|number|host|hostname|domain|name|value|list)e?s?[ _-]?)+$/i;

function looksLike(kind: string, cell = ""): boolean {
  if (kind === "hostname") return /^[\w*-]+(\.[\w-]+)*\.[a-z][\w-]+\.?$/i.test(cell);
  return cell !== "" && inferKind([cell]) === kind;
}

/** Nothing that could be an entry is passed over: it is kept, so that a mistyped one is reported. */
export function valuesIn(path: string, rows: Row[], { kind, column }: ListOptions) {
  const head = rows.slice(0, HEAD_ROWS);
  const { index, start } =
    column === undefined ? findColumn(path, head, kind) : namedColumn(path, head, column);
  return rows.slice(start).flatMap(({ cells, line }) => {
    const item = cells[index] ?? "";
    // With no heading to say what the other cells are, another address among them may be an entry.
    const words =
      start === 0 ? cells.flatMap((cell) => (cell === item ? cell.split(/\s+/) : [cell])) : item.split(/\s+/);
    const itsKind = KINDS.find((name) => looksLike(name, item.split(/\s/)[0]));
    if (
      itsKind &&
      (/\s/.test(item) || (itsKind !== "asn" && words.filter((word) => looksLike(itsKind, word)).length > 1))
    ) {
      throw new UserError(
        `${path}:${line}: this line holds more than one entry. Put each on its own line, and start a note with #.`,
      );
    }
    if (item === "") return [];
    return [{ item: itsKind === "hostname" ? item.toLowerCase().replace(/\.$/, "") : item, line }];
  });
}

function namedColumn(path: string, head: Row[], column: string) {
  for (const [row, { cells }] of head.entries()) {
    const index = cells.findIndex((cell) => cell.toLowerCase() === column.toLowerCase());
    if (index >= 0) return { index, start: row + 1 };
  }
  const [first = { cells: [], line: 1 }] = head;
  throw new UserError(
    `${path}:${first.line}: there is no column "${column}". ${suggest(column, first.cells) ?? ""}`,
  );
}

/** The one column that holds entries, and the first row after any title and heading. */
function findColumn(path: string, head: Row[], wanted: string | undefined) {
  const holds = (kind: string) => (row: Row) => row.cells.some((cell) => looksLike(kind, cell));
  const kind = wanted ?? KINDS.find((name) => head.some(holds(name))) ?? "hostname";
  const first = head.find(holds(kind));
  const [index = 0, another] =
    first?.cells.flatMap((cell, position) => (looksLike(kind, cell) ? [position] : [])) ?? [];
  const alsoNumbers =
    !wanted &&
    kind === "hostname" &&
    head.some(({ cells }) => cells.some((cell) => /^AS(?:N|\d+)$/i.test(cell)));
  if (first && (another !== undefined || alsoNumbers)) {
    throw new UserError(
      `${path}:${first.line}: more than one column could be the list. Give the file a heading row, and name one with \`column\`.`,
    );
  }
  const start = head.findIndex((row) => row === first || !isHeading(row, index, first !== undefined));
  return { index, start: start < 0 ? head.length : start };
}

function isHeading({ cells }: Row, index: number, entriesFollow: boolean): boolean {
  const cell = cells[index] ?? "";
  if (HEADING.test(cell)) return true;
  const isWords = cells.length > 1 || /\s/.test(cell);
  return entriesFollow && isWords && !/^\S*\w[.:]\S+$/.test(cell);
}
