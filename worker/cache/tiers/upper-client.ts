import type { Exchange } from "../../pipeline/exchange.ts";
import { withDeadline } from "../../util/deadline.ts";
import type { Eventual } from "../../util/eventual.ts";
import { quickHash } from "../../util/hash.ts";
import { degraded } from "../../util/log.ts";
import type { Lookup, Target } from "../key.ts";
import type { Lease } from "../purge/lease.ts";
import type { Answer } from "../resolution.ts";
import { locate, nearestRegions, type Path, type Region } from "./regions.ts";
import type { UpperTierStatus } from "./status.ts";
import { measuredPlacements, Placements, pathFor, poolOf } from "./topology.ts";
import type { Origin, Upstream } from "./upstream.ts";
import {
  DECLINED,
  type Deployment,
  LOOPED,
  type PackedExchange,
  packExchange,
  type Question,
  SHARDS,
  unpackReply,
} from "./wire.ts";

interface Shard {
  fetch(url: string, init: RequestInit): Promise<Response>;
  invalidate(deployment: Deployment, exchange: PackedExchange, key: string, url: string): Promise<void>;
}

/** A region that failed is left alone for this long. */
const REST_MS = 10_000;
const LOOP_REST_MS = 3600_000;
/** What the object may spend besides the origin's own time. */
const SLACK_MS = 5000;

/** The edge's side of the upper tier. */
export class UpperClient {
  readonly #deployment: Deployment;
  readonly #origin: Origin;
  readonly #lease: Lease;
  readonly #clock: () => number;
  readonly #placements: Placements | undefined;
  readonly #loopsUntil = new Map<string, number>();
  readonly #restingUntil = new Map<Region, number>();

  constructor(settings: Omit<Deployment, "id">, origin: Origin, lease: Lease, clock: () => number) {
    this.#deployment = { id: quickHash(JSON.stringify(settings)).toString(36), ...settings };
    this.#origin = origin;
    this.#lease = lease;
    this.#clock = clock;
    this.#placements = settings.config.tiered === "smart" ? new Placements(this.#deployment) : undefined;
  }

  /** Puts the upper tier in front of the origin, for the fetches that other data centres could share. */
  before(direct: Upstream, changedAt: (lookup: Lookup) => number): Upstream {
    return {
      header: direct.header,
      fetch: (lookup, whole, stale) => {
        const shareable =
          whole && !lookup.authorised && lookup.client.size === 0 && stale?.terms.lifetime !== 0;
        // Falling back may send a request twice, and an invalidation may still be on its way up.
        const usable =
          shareable && lookup.exchange.route.retry && this.#clock() - changedAt(lookup) > SLACK_MS;
        if (!usable) return direct.fetch(lookup, whole, stale);
        return this.#ask(lookup).then((answer) => answer ?? direct.fetch(lookup, whole, stale));
      },
    };
  }

  /** Undefined if neither the primary region nor the fallback could answer. */
  async #ask({ exchange, plan, key, url, arrived }: Lookup): Promise<Answer | undefined> {
    if (this.#clock() < (this.#loopsUntil.get(poolOf(exchange.route)) ?? 0)) return undefined;
    const { config } = this.#deployment;
    const stamp = await this.#lease.stamp(exchange);
    const question: Omit<Question, "region"> = {
      deployment: this.#deployment,
      exchange: packExchange(exchange),
      plan,
      key,
      url,
      purges: {
        seq: this.#lease.logs.purges.seq,
        isCurrent: this.#lease.isCurrent(exchange.env, arrived),
        stamp,
      },
    };
    const deadline =
      this.#origin.longestWait(exchange, plan.settings.read_timeout) +
      config.collapse_timeout * 3000 +
      SLACK_MS;
    const { primary, fallback } = await this.#pathFor(exchange);
    for (const region of [primary, fallback]) {
      if (this.#clock() < (this.#restingUntil.get(region) ?? 0)) continue;
      try {
        const asked = shardOf(exchange, url, region).fetch("https://upper-tier/", {
          method: "POST",
          body: JSON.stringify({ ...question, region } satisfies Question),
        });
        const reply = await withDeadline(asked, deadline, `the upper tier in ${region}`);
        if (reply.status === LOOPED) {
          this.#loopsUntil.set(poolOf(exchange.route), this.#clock() + LOOP_REST_MS);
          degraded(
            "upper-tier",
            "its requests come back to the Worker; give the origin a host name of its own",
          );
        }
        if (reply.status === DECLINED || reply.status === LOOPED) return undefined;
        const { answer, origin: report } = unpackReply(reply);
        exchange.report.origin = report;
        return answer;
      } catch (error) {
        this.#restingUntil.set(region, this.#clock() + REST_MS);
        degraded("upper-tier", error);
      }
    }
    return undefined;
  }

  async invalidate({ exchange, key, url }: Target): Promise<void> {
    try {
      const { primary } = await this.#pathFor(exchange);
      const dropped = shardOf(exchange, url, primary).invalidate(
        this.#deployment,
        { ...packExchange(exchange), headers: [] },
        key,
        url,
      );
      await withDeadline(dropped, SLACK_MS, `the upper tier in ${primary}`);
    } catch (error) {
      degraded("upper-tier", error);
    }
  }

  async status({ env, facts, route }: Exchange): Promise<UpperTierStatus["origins"]> {
    const measured = this.#placements ? await measuredPlacements(env) : [];
    return (measured.length > 0 ? measured : [[poolOf(route), undefined] as const]).map(
      ([pool, placement]) => {
        const { primary, fallback } = pathFor(placement, locate(facts.cf));
        return {
          pool,
          primary,
          fallback,
          anycast: placement?.anycast ?? false,
          measured: placement !== undefined,
        };
      },
    );
  }

  #pathFor(exchange: Exchange): Eventual<Path> {
    return this.#placements?.pathFor(exchange, this.#clock()) ?? nearestRegions(locate(exchange.facts.cf));
  }
}

function shardOf(exchange: Exchange, url: string, region: Region): Shard {
  const namespace = exchange.env.UPPER_TIER as
    | { getByName(name: string, options: { locationHint: Region }): Shard }
    | undefined;
  if (!namespace) throw new Error("the Worker has no UPPER_TIER binding");
  const shard = quickHash(url) % SHARDS;
  return namespace.getByName(`${region} ${shard} ${poolOf(exchange.route)}`, { locationHint: region });
}
