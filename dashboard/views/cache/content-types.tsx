import type { Answer } from "../../../worker/analytics/wire.ts";
import type { CacheOutcome } from "../../../worker/pipeline/report.ts";
import { sum } from "../../charts/series.ts";
import { type Column, exportOnly, minor, numberColumn, valueColumn } from "../../components/columns.tsx";
import { NoTraffic } from "../../components/next-step.tsx";
import { type Colour, type Part, SplitBar, Swatch } from "../../components/split-bar.tsx";
import { TablePanel } from "../../components/table-panel.tsx";
import { Value } from "../../components/text.tsx";
import { useQuery } from "../../state/load.ts";
import { percent, shareOf } from "../../text/format.ts";
import { capitalised } from "../../text/names.ts";
import { amountWhere, fromCache, type Unit } from "./traffic.ts";

const OUTCOMES = Object.entries({
  hit: "teal",
  stale: "mint",
  revalidated: "blue",
  expired: "violet",
  miss: "amber",
  dynamic: "pink",
  bypass: "stone",
} satisfies Record<CacheOutcome, Colour>);

interface TypeRow {
  type: string;
  /** In the order of `OUTCOMES`. */
  parts: Part[];
  total: number | null;
  cached: number;
}

export function ContentTypes({ unit }: { unit: Unit }) {
  const load = useQuery("requests", { group: "content_type,cache,tier", "cache!": "", limit: 1000 });
  const rows = load.data && rowsOf(load.data, unit);
  return (
    <TablePanel
      title="Status by content type"
      width={7}
      {...{ load, rows }}
      columns={columnsIn(unit)}
      empty={<NoTraffic what="cache statuses" from="cache" />}
    >
      <ul class="legend">
        {OUTCOMES.filter((_, index) => rows?.some(({ parts }) => parts[index]?.value)).map(
          ([outcome, colour]) => (
            <li key={outcome}>
              <Swatch colour={colour} />
              <Value of="cache" value={outcome} />
            </li>
          ),
        )}
      </ul>
    </TablePanel>
  );
}

function rowsOf(answer: Answer<"requests">, unit: Unit): TypeRow[] {
  const types = new Set(answer.rows.map(({ labels }) => labels.content_type ?? ""));
  return [...types]
    .map((type) => {
      const parts = OUTCOMES.map(([name, colour]) => ({
        name,
        colour,
        value: amountWhere(answer, unit, (labels) => labels.content_type === type && labels.cache === name),
      }));
      const cached = amountWhere(answer, unit, (labels) => labels.content_type === type && fromCache(labels));
      const total = sum(parts.map(({ value }) => value));
      const isUnknown =
        total === 0 &&
        answer.rows.some((row) => row.labels.content_type === type && unit.amount(row) === null);
      return { type, parts, cached, total: isUnknown ? null : total };
    })
    .sort((a, b) => (b.total ?? 0) - (a.total ?? 0));
}

function columnsIn({ name, format }: Unit): Column<TypeRow>[] {
  const amountOf = (index: number) => (row: TypeRow) =>
    row.total === null ? null : (row.parts[index]?.value ?? 0);
  return [
    valueColumn("content_type", ({ type }) => type),
    { title: "Status", kind: "text", show: ({ parts }) => <SplitBar parts={parts} /> },
    numberColumn("From cache", percent, ({ cached, total }) => shareOf(cached, total ?? 0)),
    minor(numberColumn(capitalised(name), format, ({ total }: TypeRow) => total)),
    ...OUTCOMES.map(([outcome], index) => exportOnly(numberColumn(outcome, format, amountOf(index)))),
  ];
}
