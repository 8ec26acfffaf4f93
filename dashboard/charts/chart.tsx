import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Swatch } from "../components/split-bar.tsx";
import { Untrusted } from "../components/text.tsx";
import { go } from "../state/place.ts";
import { dateAndClock, orDash, utcDate } from "../text/format.ts";
import { createPlot, PLOT_HEIGHT } from "./plot.ts";
import type { ChartData } from "./series.ts";

type Hover = { index: number; left: number };

export function stepName({ axis, stepSize }: ChartData, step: number): string {
  if (typeof axis !== "string") return `${step + 1} to ${step + stepSize}`;
  return axis === "day" ? `${utcDate(step)} (UTC)` : dateAndClock(step);
}

export function Chart({ title, chart }: { title: string; chart: ChartData }) {
  const frame = useRef<HTMLDivElement>(null);
  const [hover, setHover] = useState<Hover>();

  useLayoutEffect(() => {
    const parent = frame.current;
    if (!parent) return undefined;
    const zoom = (from: number, to: number) => go({ range: undefined, from: String(from), to: String(to) });
    const draw = () => createPlot(parent, chart, { hover: setHover, zoom });
    let plot = draw();
    const redraw = () => {
      plot.destroy();
      plot = draw();
    };
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", redraw);
    const resizes = new ResizeObserver(() =>
      plot.setSize({ width: parent.clientWidth, height: PLOT_HEIGHT }),
    );
    resizes.observe(parent);
    return () => {
      scheme.removeEventListener("change", redraw);
      resizes.disconnect();
      plot.destroy();
    };
    // A refresh that changes nothing must not take the chart from under the pointer.
  }, [JSON.stringify(chart), chart.format]);

  return (
    <div class="chart">
      <div ref={frame} role="img" aria-label={`${title}, as a chart. The Table button gives its figures.`} />
      {hover && <Tooltip chart={chart} hover={hover} width={frame.current?.clientWidth ?? 0} />}
    </div>
  );
}

function Tooltip({
  chart,
  hover: { index, left },
  width,
}: {
  chart: ChartData;
  hover: Hover;
  width: number;
}) {
  const step = chart.steps[index];
  if (step === undefined) return null;
  return (
    <div
      class="tooltip"
      style={left > width / 2 ? { right: `${width - left + 12}px` } : { left: `${left + 12}px` }}
    >
      <strong>{stepName(chart, step)}</strong>
      {chart.series
        .filter(({ values }) => chart.shape === "line" || values[index])
        .map(({ name, colour, values }) => (
          <p key={name}>
            <Swatch colour={colour} />
            <Untrusted text={name} />
            <b>{orDash(chart.format, values[index])}</b>
          </p>
        ))}
    </div>
  );
}
