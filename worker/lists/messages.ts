// The entries of a `similar` list. They are prose, so a comma or a # within a line means nothing.
import { type Entry, entriesOf } from "./columns.ts";
import { quote } from "./items.ts";
import { isJson, jsonTable } from "./json.ts";
import { ListError, type Remark, separated, type Table } from "./rows.ts";

const HEADING = /^(?:(?:comment|message)[ _])?(?:message|text|body|comment|content|hash)(?:e?s)?$/i;
const COMMENT = /^\s*#(?:\s|#|$)/;
const SEPARATOR_HINT = /^sep=.\s*$/;
const MAX_HEADING_LENGTH = 40;
const TITLE_LINES = 6;

/** One message a line, or one column of a table or of JSON. */
export function messagesIn(text: string, column: string | undefined, warnings: Remark[]): Entry[] {
  const lines = text.split("\n");
  const code = lines.map((line) => (isBlank(line) ? "" : line)).join("\n");
  const table = isJson(code) ? jsonTable(code, warnings) : tableIn(lines, column);
  if (!table) return lines.flatMap((line, at) => (isBlank(line) ? [] : { text: line.trim(), line: at + 1 }));
  const { headings, rows } = table;
  const candidates = headings.length === 1 ? headings : headings.filter((heading) => HEADING.test(heading));
  if (column === undefined && candidates.length !== 1 && rows[0]) {
    const choices = (candidates.length > 0 ? candidates : headings).slice(0, 12).map(quote).join(" or ");
    throw new ListError(
      rows[0].line,
      `more than one column could be the list. Name one with \`column\`: ${choices}`,
    );
  }
  return entriesOf(table, { kind: "string", column: column ?? candidates[0], subject: undefined }, warnings);
}

const isBlank = (line: string) => line.trim() === "" || COMMENT.test(line) || SEPARATOR_HINT.test(line);

const separatorOf = (line: string) => /[,;\t]/.exec(line)?.[0];

/** Undefined unless a row of headings comes first, or after a title. */
function tableIn(lines: string[], column: string | undefined): Table | undefined {
  const isWanted = (name: string) =>
    column === undefined ? HEADING.test(name) : name.toLowerCase() === column.toLowerCase();
  const isHeadings = (line: string, at: number) => {
    const names = line.split(separatorOf(line) ?? "\n").map((cell) => cell.replaceAll('"', "").trim());
    // In "Hello, comment, share", the space after each comma tells prose from headings.
    const isProse = at > top && (names.length === 1 || /[,;] /.test(line));
    return !isProse && names.some(isWanted) && names.every((name) => name.length <= MAX_HEADING_LENGTH);
  };
  const top = lines.findIndex((line) => !isBlank(line));
  const found = lines
    .slice(0, top + TITLE_LINES)
    .findIndex((line, at) => !isBlank(line) && isHeadings(line, at));
  if (top < 0 || (found < 0 && column === undefined)) return undefined;
  const start = Math.max(top, found);
  const separator = separatorOf(lines[start] ?? "");
  // A lone column has no separator, and nobody types a NUL.
  const [head, ...rows] = separated(lines.fill("", 0, start).join("\n"), separator ?? "\0")
    .map(({ cells, line }) => ({ cells: cells.map((cell) => cell.trim()), line }))
    .filter(({ cells }) => cells.some(Boolean));
  const headings = head?.cells ?? [];
  const wide = rows.find(({ cells }) => cells.slice(headings.length).some(Boolean));
  if (wide)
    throw new ListError(
      wide.line,
      "this row has more cells than there are headings. Put its message in quotes",
    );
  return { headings, rows };
}
