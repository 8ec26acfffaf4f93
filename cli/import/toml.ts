// Writes TOML as a person would: expressions in single quotes, and small tables on one line.
import { isObject, type JsonObject } from "../loose-json.ts";
import { printable } from "../printable.ts";

const WIDTH = 110;

/** `header` is the table's own line, such as `[[rules]]`, and `path` its dotted name. */
export function tableLines(header: string, path: string, table: JsonObject): string[] {
  const pairs = Object.entries(table).map(([name, value]) => ({ name, value, line: pair(name, value) }));
  const isLong = ({ value, line }: (typeof pairs)[number]) => isObject(value) && line.length > WIDTH;
  const own = pairs.filter((entry) => !isLong(entry)).map(({ line }) => line);
  const inner = pairs.filter(isLong).flatMap(({ name, value }) => {
    const innerPath = `${path}.${key(name)}`;
    return tableLines(`[${innerPath}]`, innerPath, value as JsonObject);
  });
  return [...(own.length > 0 || inner.length === 0 ? [header] : []), ...own, ...inner];
}

/** Whatever the text holds, it stays within comments. */
export function comment(text: string): string[] {
  const lines: string[] = [];
  for (const word of printable(text).split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < WIDTH) lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(`# ${word}`);
  }
  return lines;
}

export const pair = (name: string, value: unknown) => `${key(name)} = ${inline(value)}`;

/** One item a line, where they do not fit on one. */
export function longArray(name: string, items: unknown[]): string {
  const line = pair(name, items);
  return line.length <= WIDTH
    ? line
    : `${key(name)} = [\n${items.map((item) => `  ${inline(item)},\n`).join("")}]`;
}

const key = (name: string) => (/^[\w-]+$/.test(name) ? name : escaped(name));
const escaped = (text: string) => printable(JSON.stringify(text));

function inline(value: unknown): string {
  if (typeof value === "string") return quoted(value);
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isObject(value)) return String(value);
  const pairs = Object.entries(value).map(([name, inner]) => pair(name, inner));
  return pairs.length > 0 ? `{ ${pairs.join(", ")} }` : "{}";
}

function quoted(text: string): string {
  const oneLine = text.replaceAll("\n", "");
  if (!/["\\\n]/.test(text) || printable(oneLine) !== oneLine) return escaped(text);
  if (!/['\n]/.test(text)) return `'${text}'`;
  if (text.includes("'''") || text.endsWith("'")) return escaped(text);
  // TOML drops a line break that follows the opening quotes.
  return `'''${oneLine === text ? "" : "\n"}${text}'''`;
}
