// Chooses the region nearest an origin from the round trips that each region measured.

import {
  CENTRES,
  kilometres,
  nearestRegions,
  type Path,
  type Point,
  REGIONS,
  type Region,
  SURELY_PLACED,
} from "./regions.ts";

export interface Placement extends Path {
  /** The origin answers from several sites, so no one region is nearest. */
  anycast: boolean;
}

export type RoundTrips = Partial<Record<Region, readonly number[]>>;

/** Light in fibre. */
const KM_A_MS = 200;
/** An object may run this far from its region's centre, which must not look like beating light. */
const REGION_RADIUS_KM = 2000;
/** A switch empties the tier, so a rival must be faster by both of these. */
const SWITCH_MARGIN_MS = 10;
const SWITCH_RATIO = 0.8;

/** Undefined until two regions have reached the origin. */
export function place(roundTrips: RoundTrips, current?: Placement): Placement | undefined {
  const medians = new Map<Region, number>();
  for (const region of REGIONS) {
    const sorted = roundTrips[region]?.toSorted((a, b) => a - b) ?? [];
    const median = sorted[Math.floor(sorted.length / 2)];
    if (median !== undefined) medians.set(region, median);
  }
  const ms = (region: Region) => medians.get(region) ?? Number.POSITIVE_INFINITY;
  const ranked = [...medians.keys()].sort((a, b) => ms(a) - ms(b));
  const [best, second] = ranked;
  if (!best || !second) return current;

  const held = current?.primary ?? best;
  const isClearlyBetter = ms(best) < ms(held) * SWITCH_RATIO && ms(held) - ms(best) > SWITCH_MARGIN_MS;
  const primary = isClearlyBetter ? best : held;
  // A signal must travel from one region to the other and back by way of any single site.
  const beatsLight = (a: Region, b: Region) =>
    ms(a) + ms(b) < (2 * (kilometres(CENTRES[a], CENTRES[b]) - 2 * REGION_RADIUS_KM)) / KM_A_MS;
  const anycast = SURELY_PLACED.some((a) => SURELY_PLACED.some((b) => beatsLight(a, b)));
  return { primary, fallback: primary === best ? second : best, anycast };
}

/** The regions for a visitor: the origin's, where it has a known single site, and otherwise the visitor's own. */
export function pathFor(placement: Placement | undefined, visitor: Point): Path {
  return placement && !placement.anycast ? placement : nearestRegions(visitor);
}
