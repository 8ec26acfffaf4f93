export interface Table {
  caption?: string;
  columns: string[];
  rows: (string | number)[][];
}

/** A bar of the report's chart: how many times faster Merlon was than what the label names. */
export interface Ratio {
  label: string;
  times: number;
}

export interface Section {
  title: string;
  /** What was measured and how, in Markdown. Say here what was left out, and why. */
  method: string;
  tables: Table[];
  ratios?: Ratio[];
}

export interface BenchOptions {
  /** A folder of third-party data (`rules/published.jsonl`, `waf/`), if the user has one. */
  data?: string;
  /** The commit that the working tree is compared with. */
  against: string;
  /** Fewer and shorter rounds, for tuning. */
  quick: boolean;
}

/** Three significant digits, with thousands marked. */
export function figure(value: number): string {
  return Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 6 });
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

export function renderSection({ title, method, tables }: Section): string {
  return [`## ${title}`, method.trim(), ...tables.map(renderTable)].join("\n\n");
}

function renderTable({ caption, columns, rows }: Table): string {
  const text = (cell: string | number) =>
    typeof cell === "number" ? figure(cell) : cell.replaceAll("|", "\\|");
  const cells = [columns, ...rows].map((row) => row.map(text));
  const widths = columns.map((_, column) => Math.max(3, ...cells.map((row) => row[column]?.length ?? 0)));
  const line = (row: string[]) =>
    `| ${row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(" | ")} |`;
  const [head = [], ...body] = cells;
  const table = [head, widths.map((width) => "-".repeat(width)), ...body].map(line).join("\n");
  return caption ? `${caption}\n\n${table}` : table;
}
