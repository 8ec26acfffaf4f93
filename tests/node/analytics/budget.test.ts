// A day on Cloudflare, simulated: the real recorder and store, with a new isolate for every request.
import { afterEach, expect, test, vi } from "vitest";
import { seeded } from "../../../bench/random.ts";
import { createAnalytics } from "../../../worker/analytics/analytics.ts";
import { SHARDS } from "../../../worker/analytics/budget.ts";
import { DAY, floorTo, HOUR } from "../../../worker/analytics/time.ts";
import { DEFAULTS, NOW, storeOn, view } from "../../support/analytics.ts";

const MIDNIGHT = floorTo(NOW, DAY);
const DATA_CENTRES = 50;
const RESPONSE = new Response(null, { headers: { "content-type": "text/html" } });

const unseeded = Math.random;
afterEach(() => {
  Math.random = unseeded;
  vi.unstubAllGlobals();
});

/** Three times as busy at 14:00 UTC as at 02:00. */
function timeOfDay(random) {
  for (;;) {
    const time = Math.floor(random.uniform() * DAY);
    if (random.uniform() * 3 < 2 + Math.cos((2 * Math.PI * (time - 14 * HOUR)) / DAY)) return MIDNIGHT + time;
  }
}

function arrivalsOf({ requests, views }, random) {
  const hex = () =>
    Math.floor(random.uniform() * 2 ** 32)
      .toString(16)
      .padStart(8, "0");
  const arrivals = Array.from({ length: requests }, () => ({
    now: timeOfDay(random),
    colo: random.zipf(DATA_CENTRES),
    path: `/page-${random.zipf(200)}`,
    hit: random.uniform() < 0.7,
    bytes: Math.round(random.logNormal(20_000, 1)),
  }));
  // Each view reports once early, and once more with its INP.
  for (let index = 0; index < views; index++) {
    const [now, colo, id] = [
      Math.min(timeOfDay(random), MIDNIGHT + DAY - 61_000),
      random.zipf(DATA_CENTRES),
      hex() + hex(),
    ];
    arrivals.push({ now, colo, view: view({ id, time: now, LCP: 2000 }) });
    arrivals.push({
      now: now + 60_000,
      colo,
      view: view({ id, time: now, sequence: 1, LCP: 2000, INP: 150 }),
    });
  }
  return arrivals.sort((a, b) => a.now - b.now);
}

async function simulate(load, { config = DEFAULTS, cacheKeeps = true, runtime } = {}) {
  const random = seeded(3);
  const arrivals = arrivalsOf(load, random);
  const stores = Array.from({ length: SHARDS }, () => storeOn());
  const shards = stores.map((store) => store.shard());
  const cached = new Map();
  let current;
  let calls = 0;

  vi.stubGlobal("Date", { now: () => current.now });
  Math.random = random.uniform;
  vi.stubGlobal("setTimeout", () => undefined);
  vi.stubGlobal("caches", {
    open: async () => ({
      put: async (key, response) => cacheKeeps && cached.set(current.colo + key, await response.json()),
      match: async (key) =>
        (cached.has(current.colo + key) && { json: async () => cached.get(current.colo + key) }) || undefined,
    }),
  });
  const getByName = (name) => ({
    async ingest(delivery) {
      const index = Number(name.at(-1));
      // Now and then the object has been evicted.
      if (++calls % 25 === 0) shards[index] = stores[index].shard();
      return shards[index].ingest(delivery, current.now);
    },
  });
  const env = { ANALYTICS: { getByName }, MERLON_RUNTIME: runtime };

  for (current of arrivals) {
    const { now, path, hit, bytes } = current;
    const isolate = createAnalytics({ analytics: config });
    const report = {
      bytes,
      cache: { outcome: hit ? "hit" : "miss", reason: "", tier: hit ? "local" : "origin" },
      origin: hit ? undefined : { pool: "", backend: "", ms: 80 },
    };
    const exchange = {
      env,
      report,
      facts: { now, host: "shop.example", path, score: { score: 99 } },
      ctx: { waitUntil() {} },
    };
    if (current.view) isolate.recordView(exchange, current.view);
    else isolate.recordRequest(exchange, RESPONSE);
    await isolate.flush(env);
  }
  vi.unstubAllGlobals();
  // The daily alarm, with the deletions that a store in use would make.
  for (const store of stores) store.tidy(MIDNIGHT + DAY - 1);
  const totals = (dataset, query, read) =>
    stores.reduce(
      (sum, store) => sum + read(store.query(dataset, `from=${MIDNIGHT}&${query}`, MIDNIGHT + DAY - 1).total),
      0,
    );
  const site = arrivals.filter(({ path }) => path);
  const shares = {
    requests: totals("requests", "", ({ count }) => count) / site.length,
    hits: totals("requests", "cache=hit", ({ count }) => count) / site.filter(({ hit }) => hit).length,
    bytes: totals("requests", "", ({ sums }) => sums.bytes) / site.reduce((sum, { bytes }) => sum + bytes, 0),
    views: totals("vitals", "", ({ count }) => count) / load.views,
    finishedViews: totals("vitals", "", ({ measures }) => measures.INP.count) / load.views,
  };
  for (const store of stores) store.tidy(MIDNIGHT + 500 * DAY);
  return { calls, rowWrites: stores.reduce((sum, { storage }) => sum + storage.rowsWritten, 0), shares };
}

function expectWithin(shares, error) {
  for (const [name, share] of Object.entries(shares))
    expect(Math.abs(share - 1), name).toBeLessThanOrEqual(error);
}

test("50,000 requests and 5,000 views over 50 data centres stay in the default budget, with totals within 5%", async () => {
  const result = await simulate({ requests: 50_000, views: 5000 });
  expect(result.calls).toBeLessThanOrEqual(50_000);
  expect(result.rowWrites).toBeLessThanOrEqual(50_000);
  expectWithin(result.shares, 0.05);
}, 240_000);

const SMALL = { ...DEFAULTS, daily_requests: 20_000, daily_row_writes: 20_000 };

test("traffic of four times the budget stays in it too", async () => {
  const result = await simulate({ requests: 70_000, views: 5000 }, { config: SMALL });
  expect(Math.max(result.calls, result.rowWrites)).toBeLessThanOrEqual(20_000);
  expectWithin(result.shares, 0.15);
}, 240_000);

test("where the Cache API keeps nothing, the rate is one that the free plan's traffic cannot overspend", async () => {
  const result = await simulate({ requests: 4000, views: 1000 }, { cacheKeeps: false });
  expect(result.calls / 6000).toBeLessThan(50_000 / 100_000);
  expectWithin(result.shares, 0.15);
});

test("a site within its budget is not sampled", async () => {
  expectWithin((await simulate({ requests: 1000, views: 200 })).shares, 0);
});

test("nothing is sampled under `merlon serve`, whatever the budget", async () => {
  const config = { ...DEFAULTS, daily_requests: 1, daily_row_writes: 1 };
  expectWithin((await simulate({ requests: 500, views: 100 }, { config, runtime: "serve" })).shares, 0);
});
