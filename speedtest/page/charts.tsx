// Charts are stretched to their boxes. Strokes keep their width, so a dot is drawn as a line of no length.
import type { ComponentChildren } from "preact";
import { formatWithUnit, inUnit, MEASURE_NAMES, unitOf } from "../format.ts";
import { type Direction, type Measure, type Sample, select, valuesOf } from "../result.ts";
import { summarize } from "../statistics.ts";

const PHASES = ["idle", "download", "upload"] as const;
/** A chart starts this wide in time, so that its first samples do not fill it. */
const LEAST_SPAN_MS = 3000;

/** A round number a little above all the values, whose half is round too. */
function axisEnd(values: readonly number[]): number {
  const most = Math.max(1, ...values) * 1.04;
  const power = 10 ** Math.floor(Math.log10(most));
  return power * ([1.2, 1.6, 2, 3, 4, 6, 8].find((step) => step * power >= most) ?? 10);
}

function tickLabel(measure: Measure, value: number): string {
  return inUnit(measure, value).toLocaleString("en-US", { maximumSignificantDigits: 2 });
}

/** Maps a sample to "x y" in a box of 100 by 100. */
function placeIn(samples: readonly Sample[], top: number): (sample: Sample) => string {
  const start = samples[0]?.at ?? 0;
  const span = Math.max(LEAST_SPAN_MS, (samples.at(-1)?.at ?? 0) - start);
  return ({ at, value }) =>
    `${(((at - start) / span) * 100).toFixed(2)} ${(100 - (value / top) * 100).toFixed(2)}`;
}

const dots = (places: string[]) => places.map((place) => `M${place}h0`).join("");

function Plot(props: { label: string; measure: Measure; top: number | null; children: ComponentChildren }) {
  const { label, measure, top, children } = props;
  return (
    <div class="plot" role="img" aria-label={label}>
      <span class="top">{top !== null && `${tickLabel(measure, top)} ${unitOf(measure)}`}</span>
      <svg viewBox="0 0 100 100" preserveAspectRatio="none" aria-hidden="true">
        <path class="grid" d="M0 0H100M0 50H100M0 100H100" />
        {children}
      </svg>
    </div>
  );
}

export function RateChart(props: { direction: Direction; samples: Sample[]; headline: number | null }) {
  const { direction, samples, headline } = props;
  const rates = samples.filter(({ phase, kind }) => phase === direction && kind !== "ping");
  const top = axisEnd(valuesOf(rates));
  const places = rates.map(placeIn(rates, top));
  const label = `${MEASURE_NAMES[direction]} rate over time, ${rates.length} samples`;
  return (
    <Plot label={label} measure={direction} top={headline === null ? null : top}>
      {headline !== null && (
        <>
          <path class="area" d={`M0 100L${places.join("L")}V100Z`} />
          <path class="level" d={`M0 ${100 - (headline / top) * 100}H100`} />
          <path class="line" d={`M${places.join("L")}`} />
        </>
      )}
    </Plot>
  );
}

export function PingChart({ samples }: { samples: Sample[] }) {
  const pings = samples.filter(({ kind }) => kind === "ping");
  const top = axisEnd(valuesOf(pings));
  const place = placeIn(pings, top);
  return (
    <Plot
      label={`Latency over time, ${pings.length} pings`}
      measure="latency"
      top={pings.length > 0 ? top : null}
    >
      {PHASES.map((phase) => (
        <path key={phase} class={`dots ${phase}`} d={dots(select(pings, phase, "ping").map(place))} />
      ))}
    </Plot>
  );
}

export interface Series {
  name: string;
  /** Picks the colour. */
  phase: Sample["phase"];
  values: number[];
}

function Box({
  series: { name, phase, values },
  measure,
  end,
}: {
  series: Series;
  measure: Measure;
  end: number;
}) {
  const summary = summarize(values);
  if (!summary) return null;
  const { min, p25, p50, p75, max, count } = summary;
  const x = (value: number) => ((value / end) * 100).toFixed(2);
  const said = (value: number) => formatWithUnit(measure, value);
  const label = `Range ${said(min)} to ${said(max)}, quartiles ${said(p25)} and ${said(p75)}`;
  return (
    <li class={phase}>
      <p>
        <span>
          {name} <small>{count === 1 ? "1 sample" : `${count} samples`}</small>
        </span>
        <span>
          <span class="unseen">median </span>
          {said(p50)}
        </span>
      </p>
      <svg viewBox="0 0 100 30" preserveAspectRatio="none" role="img">
        <title>{label}</title>
        <path class="grid" d="M0 0V30M50 0V30M100 0V30" />
        <path
          class="range"
          d={`M${x(min)} 6V14M${x(min)} 10H${x(p25)}M${x(p75)} 10H${x(max)}M${x(max)} 6V14`}
        />
        <path class="box" d={`M${x(p25)} 3H${x(p75)}V17H${x(p25)}Z`} />
        <path class="line" d={`M${x(p50)} 3V17`} />
        <path class="dots" d={dots(values.map((value, index) => `${x(value)} ${23 + (index % 3) * 2}`))} />
      </svg>
    </li>
  );
}

/** Box plots on one axis that starts at zero. */
export function BoxPlots({ measure, series }: { measure: Measure; series: Series[] }) {
  const end = axisEnd(series.flatMap(({ values }) => values));
  return (
    <>
      <ul class="boxes">
        {series.map((one) => (
          <Box key={one.name} series={one} measure={measure} end={end} />
        ))}
      </ul>
      <p class="axis" aria-hidden="true">
        <span>0</span>
        <span>{tickLabel(measure, end / 2)}</span>
        <span>
          {tickLabel(measure, end)} {unitOf(measure)}
        </span>
      </p>
    </>
  );
}
