import { rawRequest, serve } from "../tests/support/serve.ts";
import { edgeProcessOf } from "./cpu.ts";
import { startBaselines } from "./proxy/baselines.ts";
import { BODY, startBenchOrigin } from "./proxy/origin.ts";
import { transfers } from "./proxy/transfers.ts";
import { checkPage, DISTINCT_QUERIES, firewallRules, RULES, TARGET } from "./proxy/workload.ts";
import type { BenchOptions, Section } from "./report.ts";
import { BROWSER_HEADERS, CONNECTIONS, compareLoads, hasWrk } from "./wrk.ts";

const title = "The proxy and the cache";

async function throughput(origin, config: object, quick: boolean) {
  await using running = new AsyncDisposableStack();
  const started = async (starting) => running.adopt(await starting, (server) => server.stop());
  const merlon = await started(serve(config));
  const injecting = await started(serve({ ...config, beacon: { enabled: true } }));
  const baselines = await started(startBaselines(origin.port));
  const loads = {
    naive: { url: `${baselines.naiveCache}/cached${TARGET}` },
    hit: { url: `${merlon.url}/cached${TARGET}` },
    bare: { url: `${baselines.passThrough}/uncached${TARGET}` },
    uncached: { url: `${merlon.url}/uncached${TARGET}` },
    distinct: { url: `${merlon.url}/uncached/search${TARGET}`, script: DISTINCT_QUERIES },
    beacon: { url: `${injecting.url}/uncached${TARGET}` },
    forwarding: { url: `${baselines.forwarding}/uncached${TARGET}` },
  };
  for (const [name, { url }] of Object.entries(loads)) {
    const { origin: server, pathname, search } = new URL(url);
    checkPage(
      await rawRequest(server, pathname + search, { headers: BROWSER_HEADERS }),
      BODY,
      name === "beacon",
    );
  }
  for (const server of [merlon, injecting]) {
    const { status } = await server.fetch(`/cached?id=${encodeURIComponent("1' or '1'='1' -- ")}`);
    if (status !== 403) throw new Error(`the firewall is not on: an injection got ${status}`);
  }
  const rates = await compareLoads(loads, { rounds: quick ? 3 : 21, seconds: 1 });
  if (origin.counts.cached !== 2)
    throw new Error(`the two caches asked the origin ${origin.counts.cached} times`);
  return Object.fromEntries(Object.entries(rates).map(([name, { perSecond }]) => [name, perSecond]));
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const origin = await startBenchOrigin();
  const config = { origin: origin.url, rules: firewallRules() };
  try {
    const merlon = await serve(config);
    const large = await transfers(merlon.url, edgeProcessOf(merlon.running.child.pid), quick).finally(() =>
      merlon.stop(),
    );
    if (!hasWrk())
      return {
        title,
        method: "Requests a second were left out, because `wrk` is not installed.",
        tables: [large],
      };
    const { naive, hit, bare, uncached, distinct, beacon, forwarding } = await throughput(
      origin,
      config,
      quick,
    );
    const againstBare = (name: string, rate: number) => [
      name,
      rate,
      "Bare pass-through Worker",
      bare,
      rate / bare,
    ];
    return {
      title,
      method: `wrk with ${CONNECTIONS} connections and a browser's headers, against plain workerd, for a 1 KB page. Merlon is \`merlon serve\`
with ${RULES} custom rules, the managed rules, the attack score and analytics on. The baselines have no firewall. Each figure is the
median of interleaved one-second rounds; wrk and the origin share the machine. The targets are 1.1 for a hit, 0.8 uncached and 0.65 with the beacon.

The last row is not Merlon. It is a Worker that only makes the calls to the runtime that Merlon cannot do without: it lists the request's
headers, adds the forwarding ones, and adds one to the response. It shows how much of the gap any such proxy has.`,
      tables: [
        {
          columns: ["Request", "Requests/s", "Baseline", "Baseline, requests/s", "Ratio"],
          rows: [
            ["Memory hit", hit, "Naive Cache API Worker", naive, hit / naive],
            againstBare("Uncached", uncached),
            againstBare("Uncached, each with a new query", distinct),
            againstBare("Uncached, with the beacon added", beacon),
            againstBare("Uncached, through a Worker that only forwards", forwarding),
          ],
        },
        large,
      ],
      ratios: [
        { label: "A naive Cache API Worker with no firewall, on a hit", times: hit / naive },
        { label: "A bare pass-through Worker, uncached", times: uncached / bare },
      ],
    };
  } finally {
    origin.stop();
  }
}
