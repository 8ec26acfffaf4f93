import { STEP } from "../../worker/analytics/time.ts";
import type { Dataset, Dimension, Interval, Row, Scope } from "../../worker/analytics/wire.ts";
import type { Colour } from "../components/split-bar.tsx";
import type { Format } from "../text/format.ts";

export interface Series {
  name: string;
  colour: Colour;
  /** One for each step of the chart. Null where nothing was measured. */
  values: (number | null)[];
  /** What a click on its name in the legend filters by. */
  filter?: { of: Dimension; value: string };
}

/** Something that happened at a step. */
export interface Mark {
  at: number;
  label: string;
  colour: Colour;
}

export interface ChartData {
  /** Bars are stacked. */
  shape: "bars" | "line";
  /** Time, or numbered bins under a logarithmic scale. */
  axis: Interval | { title: string };
  /** Where each step starts. */
  steps: number[];
  stepSize: number;
  series: Series[];
  format: Format;
  /** Horizontal lines, such as a vital's thresholds. */
  limits?: Mark[];
  marks?: Mark[];
}

/** Every step of an answer's range, with or without data. */
export function timeAxis({ from, to, interval }: Scope): Pick<ChartData, "axis" | "steps" | "stepSize"> {
  const stepSize = STEP[interval];
  const steps = Array.from(
    { length: Math.ceil((to - from) / stepSize) },
    (_, index) => from + index * stepSize,
  );
  return { axis: interval, steps, stepSize };
}

export function sumByStep<D extends Dataset>(
  steps: number[],
  rows: Row<D>[],
  amount: (row: Row<D>) => number,
): number[] {
  const sums = new Map<number, number>();
  for (const row of rows) sums.set(row.time, (sums.get(row.time) ?? 0) + amount(row));
  return steps.map((step) => sums.get(step) ?? 0);
}

export const sum = (values: (number | null)[]): number =>
  values.reduce<number>((total, value) => total + (value ?? 0), 0);
