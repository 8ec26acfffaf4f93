// Lists as people publish them: one entry a line with comments, a hosts file, or CSV with or without a heading.
import { holdsRedirects, redirectsIn } from "./lists/redirects.ts";
import { readRows } from "./lists/rows.ts";
import { type ListOptions, valuesIn } from "./lists/values.ts";

export interface ListFile {
  items: unknown[];
  /** The line of each item. */
  lines: number[];
}

export function readListFile(path: string, options: ListOptions): ListFile {
  const rows = readRows(path);
  const redirects = options.kind ? options.kind === "redirect" : !options.column && holdsRedirects(rows);
  const entries = redirects ? redirectsIn(rows) : valuesIn(path, rows, options);
  return { items: entries.map(({ item }) => item), lines: entries.map(({ line }) => line) };
}
