// Lists as people publish them: one entry a line with comments, or CSV with or without a heading.
import { parse } from "csv-parse/sync";
import { inferKind } from "../../worker/config/lists.ts";
import { suggest } from "../../worker/config/suggest.ts";
import { messageOf } from "../../worker/http/log.ts";
import { UserError } from "../command.ts";
import { readTextFile } from "../text.ts";

export interface ListFile {
  items: unknown[];
  /** The line of each item. */
  lines: number[];
}

export interface ListOptions {
  kind?: string | undefined;
  column?: string | undefined;
}

interface Row {
  cells: string[];
  line: number;
}

/** The order of Cloudflare's CSV format for bulk redirects. */
const REDIRECT_COLUMNS = [
  "source_url",
  "target_url",
  "status_code",
  "preserve_query_string",
  "include_subdomains",
  "subpath_matching",
  "preserve_path_suffix",
];
/** A semicolon with no space after it begins a CSV row whose first cell is empty. */
const WHOLE_LINE_COMMENT = /^\s*(?:"?#|;+(?:\s|$)|\/\/|sep=.\s*$)/;
/** Hosts files point each name at one of these. */
const HOSTS_FILE_ENTRY = /^(?:0\.0\.0\.0|127\.0\.0\.1)\s+(?=[\w-]+\.[\w.-]*[a-z])/i;

export function readListFile(path: string, options: ListOptions): ListFile {
  const rows = readRows(path);
  const redirects = options.kind ? options.kind === "redirect" : !options.column && holdsRedirects(rows);
  const entries = redirects ? redirectsIn(rows) : valuesIn(path, rows, options);
  return { items: entries.map(({ item }) => item), lines: entries.map(({ line }) => line) };
}

function readRows(path: string): Row[] {
  const lines = readTextFile(path)
    .split("\n")
    .map((line) => (WHOLE_LINE_COMMENT.test(line) ? "" : line));
  const delimiter = delimiterOf(lines.filter((line) => line.trim() !== "").slice(0, 50));
  let rows: Row[];
  try {
    rows = delimiter
      ? (parse(lines.join("\n"), {
          delimiter,
          relax_column_count: true,
          relax_quotes: true,
          on_record: (cells: string[], { lines: line }) => ({ cells, line }) as never,
        }) as unknown as Row[])
      : lines.map((line, index) => ({ cells: [line], line: index + 1 }));
  } catch (error) {
    throw new UserError(`${path}: this is not valid CSV. ${messageOf(error)}`);
  }
  return rows
    .map(({ cells, line }) => ({ cells: cells.map(tidy), line }))
    .filter(({ cells }) => cells.some((cell) => cell !== ""));
}

/** Drops a trailing comment, outer spaces and quotes. A `#` in a URL has no space before it. */
function tidy(cell: string): string {
  return cell
    .replace(/\s+(?:#|;|\/\/).*$/, "")
    .trim()
    .replace(/^"(.*)"$/, "$1");
}

/** The separator that the most lines have. Lists of the form `192.0.2.0/24 ; a note` need none. */
function delimiterOf(lines: string[]): string | undefined {
  const counts = [",", ";", "\t"].map((mark) => ({
    mark,
    count: lines.filter((line) => tidy(line).includes(mark)).length,
  }));
  const [best] = counts.sort((a, b) => b.count - a.count);
  return best?.count ? best.mark : undefined;
}

function looksLike(kind: string, cell = ""): boolean {
  if (kind === "hostname")
    return /^[\w*-]+(\.[\w-]+)*\.[a-z][\w-]+\.?$/i.test(cell.replace(HOSTS_FILE_ENTRY, ""));
  return cell !== "" && inferKind([cell]) === kind;
}

function valuesIn(path: string, rows: Row[], { kind, column }: ListOptions) {
  if (rows.length === 0) return [];
  const isEntry = (cell?: string) =>
    (kind ? [kind] : ["ip", "hostname", "asn"]).some((name) => looksLike(name, cell));
  const { index, start } =
    column === undefined ? findColumn(path, rows, kind) : namedColumn(path, rows, column);
  return rows.slice(start).flatMap(({ cells, line }) => {
    const item = (cells[index] ?? "").replace(HOSTS_FILE_ENTRY, "");
    if (item === "") return [];
    if (cells.length === 1 && /\s/.test(item) && isEntry(item.split(/\s/)[0])) {
      throw new UserError(
        `${path}:${line}: "${item}" is more than one entry. Put each on its own line, and start a note with #.`,
      );
    }
    return [{ item: looksLike("hostname", item) ? item.toLowerCase().replace(/\.$/, "") : item, line }];
  });
}

function namedColumn(path: string, rows: Row[], column: string) {
  for (const [row, { cells }] of rows.slice(0, 10).entries()) {
    const index = cells.findIndex((cell) => cell.toLowerCase() === column.toLowerCase());
    if (index >= 0) return { index, start: row + 1 };
  }
  throw new UserError(
    `${path}:${rows[0]?.line}: there is no column "${column}". ${suggest(column, rows[0]?.cells ?? []) ?? ""}`,
  );
}

/** The one column that holds entries, and the first row after any title and heading. */
function findColumn(path: string, rows: Row[], kind: string | undefined) {
  const head = rows.slice(0, 10);
  for (const candidate of kind ? [kind] : ["ip", "hostname", "asn"]) {
    const start = head.findIndex(({ cells }) => cells.some((cell) => looksLike(candidate, cell)));
    const first = head[start];
    if (!first) continue;
    const [index = 0, another] = first.cells.flatMap((cell, position) =>
      looksLike(candidate, cell) ? [position] : [],
    );
    if (another !== undefined) {
      throw new UserError(
        `${path}:${first.line}: more than one column could be the list. Give the file a heading row, and name one with \`column\`.`,
      );
    }
    // A heading is words. Anything else above the first entry is a mistyped entry, and is kept so that it is reported.
    const mistyped = head.findIndex(({ cells }) => /^[\d.:]{3}/.test(cells[index] ?? ""));
    return { index, start: mistyped >= 0 ? Math.min(start, mistyped) : start };
  }
  return { index: 0, start: 0 };
}

/** A redirect's row has two URLs or paths, at least one with a slash. */
function holdsRedirects(rows: Row[]): boolean {
  const [first = "", second = ""] = rows.at(-1)?.cells ?? [];
  const isLocation = (cell: string) => /^(https?:\/\/|\/|[\w.-]+\.[a-z]+(\/|$))/i.test(cell);
  return isLocation(first) && isLocation(second) && `${first}${second}`.includes("/");
}

function redirectsIn(rows: Row[]) {
  const headings = rows[0]?.cells.map((cell) => cell.toLowerCase().replace(/[\s-]+/g, "_")) ?? [];
  const hasHeading = headings.length > 0 && !headings.some((cell) => /[./]/.test(cell));
  const named = headings.map(
    (heading) => REDIRECT_COLUMNS.find((name) => heading !== "" && name.startsWith(heading)) ?? heading,
  );
  const columns = hasHeading && named.includes("source_url") ? named : REDIRECT_COLUMNS;
  return rows.slice(hasHeading ? 1 : 0).map(({ cells, line }) => {
    const pairs = cells.flatMap((cell, index) =>
      cell === "" ? [] : [[columns[index] ?? `column ${index + 1}`, typed(cell)]],
    );
    return { item: Object.fromEntries(pairs), line };
  });
}

function typed(cell: string): string | number | boolean {
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase() === "true";
  return /^\d+$/.test(cell) ? Number(cell) : cell;
}
