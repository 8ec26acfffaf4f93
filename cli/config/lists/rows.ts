import { parse } from "csv-parse/sync";
import { messageOf } from "../../../worker/util/log.ts";
import { UserError } from "../../command.ts";
import { readTextFile } from "../../text.ts";

export interface Row {
  cells: string[];
  line: number;
}

/** A semicolon with no space after it begins a CSV row whose first cell is empty. */
const WHOLE_LINE_COMMENT = /^\s*(?:"?#|;+(?:\s|$)|\/\/|sep=.\s*$)/;
/** A hosts file points each unwanted name at an address that leads nowhere. */
const HOSTS_FILE_ENTRY = /^\s*(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s+[\w-]+\.[\w.-]*[a-z]/i;
const OWN_MACHINE = /^(?:[^.]*|localhost\..*|[\d.]+)$/;

/** A file's rows, without comments and blank lines. A hosts file gives a row for each name. */
export function readRows(path: string): Row[] {
  const lines = readTextFile(path)
    .split("\n")
    .map((line) => (WHOLE_LINE_COMMENT.test(line) ? "" : line));
  if (lines.some((line) => HOSTS_FILE_ENTRY.test(line))) return lines.flatMap(namesOnHostsLine);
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

function namesOnHostsLine(text: string, index: number): Row[] {
  const words = tidy(text).split(/\s+/);
  const names = words.slice(words.length > 1 ? 1 : 0).filter((name) => !OWN_MACHINE.test(name));
  return names.map((name) => ({ cells: [name], line: index + 1 }));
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
