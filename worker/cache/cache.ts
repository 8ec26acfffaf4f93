import type { CacheConfig } from "../config/cache.ts";
import type { OriginsConfig } from "../config/origins.ts";
import type { PurgeRequest } from "../config/purge-request.ts";
import { NO_DIRECTIVES } from "../http/cache-control.ts";
import { acceptedBy } from "../http/codings.ts";
import type { CachePlan, Exchange } from "../pipeline/exchange.ts";
import type { Env } from "../runtime.ts";
import type { Transform } from "../transform/transform.ts";
import type { Eventual } from "../util/eventual.ts";
import { bypassReason, changedBy, keyed, type Lookup } from "./key.ts";
import { clientDirectives } from "./policy/freshness.ts";
import { Lease } from "./purge/lease.ts";
import { purgeEdits, purgesOf } from "./purge/records.ts";
import type { BypassReason } from "./reasons.ts";
import type { Decision } from "./resolution.ts";
import { MEMORY_HIT, presentPassing, presentStored } from "./respond.ts";
import { Storage } from "./storage/storage.ts";
import { cacheApiStore, type Store } from "./storage/store.ts";
import type { UpperTierStatus } from "./tiers/status.ts";
import { Tier } from "./tiers/tier.ts";
import { UpperClient } from "./tiers/upper-client.ts";
import { askOrigin, type Origin, originUpstream } from "./tiers/upstream.ts";

export interface CacheOptions {
  config: CacheConfig;
  /** The plans that requests to this isolate have had. */
  plansInUse(): CachePlan[];
  origin: Origin;
  /** The config that `origin` was made from, so that the upper tier can make its own. */
  pools: OriginsConfig;
  transform: Transform;
  /** Default: the Cache API. */
  store?: Store;
  /** Unix milliseconds. Default: the real time. */
  clock?: () => number;
}

export interface Explanation {
  /** Whether the cache is consulted at all. What is then stored depends on the response. */
  eligible: boolean;
  /** Why not. */
  reason: BypassReason | undefined;
  key: string | undefined;
}

export interface Cache {
  /** Sets Cache-Status and `exchange.report.cache`. The headers can be edited, unless the status is above 599. */
  serve(exchange: Exchange, plan: CachePlan): Eventual<Response>;
  /** Resolves, to the purge's id, once no tier can serve the old copies. */
  purge(request: PurgeRequest, env: Env): Promise<string>;
  /** The isolate's copy of the purge log, and of the log of live changes that travels with it. */
  readonly lease: Lease;
  explain(exchange: Exchange, plan: CachePlan): Explanation;
  /** Where the upper tier is, as seen from this request's place. */
  status(exchange: Exchange): Promise<UpperTierStatus>;
}

/** An unsafe method drops a URL's copies under this many sets of rules at most; each costs a subrequest. */
const MAX_INVALIDATED_PLANS = 4;

export function createCache(options: CacheOptions): Cache {
  const {
    config,
    plansInUse,
    origin,
    pools,
    transform,
    store = cacheApiStore,
    clock = () => Date.now(),
  } = options;
  const purges = new Lease(config.purge_lease, store);
  const memoryBytes = config.memory_mb * 2 ** 20;
  const storage = new Storage({ config, store, memoryBytes, trustMs: config.purge_lease * 1000, field });
  const upper =
    config.tiered === "off" ? undefined : new UpperClient({ config, pools }, origin, purges, clock);
  const direct = originUpstream(origin, clock);
  const upstream = upper?.before(direct, (lookup) => storage.changedAt(lookup)) ?? direct;
  const tier = new Tier({ config, storage, upstream, transform, clock });

  function serve(exchange: Exchange, plan: CachePlan): Eventual<Response> {
    const lookup = lookupOf(exchange, plan);
    if (typeof lookup === "string") return bypass(exchange, plan, lookup);
    const entry = tier.recall(lookup);
    // Memory holds only bytes, so this never waits.
    if (entry) return presentStored(lookup, entry, MEMORY_HIT, lookup.arrived) as Response;
    // It would wait for the very fetch that sent it.
    if (origin.isLoop(exchange)) return bypass(exchange, plan, "loop");
    return resolve(lookup, exchange);
  }

  async function resolve(lookup: Lookup, original: Exchange): Promise<Response> {
    // A large body can be replaced or evicted between the reading of its head and of its bytes.
    for (let tries = 0; tries < 2; tries++) {
      const result = await tier.resolve(lookup);
      if ("answer" in result) return presentPassing(original, lookup.plan, transform, result, clock());
      const response = await presentStored(lookup, result.entry, result.decision, clock());
      if (response) return response;
      Object.assign(original.report, { bytes: undefined, spared: undefined });
    }
    return bypass(original, lookup.plan, "damaged");
  }

  function lookupOf(original: Exchange, plan: CachePlan): Lookup | BypassReason {
    const reason = bypassReason(original, plan);
    if (reason) return reason;
    const client = config.client_refresh ? clientDirectives(original.facts.headers) : NO_DIRECTIVES;
    if (client.has("no-store")) return "client-no-store";
    const resized = transform.takeWidth(original);
    const { exchange, key, url, fullQuery } = keyed(resized?.exchange ?? original, plan, origin);
    const authorised = origin.header(exchange, "authorization") !== null;
    return {
      exchange,
      plan,
      key,
      url,
      fullQuery,
      purges,
      arrived: clock(),
      authorised,
      client,
      width: resized?.width,
    };
  }

  function field(lookup: Lookup, name: string): string | null {
    return transform.field(lookup, name) ?? origin.header(lookup.exchange, name);
  }

  async function bypass(
    exchange: Exchange,
    plan: CachePlan,
    reason: BypassReason | "damaged",
  ): Promise<Response> {
    const original = await askOrigin(origin, exchange, plan, acceptedBy(exchange.facts).header, 0, clock);
    for (const changed of changedBy(exchange, original.response)) invalidate(changed, plan);
    const answer = await transform.forOne(exchange, original);
    const decision: Decision = {
      outcome: "bypass",
      reason,
      tier: "origin",
      forward: reason === "method" ? "method" : "bypass",
    };
    return presentPassing(exchange, plan, transform, { answer, decision, whole: false }, answer.responseTime);
  }

  /** A GET for the URL may match other rules than the POST did. */
  function invalidate(exchange: Exchange, own: CachePlan): void {
    const storing = [...new Set([own, ...plansInUse()])].filter(({ settings }) => settings.cache !== false);
    const targets = storing.slice(0, MAX_INVALIDATED_PLANS).map((plan) => keyed(exchange, plan, origin));
    for (const target of targets) {
      exchange.ctx.waitUntil(storage.invalidate(target, clock()));
      if (upper) exchange.ctx.waitUntil(upper.invalidate(target));
    }
  }

  return {
    serve,
    lease: purges,
    async purge(request, env) {
      const seq = await purges.write(env, purgeEdits(purgesOf(request), request.soft === true));
      await purges.outlast(env);
      return String(seq);
    },
    status: async (exchange) => ({ setting: config.tiered, origins: (await upper?.status(exchange)) ?? [] }),
    explain(exchange, plan) {
      const lookup = lookupOf(exchange, plan);
      const found =
        typeof lookup === "string"
          ? { reason: lookup, key: undefined }
          : { reason: undefined, key: lookup.key };
      return { eligible: found.key !== undefined, ...found };
    },
  };
}
