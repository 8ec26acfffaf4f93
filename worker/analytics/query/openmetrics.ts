import type { Answer, Dataset, Distribution, Row } from "../wire.ts";

const QUANTILES = { "0.5": "p50", "0.75": "p75", "0.95": "p95", "0.99": "p99" } as const;
const RATINGS = { good: "good", "needs-improvement": "needsImprovement", poor: "poor" } as const;

type Sample = [extraLabels: Record<string, string>, value: number | null | undefined];

/** Every figure is a gauge, since it covers the query's range and can fall. */
export function answerAsOpenMetrics({ rows, total }: Answer, dataset: Dataset): string {
  function family(name: string, samplesOf: (row: Row) => Sample[]): string[] {
    const metric = `merlon_${dataset}${name}`.toLowerCase();
    const lines = rows.flatMap((row) =>
      samplesOf(row)
        .filter(([, value]) => typeof value === "number")
        .map(([extra, value]) => `${metric}${labelSet({ ...row.labels, ...extra })} ${value}`),
    );
    return lines.length > 0 ? [`# TYPE ${metric} gauge`, ...lines] : [];
  }

  const measureFamilies = (name: string) => {
    const of = (row: Row) => (row.measures as Record<string, Distribution>)[name];
    const each = (label: string, keys: Record<string, Exclude<keyof Distribution, "thin">>) => (row: Row) =>
      Object.entries(keys).map(([value, key]): Sample => [{ [label]: value }, of(row)?.[key]]);
    return [
      ...family(`_${name}`, each("quantile", QUANTILES)),
      ...family(`_${name}_mean`, (row) => [[{}, of(row)?.mean]]),
      ...family(`_${name}_observations`, (row) => [[{}, of(row)?.count]]),
      ...family(`_${name}_ratings`, each("rating", RATINGS)),
    ];
  };

  return [
    ...family("", (row) => [[{}, row.count]]),
    ...Object.keys(total.sums).flatMap((name) =>
      family(`_${name}`, (row) => [[{}, (row.sums as Record<string, number>)[name]]]),
    ),
    ...Object.keys(total.measures).flatMap(measureFamilies),
    "# EOF\n",
  ].join("\n");
}

function labelSet(labels: Record<string, string | undefined>): string {
  const pairs = Object.entries(labels).map(
    ([name, value = ""]) => `${name}="${value.replace(/[\\"]/g, "\\$&").replaceAll("\n", "\\n")}"`,
  );
  return pairs.length > 0 ? `{${pairs.join(",")}}` : "";
}
