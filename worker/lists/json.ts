// JSON and JSON Lines as a table: each key is a heading, each object a row, and so is each plain value in an array.
import { ListError, type Remark, type Row, type Table } from "./rows.ts";

const MAX_KEYS = 256;
const MAX_DEPTH = 32;
const TOKEN = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"|[{}[\]:\n]|[^\s,"{}[\]:]+|"/g;
/** In the envelope of Cloudflare's API, these arrays are not the list. */
const NOT_ENTRIES = ["errors", "messages"];

export const isJson = (text: string) => /^\s*(?:\{\s*["}]|\[\s*(?:["{[\]]|\d+\s*[,\]]))/.test(text);

interface Open {
  /** An array has none. */
  row: Row | undefined;
  key: string;
  inArray: boolean;
}

interface Envelope {
  success?: unknown;
  errors?: { message?: unknown }[];
  result_info?: { cursors?: { after?: unknown }; page?: number; total_pages?: number };
}

/** `JSON.parse` judges each document. The tokens are walked as well, because it tells no line numbers. */
export function jsonTable(text: string, warnings: Remark[]): Table {
  const headings: string[] = [];
  const listed: Row[] = [];
  const loose: Row[] = [];
  const open: Open[] = [];
  let line = 1;
  let start = { line, index: 0 };
  let last: Envelope = {};
  let documents = 0;
  let hasArray = false;
  let pending: string | undefined;

  function put(row: Row, key: string, token: string): void {
    const column = headings.includes(key) ? headings.indexOf(key) : headings.push(key) - 1;
    if (column >= MAX_KEYS) throw new ListError(line, `a list's JSON has at most ${MAX_KEYS} different keys`);
    row.cells[column] = token === "null" ? "" : unquoted(token, line).trim();
    if (line !== row.line) Object.assign(row, { lines: Object.assign(row.lines ?? [], { [column]: line }) });
  }

  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    const inner = open.at(-1);
    if (token === "\n") line++;
    else if (token === "{" || token === "[") {
      if (!inner) start = { line, index };
      const key = inner?.key ?? "";
      const isList = token === "[" && !NOT_ENTRIES.includes(key);
      const inArray = isList || inner?.inArray === true;
      const row = token === "{" ? { cells: [], line } : undefined;
      if (row) (inArray ? listed : loose).push(row);
      hasArray ||= isList;
      if (open.push({ row, key, inArray }) > MAX_DEPTH)
        throw new ListError(line, `this JSON nests more than ${MAX_DEPTH} deep`);
      pending = undefined;
    } else if (!inner) throw new ListError(line, "this line is not JSON, as the lines before it are");
    else if (token === "}" || token === "]") {
      open.pop();
      if (open.length > 0) continue;
      last = parseDocument(text.slice(start.index, index + 1), start.line);
      documents++;
    } else if (!inner.row) {
      const row = { cells: [], line };
      put(row, inner.key, token);
      if (inner.inArray) listed.push(row);
    } else if (token === ":") pending = ":";
    else if (pending === ":") {
      put(inner.row, inner.key, token);
      pending = undefined;
    } else inner.key = unquoted(token, line);
  }
  if (open.length > 0) throw new ListError(start.line, "the JSON that starts here is cut short");

  const { cursors, page = 0, total_pages: pages = 0 } = last.result_info ?? {};
  if (cursors?.after || page < pages)
    warnings.push({ line: start.line, message: "this is not the list's last page. Append the others" });
  // What stands beside a document's array describes the list, and is no entry. A line of JSON Lines is one.
  const isWrapped = hasArray && (documents === 1 || "result" in last);
  const rows = isWrapped ? listed : [...loose, ...listed].sort((a, b) => a.line - b.line);
  return { headings, rows, isJson: true };
}

function unquoted(token: string, line: number): string {
  if (!token.startsWith('"')) return token;
  return token.length > 1 && !token.includes("\\") ? token.slice(1, -1) : parse<string>(token, line);
}

function parse<Value>(json: string, line: number): Value {
  try {
    return JSON.parse(json);
  } catch (error) {
    const { message } = error as SyntaxError;
    const before = json.slice(0, Number(/position (\d+)/.exec(message)?.[1] ?? 0));
    const cause = message.replace(/ in JSON at .*/s, "");
    throw new ListError(line + before.split("\n").length - 1, `this is not valid JSON: ${cause}`);
  }
}

function parseDocument(json: string, line: number): Envelope {
  const document = parse<Envelope>(json, line);
  if (document.success !== false) return document;
  const causes = Array.isArray(document.errors) ? document.errors.map((error) => error?.message) : [];
  throw new ListError(line, `this is an error from an API, not a list: ${causes.join("; ").slice(0, 200)}`);
}
