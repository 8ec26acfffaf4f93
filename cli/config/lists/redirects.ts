import type { Row } from "./rows.ts";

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

/** A redirect's row has two URLs or paths, at least one with a slash. */
export function holdsRedirects(rows: Row[]): boolean {
  const [first = "", second = ""] = rows.at(-1)?.cells ?? [];
  const isLocation = (cell: string) => /^(https?:\/\/|\/|[\w.-]+\.[a-z]+(\/|$))/i.test(cell);
  return isLocation(first) && isLocation(second) && `${first}${second}`.includes("/");
}

export function redirectsIn(rows: Row[]) {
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
