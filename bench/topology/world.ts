// A model of the network around Merlon's real cache code: stores, Durable Objects, an origin and a clock.
import * as v from "valibot";
import { createCache } from "../../worker/cache/cache.ts";
import type { Store } from "../../worker/cache/storage/store.ts";
import { CENTRES, kilometres, type Point, REGIONS } from "../../worker/cache/tiers/regions.ts";
import { Shield } from "../../worker/cache/tiers/shield.ts";
import { place } from "../../worker/cache/tiers/topology.ts";
import { cacheSchema } from "../../worker/config/cache.ts";
import { createArrivals } from "../../worker/pipeline/arrival.ts";
import { newExchange } from "../../worker/pipeline/exchange.ts";
import { createTransform } from "../../worker/transform/transform.ts";

/** Routes are about half as long again as the great circle, and light in fibre does 200 km a millisecond. */
const roundTripMs = (a: Point, b: Point) => 2 + (2 * 1.5 * kilometres(a, b)) / 200;

/** Holds `capacity` records, and drops the least recently used. */
function boundedStore(capacity: number): Store {
  const records = new Map();
  return {
    async read({ id }) {
      const record = records.get(id);
      if (records.delete(id)) records.set(id, record);
      return record;
    },
    async write({ id }, head, body) {
      records.set(id, { head, body });
      if (records.size > capacity) records.delete(records.keys().next().value);
    },
    remove: async ({ id }) => void records.delete(id),
  };
}

export interface WorldSettings {
  tiered: string;
  /** Several make the origin anycast. */
  originSites: Point[];
  dataCentres: Point[];
  ttl: number;
  /** How many objects a data centre keeps. */
  capacity: number;
}

const PLAN = { id: "model", settings: {}, timed: false };

export function createWorld({ tiered, originSites, dataCentres, ttl, capacity }: WorldSettings) {
  const world = { now: Date.UTC(2030, 0), originRequests: 0, upperRequests: 0, placement: undefined, visit };
  const clock = () => world.now;
  const background = [];
  const ctx = { waitUntil: (work) => background.push(work) };
  const origin = {
    async fetch({ facts }) {
      world.originRequests++;
      const response = new Response(facts.path, {
        headers: { "cache-control": `max-age=${ttl}`, "content-type": "image/png" },
      });
      return { response };
    },
    header: ({ facts }, name) => facts.headers.get(name),
    isLoop: () => false,
    longestWait: () => 1000,
  };

  const probed = REGIONS.map((region) => [
    region,
    [Math.min(...originSites.map((site) => roundTripMs(CENTRES[region], site)))],
  ]);
  world.placement = place(Object.fromEntries(probed));
  const shields = new Map();
  const shard = (name) => ({
    fetch(_url, { body }) {
      world.upperRequests++;
      const question = JSON.parse(body);
      if (!shields.has(name))
        shields.set(name, new Shield(question.deployment.config, origin, boundedStore(Infinity), clock));
      return shields.get(name).answer(question, {}, ctx);
    },
  });
  const env = {
    UPPER_TIER: { getByName: shard },
    TOPOLOGY: { getByName: () => ({ placement: async () => world.placement }) },
  };
  const config = v.parse(cacheSchema, { tiered });
  const caches = dataCentres.map(() =>
    createCache({
      config,
      plansInUse: () => [PLAN],
      origin,
      pools: {},
      transform: createTransform(config),
      store: boundedStore(capacity),
      clock,
    }),
  );
  const arrive = createArrivals({ trusted_proxies: [], merge_slashes: true });

  /** One request, to its end, with its answer checked. */
  async function visit(dataCentre: number, path: string): Promise<void> {
    const { latitude, longitude } = dataCentres[dataCentre];
    const request = {
      url: `https://shop.example${path}`,
      method: "GET",
      headers: new Headers({ "cf-connecting-ip": "203.0.113.9" }),
      cf: { latitude, longitude },
    };
    const exchange = newExchange(arrive(request, env), null, { origin: "app", retry: true }, env, ctx);
    const text = await (await caches[dataCentre].serve(exchange, PLAN)).text();
    if (text !== path) throw new Error(`${path} was answered with ${text}`);
    while (background.length > 0) await background.pop();
  }
  return world;
}
