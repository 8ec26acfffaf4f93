// Chooses the region nearest an origin from the round trips that each region measured, and keeps an isolate's copy of the choice.

import type { Exchange, Route } from "../../pipeline/exchange.ts";
import type { Env } from "../../runtime.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import {
  CENTRES,
  kilometres,
  locate,
  nearestRegions,
  type Path,
  type Point,
  REGIONS,
  type Region,
  SURELY_PLACED,
} from "./regions.ts";
import { type Deployment, type Probe, probeFor } from "./wire.ts";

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

interface Coordinator {
  placement(id: string, probe: Probe): Promise<Placement | undefined>;
  placements(): Promise<[pool: string, Placement | undefined][]>;
}

const ASK_AGAIN_MS = 600_000;
const ASK_AGAIN_UNMEASURED_MS = 30_000;
const DEADLINE_MS = 1000;

/** The origin's name in the topology and in the names of its objects. */
export function poolOf({ origin = "(site)", host, port }: Route): string {
  return [origin, host, port].filter((part) => part !== undefined).join(" ");
}

function coordinatorOf(env: Env): Coordinator {
  const namespace = env.TOPOLOGY as { getByName(name: string): Coordinator } | undefined;
  if (!namespace) throw new Error("the Worker has no TOPOLOGY binding");
  return namespace.getByName("coordinator");
}

export const measuredPlacements = (env: Env) =>
  withDeadline(coordinatorOf(env).placements(), DEADLINE_MS * 5, "the topology");

/** An isolate's copy of where each origin's upper tier is. */
export class Placements {
  readonly #known = new Map<string, { placement: Placement | undefined; until: number }>();
  readonly #deployment: Deployment;

  constructor(deployment: Deployment) {
    this.#deployment = deployment;
  }

  /** Only an isolate's first miss waits: filling the wrong region would cost a request to the origin. */
  async pathFor(exchange: Exchange, now: number): Promise<Path> {
    const pool = poolOf(exchange.route);
    const known = this.#known.get(pool);
    if (!known) await this.#ask(pool, exchange, now);
    else if (now >= known.until) exchange.ctx.waitUntil(this.#ask(pool, exchange, now));
    return pathFor(this.#known.get(pool)?.placement, locate(exchange.facts.cf));
  }

  async #ask(pool: string, exchange: Exchange, now: number): Promise<void> {
    const known = this.#known.get(pool);
    if (known) known.until = now + ASK_AGAIN_UNMEASURED_MS;
    try {
      const asked = coordinatorOf(exchange.env).placement(pool, probeFor(this.#deployment, exchange));
      const placement = await withDeadline(asked, DEADLINE_MS, "the topology");
      this.#known.set(pool, { placement, until: now + (placement ? ASK_AGAIN_MS : ASK_AGAIN_UNMEASURED_MS) });
    } catch (error) {
      degraded("upper-tier", error);
      if (!known) this.#known.set(pool, { placement: undefined, until: now + ASK_AGAIN_UNMEASURED_MS });
    }
  }
}
