import { type Point, reweigh } from "../points.ts";

/**
 * A weighted sample of `size` points, in which every total keeps its expected value. Large points are kept as they
 * are. The small are taken at even spaces along the list, so neighbours' errors cancel.
 */
export function thin(points: readonly Point[], size: number): Point[] {
  const weights = weightsOf(points);
  const threshold = thresholdFor(weights, size);
  const kept: Point[] = [];
  let credit = Math.random();
  points.forEach((point, index) => {
    const chance = Math.min(1, (weights[index] ?? 0) / threshold);
    credit += chance;
    if (credit < 1) return;
    credit -= 1;
    kept.push(reweigh(point, chance));
  });
  return kept;
}

/** A point matters by its share of the count and its share of the bytes, or a rare large download would be lost. */
function weightsOf(points: readonly Point[]): number[] {
  const bytesOf = (point: Point) => point.sums[0] ?? 0;
  const count = points.reduce((sum, point) => sum + point.count, 0);
  const bytes = points.reduce((sum, point) => sum + bytesOf(point), 0);
  return points.map((point) => point.count / count + (bytes > 0 ? bytesOf(point) / bytes : 0));
}

/** The weight from which a point is always kept, such that the chances add up to `size`. */
function thresholdFor(weights: readonly number[], size: number): number {
  let rest = weights.reduce((sum, weight) => sum + weight, 0);
  let places = size;
  for (const weight of weights.toSorted((a, b) => b - a)) {
    if (weight < rest / places || places === 1) break;
    rest -= weight;
    places--;
  }
  return rest / places;
}
