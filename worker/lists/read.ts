// Reads a list as people publish it; docs/formats.md has the formats. It runs in Node and in the Worker alike.
import { lazyPattern } from "../util/memo.ts";
import { type CellKind, type Entry, entriesOf, HEAD_ROWS, rank, withHeadings } from "./columns.ts";
import {
  type Item,
  isPlainly,
  MAX_LIST_ITEMS,
  parseAddress,
  quote,
  readItem,
  type ValueKind,
} from "./items.ts";
import { isJson, jsonTable } from "./json.ts";
import {
  isLoose,
  type Kind,
  kindOfItems,
  type ListHints,
  requiredKind,
  type Subject,
  subjectOf,
} from "./kinds.ts";
import { messagesIn } from "./messages.ts";
import { holdsRedirects, redirectsIn, type WrittenRedirect } from "./redirects.ts";
import { ListError, linesOf, type Remark, rowsOf, type Table, tidy } from "./rows.ts";

export { ListError, type Remark };

export interface ListOptions extends ListHints {
  /** The heading of a table's column, or a key in JSON. */
  column?: string | undefined;
}

export interface List {
  kind: Kind;
  items: (Item | WrittenRedirect)[];
  /** The line of each item. */
  lines: number[];
  /** Where the list may not mean quite what the text does. */
  warnings: Remark[];
}

const CAPITAL = lazyPattern(String.raw`^\p{Lu}`, "u");
const MARKUP = /^\s*<(?:!doctype|!--|\?xml|(?:html|head|body|title|meta|h1|center|div|error)[\s>])/i;
/** A hosts file points each unwanted name at an address that leads nowhere. */
const HOSTS_ENTRY = /^\s*(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s+[\w-]+\.[\w.-]*[a-z]/i;
const ANY_HOSTS_ENTRY = /^\s*[\d.]{7,15} +[\w-]+\.[\w.-]*[a-z]/i;
const OWN_MACHINE = /^(?:[^.]*|localhost\..*|[\d.]+)$/;
const ADBLOCK_ENTRY = /^\s*(?:\|\|[\w*-]+\.|\[Adblock)/i;
const TOR_ENTRY = /^Exit(?:Node [\dA-F]{40}|Address [\d.]+)/;
const TOR_OTHER = /^(?:ExitNode|Published|LastStatus|Downloaded|@type) /;

/** Every item is checked for the list's kind. Throws a ListError for the first that fails. */
export function readList(written: string, options: ListOptions): List {
  const text = written.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n");
  if (MARKUP.test(text))
    throw new ListError(
      1,
      "this is a web page, not a list. The download may have failed, or need the raw file's URL",
    );
  const warnings: Remark[] = [];
  const required = requiredKind(options);
  if (required === "similar")
    return checked(messagesIn(text, options.column, warnings), required, options, warnings);
  const uncommented = linesOf(text);
  const code = uncommented.join("\n");
  const json = isJson(code) ? jsonTable(code, warnings) : undefined;
  const lines = json ? [] : uncommented;

  const subject = subjectOf(options.use);
  const special =
    required === "string" || required === "redirect" || subject?.shape
      ? undefined
      : lineFormat(lines, required, warnings);
  if (special) return checked(special.entries, (required as ValueKind) ?? special.kind, options, warnings);

  const isText = required === "string" || (!required && isLoose(options.use));
  const table = json ?? { headings: [], rows: rowsOf(lines, isText && options.column === undefined) };
  if (required === "redirect" || (!required && !options.use && !options.column && holdsRedirects(table))) {
    const redirects = redirectsIn(table, warnings);
    const items = redirects.map(({ item }) => item);
    return { kind: "redirect", items, lines: redirects.map(({ line }) => line), warnings };
  }

  const sought = {
    kind: required ?? (subject ? "string" : kindToSeek(table, options)),
    column: options.column,
    subject,
  };
  const headed = json ?? withHeadings(table.rows, sought);
  const entries = entriesOf(headed, sought, warnings);
  if (sought.kind === "hostname" && headed.headings.length === 0) dropLoneHeading(entries, warnings);
  if (subject && sought.kind === "string") checkShapes(entries, subject, warnings);
  if (required) return checked(entries, required, options, warnings);

  const kind = kindOfItems(
    entries.map((entry) => entry.text),
    options,
  );
  if (kind !== "hostname") return checked(entries, kind, options, warnings);
  // No rule compares these with the host, so they need not be names. Those that are lose case and final dot.
  for (const entry of entries)
    if (isPlainly(kind, entry.text)) entry.text = entry.text.toLowerCase().replace(/\.$/, "");
  return { ...checked(entries, "string", options, warnings), kind };
}

/** The formats that are no tables, each known by a line that only it has. */
function lineFormat(lines: string[], required: Kind | undefined, warnings: Remark[]) {
  const has = (pattern: RegExp) => lines.some((line) => pattern.test(line));
  const each = (read: (text: string) => string[]): Entry[] =>
    lines.flatMap((line, index) => read(line.trim()).map((text) => ({ text, line: index + 1 })));
  if (has(TOR_ENTRY)) {
    const address = (text: string) => /^ExitAddress (\S+)/.exec(text)?.[1] ?? text;
    return {
      kind: "ip",
      entries: each((text) => (!text || TOR_OTHER.test(text) ? [] : [address(text)])),
    } as const;
  }
  if (has(ADBLOCK_ENTRY)) {
    const filters = each((text) => (/^(?:$|!|\[)/.test(text) ? [] : [tidy(text)]));
    return { kind: "hostname", entries: hostFilters(filters, warnings) } as const;
  }
  if (has(HOSTS_ENTRY) || (required === "hostname" && has(ANY_HOSTS_ENTRY)))
    return { kind: "hostname", entries: each(namesOnHostsLine) } as const;
  return undefined;
}

function namesOnHostsLine(text: string): string[] {
  const words = tidy(text.replace(/#.*/, "")).split(/\s+/);
  if (words.length > 1 && !isPlainly("hostname", words[0]) && !/^[\da-f]*[.:]/i.test(words[0] ?? ""))
    return [];
  return words.filter(
    (word, at) => !OWN_MACHINE.test(word) && (at > 0 || !word.includes(":") || words.length === 1),
  );
}

/** Adblock lists also hide elements and match paths, which a list of hosts cannot. */
function hostFilters(filters: Entry[], warnings: Remark[]): Entry[] {
  const isHost = (text: string) => !text.includes("/") && "items" in readItem("hostname", text);
  const excepted = new Set(filters.flatMap(({ text }) => (text.startsWith("@@") ? text.slice(2) : [])));
  const written = new Set(excepted.size > 0 ? filters.map(({ text }) => text) : []);
  const others = filters.filter(
    ({ text }) => !isHost(text) && !(text.startsWith("@@") && written.has(text.slice(2))),
  );
  if (others[0]) {
    const more = others.length > 1 ? `, like ${others.length - 1} more,` : "";
    const message = `the filter ${quote(others[0].text)}${more} does not list a whole host, and is passed over`;
    warnings.push({ line: others[0].line, message });
  }
  return filters.filter(({ text }) => isHost(text) && !excepted.has(text));
}

/** What to look for in a table when neither `kind` nor a rule says. */
function kindToSeek({ headings, rows }: Table, { use, column }: ListOptions): CellKind {
  const head = rows.slice(0, HEAD_ROWS);
  const cells = [...headings, ...head.flatMap((row) => row.cells)];
  const isNumbers =
    head.slice(1).every((row) => isPlainly("asn", row.cells[0])) && isPlainly("asn", head.at(-1)?.cells[0]);
  if (use && isNumbers && cells.every((cell) => rank("string", cell) !== 3 || /^country/i.test(cell)))
    return "asn";
  if (
    use &&
    (cells.some((cell) => rank("string", cell) === 3) || head.some((row) => row.cells[0]?.startsWith("/")))
  )
    return "string";
  // Among free text, one cell that looks like a number or a name proves nothing.
  const enough = use ? (head.length - 1) / 2 : 0;
  const kind = (["ip", "hostname", "asn"] as const).find(
    (each) => head.filter((row) => row.cells.some((cell) => isPlainly(each, cell))).length > enough,
  );
  if (kind === "hostname" && column === undefined && cells.some((cell) => /^AS(?:N|\d+)$/i.test(cell))) {
    const message = "more than one column could be the list. Give its `kind`, or name one with `column`";
    throw new ListError(head[0]?.line ?? 1, message);
  }
  if (kind === "asn" && use) return "string";
  return kind ?? (!use && cells.some((cell) => rank("ip", cell) === 3) ? "ip" : "string");
}

/** One word above dotted names is a heading, or a name on a private network. People capitalise only the first. */
function dropLoneHeading(entries: Entry[], warnings: Remark[]): void {
  const [first, second] = entries;
  if (!first || /[.:]|^localhost$/i.test(first.text) || !second?.text.includes(".")) return;
  const isHeading = CAPITAL().test(first.text);
  const message = isHeading
    ? "is taken for a heading. Start its line with #, or if it is a host name, write it in lower case"
    : "is taken for a host name. Move it down, or if it is a heading, start its line with #";
  warnings.push({ line: first.line, message: `${quote(first.text)} ${message}` });
  if (isHeading) entries.shift();
}

/** A path that does not start with a slash can never match, and nor can its like. */
function checkShapes(entries: Entry[], { shape }: Subject, warnings: Remark[]): void {
  const misfits = shape ? entries.filter(({ text }) => !shape[0].test(text)) : [];
  if (!misfits[0]) return;
  const { text, line } = misfits[0];
  const message = `${quote(text)} can never match: rules compare this list with ${shape?.[1]}`;
  if (misfits.length === entries.length) throw new ListError(line, message);
  warnings.push({ line, message });
}

function checked(entries: Entry[], kind: ValueKind, options: ListOptions, warnings: Remark[]): List {
  const list: List = { kind, items: [], lines: [], warnings };
  for (const { text, line } of entries) {
    const reading = readItem(kind, kind === "ip" || kind === "asn" ? text.replace(/\b#.*/, "") : text);
    if ("fault" in reading) throw new ListError(line, hasSeveral(text, kind) ? SEVERAL : reading.fault);
    const { items, caveat } = reading;
    if (caveat && !warnings.some(({ message }) => message === caveat))
      warnings.push({ line, message: caveat });
    for (const item of items) {
      if (list.items.push(item) > MAX_LIST_ITEMS)
        throw new ListError(line, `a list holds at most ${MAX_LIST_ITEMS} items`);
      list.lines.push(line);
    }
  }
  const [first] = entries;
  if (first && kind === "hostname" && !options.kind) {
    if (entries.every(({ text }) => parseAddress(text)))
      throw new ListError(
        first.line,
        'these are addresses, and a rule compares them with the host. If that is meant, set kind = "hostname"',
      );
    if (!entries.some(({ text }) => text.includes(".")))
      warnings.push({
        line: first.line,
        message: `${quote(first.text)} is no public host name, nor is any other entry`,
      });
  }
  return list;
}

const SEVERAL =
  "this line holds more than one entry, or a note after one. Put each on its own line, and start a note with #";
const hasSeveral = (text: string, kind: ValueKind) =>
  /\s/.test(text) && isPlainly(kind, text.split(/\s/)[0]) && !/\s[-\u2013]\s|^\d{1,3}\s\d{3}$/.test(text);
