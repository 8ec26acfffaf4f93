// The Worker that the benchmark runs: two edges that differ only in whether they record, and a way to fill the store.
import engine from "../../wasm/pkg/engine.wasm";
import type { Batch, View } from "../../worker/analytics/batch.ts";
import { SHARDS } from "../../worker/analytics/budget.ts";
import { shardAt } from "../../worker/analytics/shards.ts";
import { DAY, floorTo } from "../../worker/analytics/time.ts";
import { parseConfig } from "../../worker/config/parse.ts";
import { createEdge } from "../../worker/edge.ts";
import type { Env } from "../../worker/runtime.ts";
import { type Random, seeded } from "../random.ts";

export * from "../../worker/objects.ts";

const DAYS = 30;
const BODY = "x".repeat(1024);
const HEADERS = {
  "content-type": "text/css",
  "cache-control": "max-age=3600",
  "content-length": `${BODY.length}`,
};
const ASSETS = { fetch: async () => new Response(BODY, { headers: HEADERS }) } as unknown as Fetcher;

const recording = createEdge({}, engine);
const silent = createEdge({ analytics: { enabled: false } }, engine);
let bindings: Env | undefined;

export default {
  fetch(request: Request, env: Env, ctx: ExecutionContext): Promise<Response> {
    bindings ??= { ...env, ASSETS };
    return (request.url.startsWith("http://silent.") ? silent : recording).fetch(request, bindings, ctx);
  },
};

/** The true figures of what was stored. */
export interface Truth {
  lcpP75: number;
  mobileInC0: number;
}

export const control = {
  async fetch(request: Request, env: Env): Promise<Response> {
    const views = Number(new URL(request.url).searchParams.get("views"));
    await recording.flush(env);
    return Response.json(views > 0 ? await fill(env, views) : null);
  },
};

/** Stores views through the shards' own `ingest`, a day at a time. */
async function fill(env: Env, total: number): Promise<Truth> {
  const random = seeded(total);
  const retention = parseConfig({}).analytics.retention_days;
  const today = floorTo(Date.now(), DAY);
  const lcps = new Float64Array(total);
  let mobileInC0 = 0;
  let made = 0;
  for (let batchNumber = 0; batchNumber < DAYS * SHARDS; batchNumber++) {
    const day = today - (DAYS - Math.floor(batchNumber / SHARDS)) * DAY;
    const batch: Batch = { points: {}, events: [], views: [] };
    for (; made < ((batchNumber + 1) * total) / (DAYS * SHARDS); made++) {
      const view = randomView(random, `${made}`, day);
      batch.views.push(view);
      lcps[made] = view.vitals[0] ?? 0;
      if (view.labels.includes("mobile") && view.labels.includes("C0")) mobileInC0++;
    }
    const delivery = {
      id: `${batchNumber}`,
      batch: JSON.stringify(batch),
      retention: { ...retention, hours: 1 },
      budget: undefined,
    };
    await shardAt(env, batchNumber % SHARDS).ingest(delivery);
  }
  return { lcpP75: lcps.sort()[Math.ceil(total * 0.75) - 1] ?? 0, mobileInC0 };
}

function randomView(random: Random, id: string, day: number): View {
  const ms = (median: number) => Math.round(random.logNormal(median, 0.7));
  const one = (prefix: string, kinds: number) => `${prefix}${random.zipf(kinds)}`;
  const device = random.uniform() < 0.6 ? "mobile" : "desktop";
  const release = `v${Math.floor(day / (7 * DAY))}`;
  const cls = random.uniform() < 0.5 ? 0 : ms(600) / 10_000;
  return {
    id,
    sequence: 0,
    time: day + Math.floor(random.uniform() * DAY),
    weight: 1,
    labels: [
      "shop.example",
      one("/page-", 1000),
      one("B", 6),
      one("S", 5),
      device,
      one("C", 60),
      one("AS", 500),
      release,
      "navigate",
      "h3",
      "hit",
    ],
    vitals: [ms(2000), ms(8), cls, ms(130), ms(1100), ms(400)],
    timings: [],
    culprits: [],
    errors: [],
  };
}
