import { toCsv } from "../../worker/util/csv.ts";
import type { Column } from "./columns.tsx";
import { Icon } from "./icon.tsx";

const KEEP_FILE_MS = 60_000;

export function CsvButton<Row>({
  title,
  columns,
  rows,
}: {
  title: string;
  columns: Column<Row>[];
  rows: Row[];
}) {
  function save(): void {
    const exported = columns.filter(({ value }) => value);
    const header = exported.map(({ title, unit }) => (unit ? `${title} (${unit})` : title));
    const csv = toCsv([header, ...rows.map((row) => exported.map(({ value }) => value?.(row) ?? null))]);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
    link.download = `merlon-${title.toLowerCase().replace(/\W+/g, "-")}.csv`;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), KEEP_FILE_MS);
  }

  return (
    <button type="button" class="quiet" onClick={save} aria-label={`Export CSV: ${title}`}>
      <Icon name="download" />
      CSV
    </button>
  );
}
