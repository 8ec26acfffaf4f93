import { render } from "preact";
import { DEFAULT_DEADLINE_MS, DEFAULT_MAX_BYTES } from "../engine.ts";
import { formatBytes, formatWithUnit } from "../format.ts";
import { Distributions, Method, Statistics } from "./details.tsx";
import { Headlines, Uses } from "./headlines.tsx";
import { type Test, useTest } from "./use-test.ts";

/** Half of the site's allowance leaves room for a second test. */
const MAX_BYTES = Math.min(DEFAULT_MAX_BYTES, Number(document.body.dataset.allowance) / 2);

const DOING = { idle: "Measuring latency…", download: "Measuring download…", upload: "Measuring upload…" };
const ENDINGS = {
  running: "Ready.",
  complete: "Finished.",
  partial: "Only partly measured.",
  cancelled: "Cancelled.",
  failed: "Nothing could be measured.",
};

function Controls({ test }: { test: Test }) {
  const { result, phase, begun } = test;
  const figures = (["download", "upload", "latency", "jitter"] as const)
    .map((measure) => `${measure} ${formatWithUnit(measure, result[measure])}`)
    .join(", ");

  function press({ detail: clicks }: MouseEvent): void {
    // The second click of a double click would undo the first.
    if (clicks > 1) return;
    if (phase) test.cancel();
    else test.start();
  }

  return (
    <section class="card controls" aria-label="Run the test">
      {/* One button changes its role, so that keyboard focus stays on it throughout. */}
      <button type="button" class={phase ? "" : "primary"} onClick={press}>
        {phase ? "Cancel" : begun ? "Test again" : "Start test"}
      </button>
      <div>
        <p class="status">
          <span role="status">
            {phase ? DOING[phase] : ENDINGS[result.status]}
            {begun && !phase && <span class="unseen"> Results: {figures}.</span>}
          </span>
          {result.bytes > 0 && (
            <span class="used">
              {formatBytes(result.bytes)} in {(result.duration / 1000).toFixed(1)} s
            </span>
          )}
        </p>
        <p class="note">
          A test uses at most {formatBytes(MAX_BYTES)}, and far less on a slow link. It ends within{" "}
          {DEFAULT_DEADLINE_MS / 1000} seconds. This site stores the figures of a finished test with your
          network and country, but not your address.
        </p>
      </div>
    </section>
  );
}

function Page() {
  const test = useTest(MAX_BYTES);
  const { result } = test;
  return (
    <>
      <header>
        <img src="icon.svg" alt="" width="36" height="36" />
        <div>
          <h1>Speed test</h1>
          <p class="note">Between this device and {location.host}</p>
        </div>
      </header>
      <main>
        <Controls test={test} />
        {result.problems.length > 0 && (
          <div class="notice" role="alert">
            {result.problems.map((problem) => (
              <p key={problem}>{problem}</p>
            ))}
          </div>
        )}
        <Headlines test={test} />
        <Uses test={test} />
        {!test.phase && result.samples.length > 0 && (
          <>
            <Distributions samples={result.samples} />
            <Statistics result={result} />
          </>
        )}
        <Method />
      </main>
    </>
  );
}

render(<Page />, document.body);
