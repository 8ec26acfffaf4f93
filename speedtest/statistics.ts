export interface Summary {
  count: number;
  min: number;
  mean: number;
  p25: number;
  p50: number;
  p75: number;
  p90: number;
  p95: number;
  max: number;
}

export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

/** Percentiles interpolate between neighbours, as a spreadsheet's PERCENTILE does. Null without values. */
export function summarize(values: readonly number[]): Summary | null {
  if (values.length === 0) return null;
  const sorted = [...values].sort((a, b) => a - b);
  const at = (fraction: number) => {
    const rank = fraction * (sorted.length - 1);
    const [below = 0, above = below] = sorted.slice(Math.floor(rank), Math.floor(rank) + 2);
    return below + (above - below) * (rank % 1);
  };
  const count = values.length;
  const quartiles = { p25: at(0.25), p50: at(0.5), p75: at(0.75) };
  return {
    count,
    min: at(0),
    mean: sum(values) / count,
    ...quartiles,
    p90: at(0.9),
    p95: at(0.95),
    max: at(1),
  };
}

/** How far each value lies from the one before it. Jitter is the mean of these. */
export function steps(values: readonly number[]): number[] {
  return values.slice(1).map((value, index) => Math.abs(value - (values[index] ?? value)));
}

/** How far the mean of these values is likely to be from the true mean. */
export function standardError(values: readonly number[]): number {
  const mean = sum(values) / values.length;
  return Math.sqrt(sum(values.map((value) => (value - mean) ** 2))) / values.length;
}
