import uPlot from "uplot";
import { MINUTE } from "../../worker/analytics/time.ts";
import { clock, date, utcDate } from "../text/format.ts";
import { drawMarks } from "./marks.ts";
import type { ChartData, Series } from "./series.ts";

export const PLOT_HEIGHT = 220;
const MOST_DOTS = 50;
const LETTER_WIDTH = 6.5;
const TIME_TICKS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 14_400, 43_200, 86_400];
const WHOLE_TICKS = Array.from({ length: 15 }, (_, power) =>
  [1, 2, 5].map((unit) => unit * 10 ** power),
).flat();

export interface PlotEvents {
  /** The pointer is over this step, `left` pixels across the chart; or has left it. */
  hover(at: { index: number; left: number } | undefined): void;
  zoom(from: number, to: number): void;
}

/** Draws a chart in the theme's present colours. */
export function createPlot(parent: HTMLElement, chart: ChartData, events: PlotEvents): uPlot {
  const style = getComputedStyle(parent);
  const colour = (name: string) => style.getPropertyValue(`--${name}`);
  const text = { stroke: colour("muted"), font: `11px ${style.fontFamily}`, ticks: { show: false }, gap: 8 };
  const { steps, stepSize, axis, shape, format } = chart;
  const timed = typeof axis === "string";
  const start = steps[0] ?? 0;

  const options: uPlot.Options = {
    width: parent.clientWidth,
    height: PLOT_HEIGHT,
    ms: 1,
    padding: [10, 22, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { x: timed, setScale: false, dist: 8 } },
    scales: { x: { time: timed, range: [start, start + steps.length * stepSize] }, y: verticalScale(chart) },
    axes: [
      { ...text, size: 26, grid: { show: false }, ...horizontalTicks(chart) },
      {
        ...text,
        size: (_, labels) => 12 + LETTER_WIDTH * Math.max(3, ...(labels ?? []).map(({ length }) => length)),
        space: 30,
        grid: { stroke: colour("line"), width: 1 },
        values: (_, ticks) => ticks.map((tick) => (tick === null ? "" : format(tick))),
        ...(shape === "bars" && (timed ? { incrs: WHOLE_TICKS } : { splits: powersOfTen })),
      },
    ],
    series: [{}, ...chart.series.map((series) => look(shape, series, colour(series.colour))).reverse()],
    hooks: {
      draw: [(plot) => drawMarks(plot, chart, colour)],
      setCursor: [
        ({ cursor: { idx, left = 0 }, over }) =>
          events.hover(typeof idx === "number" ? { index: idx, left: left + over.offsetLeft } : undefined),
      ],
      setSelect: [
        (plot) => {
          const { left, width } = plot.select;
          const timeAt = (position: number) => Math.round(plot.posToVal(position, "x"));
          if (width > 0) events.zoom(timeAt(left), timeAt(left + width));
        },
      ],
    },
  };
  if (axis === "day") options.tzDate = (time) => uPlot.tzDate(new Date(time), "Etc/UTC");
  return new uPlot(options, [steps.map((step) => step + stepSize / 2), ...stacked(chart).reverse()], parent);
}

/** Each bar stands for the sum so far, and the tallest is drawn first. */
function stacked({ shape, series, steps }: ChartData): (number | null)[][] {
  if (shape === "line") return series.map(({ values }) => values);
  const tops = steps.map(() => 0);
  return series.map(({ values }) =>
    values.map((value, index) => {
      if (!value) return null;
      tops[index] = (tops[index] ?? 0) + value;
      return tops[index];
    }),
  );
}

function look(shape: ChartData["shape"], { values }: Series, colour: string): uPlot.Series {
  if (shape === "line") {
    const show = values.filter((value) => value !== null).length <= MOST_DOTS;
    return { stroke: colour, width: 2, spanGaps: true, points: { size: 5, fill: colour, show } };
  }
  return { fill: colour, width: 0, points: { show: false }, paths: uPlot.paths.bars?.({ size: [0.76, 44] }) };
}

function verticalScale({ axis, limits }: ChartData): uPlot.Scale {
  if (typeof axis !== "string") return { distr: 3, range: (_, __, most) => [0.5, Math.max(10, most * 1.5)] };
  const least = limits?.[0]?.at ?? 1;
  return { range: (_, __, most) => [0, Math.max(least, most) * 1.1] };
}

const powersOfTen = (_: uPlot, __: number, ___: number, most: number) =>
  Array.from({ length: Math.floor(Math.log10(most)) + 1 }, (_, power) => 10 ** power);

function horizontalTicks({ axis, steps, stepSize }: ChartData): uPlot.Axis {
  if (typeof axis !== "string") return { space: 40 };
  const label = (time: number) => {
    if (axis === "day") return utcDate(time);
    return clock(time) === "00:00" && steps.length > 1 ? date(time) : clock(time);
  };
  return {
    space: 64,
    incrs: TIME_TICKS.map((minutes) => minutes * MINUTE).filter((size) => size >= stepSize),
    values: (_, ticks) => ticks.map(label),
  };
}
