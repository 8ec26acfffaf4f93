// Which cells of a table are the list. Headings decide; the cells do only where there are none, and never by a guess.
import { closest } from "fastest-levenshtein";
import { isPlainly, isUrl, parseAddress, prefixLength, quote, type ValueKind } from "./items.ts";
import type { Subject } from "./kinds.ts";
import { ListError, type Remark, type Row, type Table } from "./rows.ts";

/** The kinds whose entries can be told by their look. */
export type CellKind = Exclude<ValueKind, "similar">;

export interface Entry {
  text: string;
  line: number;
}

/** Titles and headings are looked for this far down. */
export const HEAD_ROWS = 30;

const NOUNS: Record<CellKind, RegExp> = {
  ip: /^(?:ip|ipv?[46]|ipaddr|ipaddress|addr|address|cidr|range|net|netblock|network|subnet|prefix)(?:e?s)?$/,
  asn: /^(?:as|asns?|asnum|autonomous)$/,
  hostname: /^(?:host|hostname|domain|fqdn|site|website)s?$/,
  string: /^(?:path|ur[il]|agent|useragent|ua|country|countries|referr?er|method|ja[34]|pattern|string)s?$/,
};
/** Words that fit a heading of any kind. */
const FILLER = /^(?:name|value|list|number|item|entry|entries|block|system|user|code|url|v[46])s?$/;
const START = /^(?:start|first|from|begin|low|min)(?:ip)?$/;
const END = /^(?:end|last|to|stop|high|max)(?:ip)?$/;
const MASK = /^(?:prefix|prefixlen|cidr|mask|netmask|netblock|subnet|bits|length|len)$/;
const DESCRIPTIONS = { ip: "addresses", asn: "AS numbers", hostname: "host names", string: "the entries" };

export const wordsOf = (heading = "") =>
  heading
    .replace(/([a-z\d])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[^a-z\d]+/)
    .filter(Boolean);

/** 3 for `IP address`, 2 for `client_ip`, 1 for `value`, and 0 for a heading that says nothing of this kind. */
export function rank(kind: CellKind, heading = ""): number {
  if (heading.length > 40 || /\w[.:]\w|^\//.test(heading)) return 0;
  const words = wordsOf(heading);
  const isPlain = words.length > 0 && words.every((word) => NOUNS[kind].test(word) || FILLER.test(word));
  return (words.some((word) => NOUNS[kind].test(word)) ? 2 : 0) + Number(isPlain);
}

const holds = (kind: CellKind, cell = "") => isPlainly(kind, cell) || (kind === "hostname" && isUrl(cell));
const isNetmask = (cell = "") => cell.includes(".") && prefixLength(cell) !== undefined;
const columnsOf = (cells: string[]) => [...cells.keys()];
const hasWord = (heading: string | undefined, word: RegExp) => wordsOf(heading).some((w) => word.test(w));

/** Sets titles and the heading row apart. A row that could be a mistyped entry stays, so that it is reported. */
export function withHeadings(rows: Row[], { kind, column }: Sought): Table {
  const head = rows.slice(0, HEAD_ROWS);
  const below = (at: number) => ({ headings: rows[at]?.cells ?? [], rows: rows.slice(at + 1) });
  if (column !== undefined) {
    const at = head.findIndex(({ cells }) => cells.some((cell) => sameName(cell, column)));
    return at >= 0 ? below(at) : below(head.indexOf(widest(head) as Row));
  }
  if (kind === "string") return below(stringHeadingRow(head));

  const names = ({ cells }: Row, at: number) =>
    cells.some((cell, index) => {
      const first = head.findIndex((row) => holds(kind, row.cells[index]));
      const score = rank(kind, cell);
      // Alone on its line, `mail-host` is a name and no heading.
      const isHeading = score === 2 ? kind !== "hostname" || cells.length > 1 || /\s/.test(cell) : score > 0;
      if (isHeading && first > at) return true;
      // Any count looks like an AS number, so this heading holds even over a column of faults.
      if (kind === "asn" && score === 3 && first < 0 && cells.length > 1)
        return !head.slice(0, at + 1).some((row) => row.cells.some((each) => holds(kind, each)));
      // A title may name the site or the year, which looks like an entry. A plain row of headings outranks it.
      const isFirstPlain = score === 3 && head.findIndex((row) => row.cells[index] === cell) === at;
      const above = head.slice(0, at).filter((row) => holds(kind, row.cells[index]));
      const below = head.slice(at + 1).some((row) => holds(kind, row.cells[index]));
      return (
        isFirstPlain &&
        above.length === 1 &&
        below &&
        cells.length > 1 &&
        !cells.some((each) => holds(kind, each))
      );
    });
  const named = head.findLastIndex(names);
  const first = head.findIndex(({ cells }, at) => at > named && cells.some((cell) => holds(kind, cell)));
  if (first < 0) {
    // No entry is in sight: the list is empty, or what follows is at fault.
    const at = head.findIndex(({ cells }, at) => (at === 0 || cells.length > 1) && cells.some(isAnyHeading));
    return below(at);
  }
  const index = head[first]?.cells.findIndex((cell) => holds(kind, cell)) ?? 0;
  const isWide = (at: number) => (head[at]?.cells.filter(Boolean).length ?? 0) > 1;
  if (isWide(named)) return below(named);
  const start = head.findIndex((row, at) => at > named && (at === first || !isTitle(row, index, kind)));
  // The line above the entries is their headings, unless it is a title alone.
  const hasHeadings = start - 1 === named || isWide(start - 1);
  return hasHeadings ? below(start - 1) : { headings: [], rows: rows.slice(start) };
}

const sameName = (heading: string, column: string) => heading.toLowerCase() === column.toLowerCase();
const widest = (rows: Row[]) =>
  rows.toSorted((a, b) => b.cells.filter(Boolean).length - a.cells.filter(Boolean).length)[0];
const isAnyHeading = (cell: string) =>
  (["ip", "asn", "hostname"] as const).some((kind) => rank(kind, cell) % 2 === 1) ||
  START.test(cell.toLowerCase());

function isTitle({ cells }: Row, index: number, kind: CellKind): boolean {
  const cell = cells[index] ?? "";
  if (/^\d{1,4}([./-])\d{1,2}\1\d{2,4}$/.test(cell) && /\d{4}/.test(cell)) return true;
  if (isPlainly(kind, cell.split(/\s/)[0])) return false;
  if (/^\S*\w[.:]\S+$|^[\d.]{7}/.test(cell) || (kind === "asn" && /^\S*\d\S*$/.test(cell))) return false;
  // `intranet,5` is an entry with its count, since headings are words.
  return (
    kind !== "hostname" ||
    /\s/.test(cell) ||
    (cells.length > 1 && !(cell && cells.some((each) => /^\d/.test(each))))
  );
}

/** Any word may be an entry here, so a lone one is a heading only where it can hardly be anything else. */
function stringHeadingRow(head: Row[]): number {
  const at = head.findIndex(({ cells }) => cells.filter(Boolean).length > 1);
  const isTable = at >= 0 && !head.slice(0, at).some(({ cells }) => cells[0]?.startsWith("/"));
  const cells = (isTable && head[at]?.cells) || [];
  if (cells.some((cell) => rank("string", cell) % 2 === 1) && !cells.some((cell) => cell.includes("/")))
    return at;
  const [first = "", second = ""] = head.map((row) => row.cells[0]);
  const isLone = /^(?:(?:value|name|list)s?|user[ _-]?agents?|country(?:[ _]code)?)$/i.test(first);
  return isLone || (/^(?:path|ur[il])s?$/i.test(first) && second.includes("/")) ? 0 : -1;
}

export interface Sought {
  kind: CellKind;
  column: string | undefined;
  subject: Subject | undefined;
}

export function entriesOf(table: Table, { kind, column, subject }: Sought, warnings: Remark[]): Entry[] {
  const { headings } = table;
  const rows = table.rows.filter((row, at) => !isFurniture(row, headings, at === table.rows.length - 1));
  if (column !== undefined && headings.length > 0 && !headings.some((name) => sameName(name, column))) {
    const nearest = closest(column, headings);
    throw new ListError(
      Math.max(1, (rows[0]?.line ?? 1) - 1),
      `there is no column ${quote(column)}. Did you mean ${quote(nearest)}?`,
    );
  }
  if (rows.length === 0) return [];
  const named = column === undefined ? undefined : headings.findIndex((name) => sameName(name, column));
  const range = kind === "ip" ? rangeColumns({ headings, rows }, named) : undefined;
  const choose = () =>
    kind === "string"
      ? [stringColumn({ ...table, rows }, subject, warnings)]
      : chooseColumns({ ...table, rows }, kind);
  const chosen = range ?? (named === undefined ? choose() : [named]);
  const mask = kind === "ip" && !range ? maskColumn({ headings, rows }, chosen) : -1;
  const exact = headings.indexOf("exclude_exact_hostname");

  return rows.flatMap(({ cells, line, lines }): Entry[] => {
    const filled = chosen.filter((index) => cells[index]);
    if (named === undefined && kind !== "asn" && (headings.length === 0 || filled.length === 0)) {
      const stray = cells.find((cell, at) => !chosen.includes(at) && at !== mask && isPlainly(kind, cell));
      if (stray) throw filled.length > 0 ? severalColumns(line, []) : strayEntry(line, stray);
    }
    const [before, after] = [cells[headings.length - 1], cells[headings.length]];
    if (
      kind === "asn" &&
      chosen.includes(headings.length - 1) &&
      /^\d{1,3},\d{3}$/.test(`${before},${after}`)
    )
      throw new ListError(line, `"${before},${after}" may be one number or two. Write it without the comma`);
    if (range && filled.length === 2) return [{ text: range.map((index) => cells[index]).join("-"), line }];
    return filled.map((index) => {
      let text = cells[index] ?? "";
      if (cells[mask] && !text.includes("/")) text += `/${cells[mask].replace("/", "")}`;
      // Cloudflare's way to say that *.a.example covers a.example too.
      if (cells[exact] === "false") text = text.replace(/^\*\./, ".");
      return { text, line: lines?.[index] ?? line };
    });
  });
}

/** The headings again, where two files were joined, or a spreadsheet's closing total. */
function isFurniture({ cells }: Row, headings: string[], isLast: boolean): boolean {
  if (headings.length < 2) return false;
  if (isLast && /^(?:grand )?totals?:?$/i.test(cells[0] ?? "")) return true;
  return headings.every((heading, index) => cells[index] === heading);
}

function severalColumns(line: number, headings: string[]): ListError {
  const advice =
    headings.length > 0
      ? `Name one with \`column\`: ${headings.slice(0, 12).map(quote).join(" or ")}`
      : "Put each on its own line, or add a heading row and name one with `column`. The headings `start` and `end` make a range";
  return new ListError(
    line,
    `this line holds more than one entry, so more than one column could be the list. ${advice}`,
  );
}

const strayEntry = (line: number, cell: string) =>
  new ListError(
    line,
    `${quote(cell)} is not where the other entries are. Move it, or name the list's \`column\``,
  );

function chooseColumns({ headings, rows, isJson }: Table, kind: CellKind): number[] {
  const filled = columnsOf(headings).filter((index) => rows.some(({ cells }) => holds(kind, cells[index])));
  const best = Math.max(0, ...filled.map((index) => rank(kind, headings[index])));
  const first = rows.find(({ cells }) => cells.some((cell) => holds(kind, cell))) ?? (rows[0] as Row);
  let found = filled.filter((index) => rank(kind, headings[index]) === best);

  if (best < 2) {
    const plain = columnsOf(first.cells).filter((index) => isPlainly(kind, first.cells[index]));
    if (best === 0)
      found = plain.length > 0 ? plain : columnsOf(first.cells).filter((i) => isUrl(first.cells[i]));
    // A column that is headed as the list, and holds no valid entry, is at fault. Another must not stand in for it.
    const headed = headings.findIndex((name, index) => rank(kind, name) === 3 && first.cells[index]);
    if (found.length === 0 || (headed >= 0 && kind === "asn"))
      return [unmatchedColumn({ headings, rows, isJson }, first, kind, headed)];
  }
  if (found.length > 1) found = found.filter((index, at) => at === 0 || !isNetmask(first.cells[index]));
  const areFamilies = found.every((index) => /v[46]/i.test(headings[index] ?? ""));
  const takeTurns = best === 3 && rows.every(({ cells }) => found.filter((index) => cells[index]).length < 2);
  if (found.length === 1 || areFamilies || takeTurns) return found;
  throw severalColumns(
    first.line,
    found.flatMap((index) => headings[index] ?? []),
  );
}

/** Any cell could be a string, so what the rules compare it with has to tell. Failing that, it is the first. */
function stringColumn(
  { headings, rows, isJson }: Table,
  subject: Subject | undefined,
  warnings: Remark[],
): number {
  const sample = rows.slice(0, HEAD_ROWS);
  const used = [
    ...new Set(sample.flatMap(({ cells }) => columnsOf(cells).filter((index) => cells[index]))),
  ].sort((a, b) => a - b);
  const shaped = used.filter((index) =>
    sample.some(({ cells }) => subject?.shape?.[0].test(cells[index] ?? "")),
  );
  const fits = (index: number) =>
    subject ? subject.heading.test(headings[index] ?? "") : rank("string", headings[index]) > 0;
  const headed = (shaped.length > 0 ? shaped : used).filter(fits);
  const [found = 0, another] = [headed, shaped, used].find((columns) => columns.length > 0) ?? [];
  const { line } = sample.find(({ cells }) => cells.filter(Boolean).length > 1) ?? (sample[0] as Row);
  const keys = used.slice(0, 12).map((index) => quote(headings[index] ?? ""));
  // An error message in JSON has strings too.
  if (isJson && (another !== undefined || /^"(?:error|message|detail|status)"$/i.test(keys.join())))
    throw new ListError(
      line,
      `this JSON has the keys ${keys.join(", ")}. If one holds the list, name it with \`column\``,
    );
  // With no headings, a separator may as well be part of an entry.
  if (another !== undefined || (headings.length === 0 && used.length > 1)) {
    const message = `only column ${found + 1} is read. Quote an entry that holds a separator, or name a \`column\` by its heading`;
    warnings.push({ line, message });
  }
  return found;
}

/** Where no cell holds an entry: the column whose first cell will be reported. */
function unmatchedColumn({ headings, isJson }: Table, first: Row, kind: CellKind, headed: number): number {
  if (headed >= 0 || (headings.length < 2 && !(isJson && headings[0]))) return Math.max(headed, 0);
  const names = headings.slice(0, 12).map(quote).join(", ");
  throw new ListError(
    first.line,
    `none of ${names} holds ${DESCRIPTIONS[kind]}. If one does, name it with \`column\``,
  );
}

/** The columns of a range's first and last address. Naming either means both. */
function rangeColumns({ headings, rows }: Table, named: number | undefined): number[] | undefined {
  const addresses = (index: number) =>
    rows.slice(0, HEAD_ROWS).some(({ cells }) => parseAddress(cells[index] ?? ""));
  const headed = [START, END].map((word) =>
    headings.findIndex((name, at) => hasWord(name, word) && addresses(at)),
  );
  // `from` and `to` may as well be a connection's two ends, so those are judged by their cells.
  const isHeaded = !headed.includes(-1) && !headed.some((index) => hasWord(headings[index], /^(?:from|to)$/));
  const first = rows[0]?.cells.findIndex((cell = "") => parseAddress(cell)) ?? -1;
  const pair = headed.includes(-1) ? [first, first + 1] : headed;
  if (named !== undefined && !pair.includes(named)) return undefined;
  if (isNetmask(rows[0]?.cells[pair[1] ?? 0])) return undefined;
  const sample = rows.slice(0, HEAD_ROWS);
  const blocks = sample.filter(({ cells }) => spansBlocks(pair.map((index) => cells[index] ?? "")));
  return isHeaded || blocks.length > sample.length / 2 ? pair : undefined;
}

/** Whether two addresses begin and end on the edges of blocks of 16, which two unrelated ones rarely do. */
function spansBlocks(ends: string[]): boolean {
  const [low, high] = ends.map(parseAddress);
  return !!low && !!high && low.value < high.value && low.value % 16n === 0n && high.value % 16n === 15n;
}

/** A column of prefix lengths or netmasks, without which each block would shrink to its first address. */
function maskColumn({ headings, rows }: Table, [chosen = 0]: number[]): number {
  const sample = rows.slice(0, HEAD_ROWS).filter(({ cells }) => cells[chosen]);
  const isMask = (cell = "") => prefixLength(cell.replace("/", "")) !== undefined;
  const headed = headings.findIndex(
    (name, index) => hasWord(name, MASK) && sample.some(({ cells }) => isMask(cells[index])),
  );
  // A netmask, unlike a length, can be nothing else.
  if (headed < 0 && sample[0] && sample.every(({ cells }) => isNetmask(cells[chosen + 1]))) return chosen + 1;
  const startsBlock = ({ cells }: Row) =>
    /(?:\.0|::)$/.test(cells[chosen] ?? "") && isPlainly("ip", `${cells[chosen]}/${cells[chosen + 1]}`);
  if (headings.length > 0 || !sample[0] || !sample.every(startsBlock)) return headed;
  throw new ListError(
    sample[0].line,
    "the number after the address may be a prefix length. Add a heading row, such as `address,prefix` or `address,count`",
  );
}
