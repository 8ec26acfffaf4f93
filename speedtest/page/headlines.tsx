import { formatValue, MAY_BE_LOW, MEASURE_NAMES, NOT_MEASURED, unitOf } from "../format.ts";
import { BANDS, type Ratings } from "../ratings.ts";
import type { Direction, Measure } from "../result.ts";
import { PingChart, RateChart } from "./charts.tsx";
import type { Test } from "./use-test.ts";

const USES: Record<keyof Ratings, string> = {
  streaming: "Streaming",
  gaming: "Gaming",
  calls: "Video calls",
};

/** A figure that is still to come is a dash, and one that never came says so. Neither is a 0. */
function Missing({ test }: { test: Test }) {
  if (test.result.status !== "running") return <span class="missing">{NOT_MEASURED}</span>;
  return (
    <span class="pending" role="img" aria-label="not measured yet">
      –
    </span>
  );
}

function Figure({ test, measure }: { test: Test; measure: Measure }) {
  const value = test.result[measure];
  return (
    <span class="figure" data-measure={measure}>
      {value === null ? (
        <Missing test={test} />
      ) : (
        <>
          <b>{formatValue(measure, value)}</b> {unitOf(measure)}
        </>
      )}
    </span>
  );
}

function Bandwidth({ test, direction }: { test: Test; direction: Direction }) {
  const { samples, mayBeLow, [direction]: headline } = test.result;
  return (
    <section class={`card headline ${direction}`} data-active={test.phase === direction}>
      <h2 class="key">{MEASURE_NAMES[direction]}</h2>
      <Figure test={test} measure={direction} />
      {!test.phase && mayBeLow.includes(direction) && <p class="note">{MAY_BE_LOW}.</p>}
      <RateChart direction={direction} samples={samples} headline={headline} />
    </section>
  );
}

function Latency({ test }: { test: Test }) {
  return (
    <section class="card headline idle" data-active={test.phase === "idle"}>
      <div class="pair">
        {(["latency", "jitter"] as const).map((measure) => (
          <div key={measure}>
            <h2 class={measure === "latency" ? "key" : ""}>{MEASURE_NAMES[measure]}</h2>
            <Figure test={test} measure={measure} />
          </div>
        ))}
      </div>
      <PingChart samples={test.result.samples} />
      <dl class="loaded">
        {(["download", "upload"] as const).map((direction) => (
          <div key={direction} class={direction}>
            <dt class="key">While {direction}ing</dt>
            <dd>
              <Figure test={test} measure={`${direction}Latency`} />
            </dd>
          </div>
        ))}
      </dl>
    </section>
  );
}

export function Headlines({ test }: { test: Test }) {
  return (
    <div class="columns">
      <Bandwidth test={test} direction="download" />
      <Bandwidth test={test} direction="upload" />
      <Latency test={test} />
    </div>
  );
}

export function Uses({ test }: { test: Test }) {
  return (
    <section class="card" aria-label="What this link is good for">
      <dl class="uses">
        {(Object.keys(USES) as (keyof Ratings)[]).map((use) => {
          const rating = test.phase ? null : test.result.ratings[use];
          const level = rating ? BANDS.indexOf(rating) : -1;
          return (
            <div key={use}>
              <dt>{USES[use]}</dt>
              <dd data-rating={rating}>
                {rating ? <b>{rating}</b> : <Missing test={test} />}
                <span class="meter" aria-hidden="true">
                  {BANDS.map((band, index) => (
                    <i key={band} class={index <= level ? "on" : ""} />
                  ))}
                </span>
              </dd>
            </div>
          );
        })}
      </dl>
    </section>
  );
}
