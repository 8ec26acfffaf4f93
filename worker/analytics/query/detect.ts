// Finds anomalies and change points in a series of numbers.

const BASELINE_POINTS = 40;
const ANOMALY_DEVIATIONS = 4;

const MIN_SEGMENT = 5;
/** A split counts if no shuffle matches it, which is p = 0.005. */
const PERMUTATIONS = 199;
const MAX_CHANGE_POINTS = 8;
const MIN_BLOCKS = 10;

export const mean = (values: readonly number[]) =>
  values.reduce((sum, value) => sum + value, 0) / values.length;

/** Points 4 standard deviations above the 40 before. `leastDeviation` keeps a flat series from making any rise infinite. */
export function anomalies(
  series: readonly number[],
  leastDeviation: number,
): { index: number; baseline: number }[] {
  return series.flatMap((value, index) => {
    if (index < BASELINE_POINTS) return [];
    const before = series.slice(index - BASELINE_POINTS, index);
    const baseline = mean(before);
    const squares = before.reduce((sum, point) => sum + (point - baseline) ** 2, 0);
    const deviation = Math.max(Math.sqrt(squares / (BASELINE_POINTS - 1)), leastDeviation);
    return value > baseline + ANOMALY_DEVIATIONS * deviation ? [{ index, baseline }] : [];
  });
}

/**
 * The first index of each new level, ascending, by e-divisive (Matteson and James, 2014): split where the energy
 * distance between the two sides is greatest, keep the split if a permutation test supports it, and repeat on each side.
 */
export function changePoints(series: readonly number[]): number[] {
  const random = seededRandom();
  const found: number[] = [];
  const segments = [{ start: 0, values: series }];
  for (const { start, values } of segments) {
    const { index, distance } = bestSplit(values);
    if (found.length === MAX_CHANGE_POINTS || distance <= 0) continue;
    const [left, right] = [values.slice(0, index), values.slice(index)];
    if (isMatchedByChance(values, distance, blockLength(left, right), random)) continue;
    found.push(start + index);
    segments.push({ start, values: left }, { start: start + index, values: right });
  }
  return found.sort((a, b) => a - b);
}

/** Moves the split along one point at a time, so all splits together cost one pass over the pairs. */
function bestSplit(values: readonly number[]): { index: number; distance: number } {
  const size = values.length;
  const toEarlier = new Float64Array(size);
  const toLater = new Float64Array(size);
  for (let later = 1; later < size; later++) {
    for (let earlier = 0; earlier < later; earlier++) {
      const gap = Math.abs((values[later] ?? 0) - (values[earlier] ?? 0));
      toEarlier[later] = (toEarlier[later] ?? 0) + gap;
      toLater[earlier] = (toLater[earlier] ?? 0) + gap;
    }
  }
  const allPairs = toLater.reduce((sum, gap) => sum + gap, 0);
  let withinLeft = 0;
  let withinRight = allPairs;
  let best = { index: 0, distance: 0 };
  for (let left = 1; left <= size - MIN_SEGMENT; left++) {
    withinLeft += toEarlier[left - 1] ?? 0;
    withinRight -= toLater[left - 1] ?? 0;
    if (left < MIN_SEGMENT) continue;
    const right = size - left;
    const across = (allPairs - withinLeft - withinRight) / (left * right);
    const energy = 2 * (across - withinLeft / (left * (left - 1)) - withinRight / (right * (right - 1)));
    const distance = ((left * right) / size) * energy;
    if (distance > best.distance) best = { index: left, distance };
  }
  return best;
}

/**
 * Vitals drift with the time of day, and shuffling single points would make each drift look like a step.
 * So neighbours are shuffled together, as many as are alike once the step itself is taken out.
 */
function blockLength(left: readonly number[], right: readonly number[]): number {
  const residuals = [left, right].flatMap((side) => {
    const level = mean(side);
    return side.map((value) => value - level);
  });
  const variance = residuals.reduce((sum, value) => sum + value * value, 0);
  const covariance = residuals.reduce((sum, value, index) => sum + value * (residuals[index - 1] ?? 0), 0);
  const correlation = variance > 0 ? covariance / variance : 0;
  const alike = Math.round((1 + correlation) / (1 - correlation));
  return Math.max(1, Math.min(alike, Math.floor(residuals.length / MIN_BLOCKS)));
}

function isMatchedByChance(
  values: readonly number[],
  distance: number,
  block: number,
  random: () => number,
): boolean {
  const blocks = Array.from({ length: Math.ceil(values.length / block) }, (_, index) =>
    values.slice(index * block, (index + 1) * block),
  );
  for (let round = 0; round < PERMUTATIONS; round++) {
    const shuffled = blocks.map((points) => ({ points, order: random() })).sort((a, b) => a.order - b.order);
    if (bestSplit(shuffled.flatMap(({ points }) => points)).distance >= distance) return true;
  }
  return false;
}

/** The same series must give the same findings each time that it is asked about. */
function seededRandom(): () => number {
  let state = 1;
  return () => {
    state = (state * 48_271) % 2_147_483_647;
    return state;
  };
}
