import type { Dimension, Measure, Row } from "../../../worker/analytics/wire.ts";
import { Breakdown } from "../../components/breakdown.tsx";
import { exportOnly, minor, numberColumn } from "../../components/columns.tsx";
import { SwitchOn } from "../../components/next-step.tsx";
import { Stat } from "../../components/stat.tsx";
import { useQuery } from "../../state/load.ts";
import { useStatus } from "../../state/status.ts";
import { bandwidth, count, counted, duration, type Format, orDash } from "../../text/format.ts";

type Tests = Row<"speedtests">;

const MEASURES: [key: Measure<"speedtests">, title: string, format: Format][] = [
  ["download", "Download", bandwidth],
  ["upload", "Upload", bandwidth],
  ["latency", "Latency", duration],
  ["jitter", "Jitter", duration],
  ["download_latency", "Latency, downloading", duration],
  ["upload_latency", "Latency, uploading", duration],
];

const COLUMNS = [
  numberColumn("Tests", count, (row: Tests) => row.count),
  ...MEASURES.flatMap(([key, title, format]) => {
    const mean = numberColumn(title, format, ({ measures }: Tests) => measures[key].mean);
    const p95 = numberColumn(`${title} p95`, format, ({ measures }: Tests) => measures[key].p95);
    const show = (row: Tests) => (
      <>
        {mean.show?.(row)}
        {row.measures[key].samples > 1 && <span class="second">p95 {p95.show?.(row)}</span>}
      </>
    );
    return [key === "download" ? { ...mean, show } : minor({ ...mean, show }), exportOnly(p95)];
  }),
];

export function SpeedStats() {
  const load = useQuery("speedtests");
  return (
    <div class="stats">
      {MEASURES.slice(0, 4).map(([key, title, format]) => (
        <Stat
          key={key}
          title={title}
          load={load}
          read={({ total: { measures } }) => [
            orDash(format, measures[key].p50),
            measures[key].samples > 0
              ? `median of ${counted(measures[key].samples, "test")}`
              : "not measured",
          ]}
        />
      ))}
    </div>
  );
}

export function SpeedTests({
  dimensions,
}: {
  dimensions: readonly [Dimension<"speedtests">, ...Dimension<"speedtests">[]];
}) {
  const empty = useStatus().speedtest.enabled ? (
    <>
      No finished tests in this time range.{" "}
      <a href="speed/" target="_blank" rel="noopener">
        Run one
      </a>
      , or send that link to a visitor.
    </>
  ) : (
    <SwitchOn feature="speed test" section="speedtest" />
  );
  return (
    <Breakdown
      title="Speed tests"
      hint="The mean of each, and its p95"
      dataset="speedtests"
      columns={COLUMNS}
      {...{ dimensions, empty }}
    />
  );
}
