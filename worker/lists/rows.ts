// Text as rows of cells: one entry a line, or a table with any of the usual separators.

export interface Row {
  cells: string[];
  line: number;
  /** Each cell's own line, where they differ, as in JSON. */
  lines?: number[];
}

export interface Table {
  /** Empty where there are none. */
  headings: string[];
  rows: Row[];
  isJson?: boolean | undefined;
}

export interface Remark {
  line: number;
  message: string;
}

/** Why a text cannot be read as a list. */
export class ListError extends Error implements Remark {
  override readonly name = "ListError";
  readonly line: number;

  constructor(line: number, message: string) {
    super(message);
    this.line = line;
  }
}

/** A semicolon with no space after it begins a CSV row whose first cell is empty. `#REF!` is a broken cell. */
const WHOLE_LINE_COMMENT =
  /^\s*(?:"?#(?!N\/A|(?:REF|VALUE|DIV\/0|NUM)!|NAME\?)|```|;+(?:\s|$)|\/\/|sep=.\s*$)/;
const TRAILING_COMMENT = /\s(?:#|;|\/\/)/;
/** A range's two ends, an address and its netmask, or the counts of `uniq -c`. Other columns are lined up with more. */
const ONE_SPACE_APART = /^[\d.]{7,15} (?:[\d.]{7,15} \d|255\.)|^ *\d{1,7} [\d.]{7,15}$/;
/** The line under the headings, as Markdown, PowerShell and psql draw it. */
const RULED = /^(?::?[-+]{2,}:?)?$/;
const SAMPLE_LINES = 50;
const MAX_COLUMNS = 1024;

/** Comments are left as blank lines, so that the others keep their numbers. */
export const linesOf = (text: string) =>
  text.split("\n").map((line) => (WHOLE_LINE_COMMENT.test(line) ? "" : line));

/** Drops a trailing comment, outer spaces and quotes. A `#` in a URL has no space before it. */
export function tidy(cell: string): string {
  const comment = cell.search(TRAILING_COMMENT);
  return (comment < 0 ? cell : cell.slice(0, comment)).trim().replace(/^"(.*)"$/, "$1");
}

/** `freeText` says that entries may hold punctuation and spaces of their own, as a User-Agent does. */
export function rowsOf(lines: string[], freeText: boolean): Row[] {
  const sample = lines.filter((line) => line.trim() !== "").slice(0, SAMPLE_LINES);
  const separator = separatorOf(sample, freeText);
  const gap = sample.some((line) => ONE_SPACE_APART.test(line)) ? / +/ : / {2,}/;
  const rows = separator
    ? separated(lines.join("\n"), separator)
    : lines.map((line, index) => ({ cells: freeText ? [line] : tidy(line).split(gap), line: index + 1 }));
  for (const row of rows) row.cells = row.cells.map(tidy);
  return rows.filter(({ cells }) => cells.some((cell) => (freeText ? cell : !RULED.test(cell))));
}

/** The mark that the most lines have, and of equals the one that comes first. */
function separatorOf(sample: string[], freeText: boolean): string | undefined {
  const bare = sample.map((line) => tidy(line.replace(/"[^"]*"/g, "q")));
  const lines = freeText ? bare.map(withoutProse) : bare;
  const marks = [...(freeText ? ",;\t" : ",;\t|")].map((mark) => {
    const places = lines.map((line) => line.indexOf(mark)).filter((place) => place >= 0);
    return { mark, count: places.length, place: places[0] ?? 0 };
  });
  const [best] = marks.sort((a, b) => b.count - a.count || a.place - b.place);
  return best?.count ? best.mark : undefined;
}

/** In `Mozilla/5.0 (X11; Linux) Bot, like Gecko`, no mark separates cells. */
function withoutProse(line: string): string {
  const outside = line.replace(/\([^()]*\)/g, " ");
  return /^[^,;\t]* /.test(outside) ? outside.replace(/[,;] /g, " ") : outside;
}

/** RFC 4180, except that a stray quote is text. The CSV libraries need Node's Buffer, which a Worker may lack. */
export function separated(text: string, separator: string): Row[] {
  const plain = `[^${separator}\\n]*`;
  const cell = new RegExp(`(?: *"([^"]*(?:""[^"]*)*)"(?: +#.*| *)|(${plain}))([${separator}\\n]|$)`, "y");
  const rows: Row[] = [];
  let row: Row = { cells: [], line: 1 };
  for (let line = 1; ; ) {
    const [, quoted, bare = "", end] = cell.exec(text) ?? [];
    if (/^"[^"]*$/.test(bare)) throw new ListError(line, "a quote on this line is never closed");
    if (row.cells.push(quoted?.replaceAll('""', '"') ?? bare) > MAX_COLUMNS)
      throw new ListError(line, `a table has at most ${MAX_COLUMNS} columns. Put each entry on its own line`);
    if (quoted?.includes("\n")) line += quoted.split("\n").length - 1;
    if (end === separator) continue;
    rows.push(row);
    if (!end) return rows;
    row = { cells: [], line: ++line };
  }
}
