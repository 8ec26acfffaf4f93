// A table of redirects. The config's schema checks each one.
import { distance } from "fastest-levenshtein";
import { HEAD_ROWS, wordsOf } from "./columns.ts";
import { quote } from "./items.ts";
import { ListError, type Remark, type Row, type Table } from "./rows.ts";

export type WrittenRedirect = Record<string, string | number | boolean>;

/** In the order of Cloudflare's CSV format, each with the other headings that it goes by. */
const COLUMNS: Record<string, RegExp> = {
  source_url: /^(?:redirect_)?(?:source|src|from|old|original)(?:_(?:url|uri|address|link|page))?$/,
  target_url: /^(?:redirect_)?(?:target|destination|dest|to|new)(?:_(?:url|uri|address|link|page))?$/,
  status_code: /^(?:http_|redirect_|response_)?(?:status|code|status_code)$|^redirect_type$/,
  preserve_query_string: /^preserve(?:_query)?$/,
  include_subdomains: /^(?:include|subdomains)$/,
  subpath_matching: /^subpaths?$/,
  preserve_path_suffix: /^preserve_path$/,
};
const KEYS = Object.keys(COLUMNS);

function keyOf(heading: string): string | undefined {
  const name = wordsOf(heading).join("_");
  // A misspelt heading must not pass for an extra column, which is ignored.
  return KEYS.find((key) => COLUMNS[key]?.test(name) || distance(key, name) <= 2);
}

const isLocation = (cell = "") => /^(https?:\/\/|\/|[\w.-]+\.[a-z]+(\/|$))/i.test(cell);
const namesBothEnds = (cells: string[]) =>
  ["source_url", "target_url"].every((key) => cells.some((cell) => keyOf(cell) === key));

/** A redirect's row has two URLs or paths, at least one with a slash. */
export function holdsRedirects({ headings, rows }: Table): boolean {
  const head = [headings, ...rows.slice(0, HEAD_ROWS).map(({ cells }) => cells)];
  if (head.some(namesBothEnds) && head.some((cells) => cells.filter(isLocation).length > 1)) return true;
  const [first = "", second = ""] = rows.at(-1)?.cells ?? [];
  return isLocation(first) && isLocation(second) && `${first}${second}`.includes("/");
}

export function redirectsIn(table: Table, warnings: Remark[]): { item: WrittenRedirect; line: number }[] {
  const { headings, rows } = table.headings.length > 0 ? table : belowHeadings(table.rows, warnings);
  const keys = headings.length > 0 ? keysOf({ headings, rows }, warnings) : KEYS;
  const twice = keys.findIndex((key, index) => key && keys.indexOf(key) < index);
  if (rows[0] && twice >= 0) {
    const both = headings.filter((_, index) => keys[index] === keys[twice]).map(quote);
    throw new ListError(rows[0].line, `both ${both.join(" and ")} could be \`${keys[twice]}\`. Rename one`);
  }
  const redirects = rows.flatMap(({ cells, line }) => {
    const pairs = cells.flatMap((cell, index) => {
      const key = headings.length > 0 ? keys[index] : (keys[index] ?? `column ${index + 1}`);
      return key && cell !== "" ? [[key, typed(key, cell)]] : [];
    });
    const isHeadingAgain = headings.length > 0 && namesBothEnds(cells);
    return pairs.length > 0 && !isHeadingAgain ? [{ item: Object.fromEntries(pairs), line }] : [];
  });
  if (redirects.length > 0 || !rows[0]) return redirects;
  throw new ListError(rows[0].line, "nothing here has a `source_url` and a `target_url`");
}

/** An extra column is ignored, unless its cells show that it would change a redirect. */
function keysOf({ headings, rows }: Table, warnings: Remark[]): (string | undefined)[] {
  const keys = headings.map(keyOf);
  for (const [index, heading] of headings.entries()) {
    const filled = keys[index] ? [] : rows.filter(({ cells }) => cells[index]);
    const holdsOnly = (pattern: RegExp) => filled.every(({ cells }) => pattern.test(cells[index] ?? ""));
    if (!filled[0] || !holdsOnly(/^(?:30[12378]|true|false)$/i)) continue;
    if (/type|status|code/i.test(heading) && holdsOnly(/^\d/) && !keys.includes("status_code"))
      keys[index] = "status_code";
    else {
      const message = `the column ${quote(heading)} is ignored. If it is a setting, give it one of the headings ${KEYS.slice(2).join(", ")}`;
      warnings.push({ line: filled[0].line, message });
    }
  }
  return keys;
}

/** Headings that Merlon does not know are passed over like a title, and the columns are then in Cloudflare's order. */
function belowHeadings(rows: Row[], warnings: Remark[]): Table {
  const head = rows.slice(0, HEAD_ROWS);
  const at = head.findIndex(({ cells }) => namesBothEnds(cells) && !cells.some(isLocation));
  if (at >= 0) return { headings: head[at]?.cells ?? [], rows: rows.slice(at + 1) };
  const first = head.findIndex(({ cells }) =>
    cells.some((cell) => isLocation(cell) || /^\S*[a-z]\/\S*$/i.test(cell)),
  );
  const above = head[first - 1];
  if (above?.cells[0] && above.cells[1]) {
    const message = `these headings are unknown, so ${quote(above.cells[0])} is taken for the source and ${quote(above.cells[1])} for the target. Name them source_url and target_url`;
    warnings.push({ line: above.line, message });
  }
  return { headings: [], rows: rows.slice(Math.max(first, 0)) };
}

function typed(key: string, cell: string): string | number | boolean {
  if (key === "status_code") return /^\d+(?:\.0)?$/.test(cell) ? Number(cell) : cell;
  if (key.endsWith("_url")) return cell;
  if (/^(?:true|yes|1|enabled)$/i.test(cell)) return true;
  return /^(?:false|no|0|disabled)$/i.test(cell) ? false : cell;
}
