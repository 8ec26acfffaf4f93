import { formatBytes, formatValue, MEASURE_NAMES, MEASURES, NOT_MEASURED, toCsv, unitOf } from "../format.ts";
import {
  type Direction,
  type Measure,
  type Phase,
  type Result,
  type Sample,
  select,
  valuesOf,
} from "../result.ts";
import { BoxPlots, type Series } from "./charts.tsx";

const STATISTICS = ["min", "mean", "p25", "p50", "p75", "p90", "p95", "max"] as const;
const PING_NAMES: Record<Phase, string> = { idle: "Idle", download: "Downloading", upload: "Uploading" };

const METHOD = {
  "Download and upload":
    "Single transfers grow from 10 KB, and then several run at once until the rate stops rising. The figure is the 90th percentile of the rate over windows of about a second on that full link. Uploads are counted as they reach the server.",
  Latency:
    "The median round trip of small pings on the idle link. Pings go on while the link is full in each direction, and their median is the latency under load.",
  Jitter: "The mean difference between one ping's round trip and the next.",
  Ratings:
    "Each adds up points for latency and for its rise under load. Streaming also counts download, and calls count jitter. A link that queues under load rates low however fast it is. Packet loss is not measured.",
};

function bySize(samples: Sample[], phase: Direction): Series[] {
  const transfers = select(samples, phase, "transfer");
  const sizes = [...new Set(transfers.map(({ bytes }) => bytes))].map((size) => ({
    name: formatBytes(size),
    phase,
    values: valuesOf(transfers.filter(({ bytes }) => bytes === size)),
  }));
  return [...sizes, { name: "Full link", phase, values: valuesOf(select(samples, phase, "full")) }];
}

function Distribution({ title, measure, series }: { title: string; measure: Measure; series: Series[] }) {
  return (
    <div class="card">
      <h3>{title}</h3>
      {series.some(({ values }) => values.length > 0) ? (
        <BoxPlots measure={measure} series={series} />
      ) : (
        <p class="note">No samples.</p>
      )}
    </div>
  );
}

export function Distributions({ samples }: { samples: Sample[] }) {
  const pings = (Object.keys(PING_NAMES) as Phase[]).map((phase) => ({
    name: PING_NAMES[phase],
    phase,
    values: valuesOf(select(samples, phase, "ping")),
  }));
  return (
    <section class="part">
      <h2>Every sample</h2>
      <p class="note">
        Each dot is a sample. A box spans the middle half, with a bar at the median and whiskers to the
        extremes. Small transfers read low, because much of their time is a round trip.
      </p>
      <div class="columns">
        <Distribution
          title="Download, by transfer size"
          measure="download"
          series={bySize(samples, "download")}
        />
        <Distribution title="Upload, by transfer size" measure="upload" series={bySize(samples, "upload")} />
        <Distribution title="Latency, by load" measure="latency" series={pings} />
      </div>
    </section>
  );
}

function save(name: string, type: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

function Row({ result, measure }: { result: Result; measure: Measure }) {
  const summary = result.summaries[measure];
  return (
    <tr>
      <th scope="row">
        {MEASURE_NAMES[measure]} <small>{unitOf(measure)}</small>
      </th>
      {summary ? (
        [...STATISTICS.map((name) => formatValue(measure, summary[name])), summary.count].map(
          (cell, index) => <td key={index}>{cell}</td>,
        )
      ) : (
        <td colSpan={STATISTICS.length + 1}>
          <span class="missing">{NOT_MEASURED}</span>
        </td>
      )}
    </tr>
  );
}

export function Statistics({ result }: { result: Result }) {
  const name = `speed-test-${result.startedAt.slice(0, 19).replaceAll(":", "-")}`;
  return (
    <section class="part">
      <div class="title">
        <h2 id="statistics">Statistics</h2>
        <button type="button" onClick={() => save(`${name}.csv`, "text/csv", toCsv(result.samples))}>
          Save CSV
        </button>
        <button
          type="button"
          onClick={() => save(`${name}.json`, "application/json", JSON.stringify(result, null, 2))}
        >
          Save JSON
        </button>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must be reachable by keyboard */}
      <section class="card scrolls" tabIndex={0} aria-labelledby="statistics">
        <table>
          <thead>
            <tr>
              {["Measure", ...STATISTICS, "samples"].map((column) => (
                <th key={column} scope="col">
                  {column}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {MEASURES.map((measure) => (
              <Row key={measure} result={result} measure={measure} />
            ))}
          </tbody>
        </table>
      </section>
    </section>
  );
}

export function Method() {
  return (
    <section class="part">
      <h2>How the figures are computed</h2>
      <dl class="method">
        {Object.entries(METHOD).map(([term, sentence]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{sentence}</dd>
          </div>
        ))}
      </dl>
    </section>
  );
}
