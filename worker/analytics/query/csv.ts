import { toCsv } from "../../util/csv.ts";
import { DATASETS, type Shape } from "../datasets.ts";
import type { Answer, Distribution, Row, StoredEvent } from "../wire.ts";
import type { Plan } from "./plan.ts";

const STATISTICS = ["count", "samples", "mean", "p50", "p75", "p95", "p99"] as const;
const RATINGS = ["good", "needsImprovement", "poor"] as const;

type Cell = string | number | null | undefined;
type Column<Item> = [name: string, read: (item: Item) => Cell];

const table = <Item>(columns: Column<Item>[], items: Item[]) =>
  toCsv([columns.map(([name]) => name), ...items.map((item) => columns.map(([, read]) => read(item)))]);
const isoTime = ({ time }: { time: number }) => new Date(time).toISOString();

export function answerAsCsv({ rows }: Answer, plan: Plan): string {
  const { dimensions, sums, measures }: Shape = DATASETS[plan.dataset];
  const statistics = plan.dataset === "vitals" ? [...STATISTICS, ...RATINGS] : STATISTICS;
  const named = (name: string, part: "labels" | "sums"): Column<Row> => [
    name,
    (row) => (row[part] as Record<string, Cell>)[name],
  ];
  return table<Row>(
    [
      [plan.byTime ? "time" : "last_seen", isoTime],
      ...plan.group.map((dimension) => named(dimensions[dimension] ?? "", "labels")),
      ["count", (row) => row.count],
      ["samples", (row) => row.samples],
      ...sums.map((name) => named(name, "sums")),
      ...measures.flatMap((name) =>
        statistics.map(
          (statistic): Column<Row> => [
            `${name}_${statistic}`,
            (row) => (row.measures as Record<string, Distribution>)[name]?.[statistic],
          ],
        ),
      ),
    ],
    rows,
  );
}

const EVENT_FIELDS = [
  "requestId",
  "rule",
  "source",
  "action",
  "reason",
  "status",
  "score",
  "method",
  "host",
  "path",
  "country",
  "network",
  "userAgent",
] as const;

export function eventsAsCsv(events: StoredEvent[]): string {
  return table<StoredEvent>(
    [
      ["time", isoTime],
      ...EVENT_FIELDS.map((name): Column<StoredEvent> => [name, (event) => event[name]]),
      ["enforced", ({ enforced }) => String(enforced)],
      ["attack", ({ finding }) => finding?.attack],
      ["field", ({ finding }) => finding?.field],
      ["spanStart", ({ finding }) => finding?.span[0]],
      ["spanEnd", ({ finding }) => finding?.span[1]],
      ["match", ({ finding }) => finding?.excerpt?.match],
      ["effect", ({ finding }) => finding?.reason],
      ["address", ({ address }) => address],
    ],
    events,
  );
}
