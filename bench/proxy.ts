import { join } from "node:path";
import { serve } from "../tests/support/serve.ts";
import { startBaselines } from "./proxy/baselines.ts";
import { BODY, startBenchOrigin } from "./proxy/origin.ts";
import { transfers } from "./proxy/transfers.ts";
import { firewallRules, RULES, TARGET } from "./proxy/workload.ts";
import type { BenchOptions, Section } from "./report.ts";
import { BROWSER_HEADERS, CONNECTIONS, compareLoads, hasWrk } from "./wrk.ts";

async function checkAnswers(urls: string[], merlon: string): Promise<void> {
  for (const url of urls) {
    const text = await (await fetch(url, { headers: BROWSER_HEADERS })).text();
    if (text !== BODY) throw new Error(`${url} gave a wrong body: ${text.slice(0, 200)}`);
  }
  const { status } = await fetch(`${merlon}/cached?id=${encodeURIComponent("1' or '1'='1' -- ")}`);
  if (status !== 403) throw new Error(`the firewall is not on: an injection got ${status}`);
}

async function throughput(origin, merlon: string, quick: boolean) {
  const baselines = await startBaselines(origin.port);
  const script = join(import.meta.dirname, "proxy/distinct-queries.lua");
  const loads = {
    naive: { url: `${baselines.naiveCache}/cached${TARGET}` },
    hit: { url: `${merlon}/cached${TARGET}` },
    bare: { url: `${baselines.passThrough}/uncached${TARGET}` },
    uncached: { url: `${merlon}/uncached${TARGET}` },
    distinct: { url: `${merlon}/uncached/search${TARGET}`, script },
  };
  try {
    await checkAnswers(
      Object.values(loads).map(({ url }) => url),
      merlon,
    );
    const rates = await compareLoads(loads, { rounds: quick ? 3 : 21, seconds: 1 });
    if (origin.counts.cached !== 2)
      throw new Error(`the two caches asked the origin ${origin.counts.cached} times`);
    return Object.fromEntries(Object.entries(rates).map(([name, { perSecond }]) => [name, perSecond]));
  } finally {
    await baselines.stop();
  }
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const origin = await startBenchOrigin();
  const config = { origin: origin.url, rules: firewallRules() };
  const withMerlon = async (use) => {
    const merlon = await serve(config);
    return use(merlon).finally(() => merlon.stop());
  };
  const title = "The proxy and the cache";
  try {
    const large = await withMerlon(({ url, running }) => transfers(url, running.child.pid, quick));
    if (!hasWrk())
      return {
        title,
        method: "Requests a second were left out, because `wrk` is not installed.",
        tables: [large],
      };
    const { naive, hit, bare, uncached, distinct } = await withMerlon(({ url }) =>
      throughput(origin, url, quick),
    );
    return {
      title,
      method: `wrk with ${CONNECTIONS} connections and a browser's headers, against plain workerd, for a 1 KB page. Merlon is \`merlon serve\`
with ${RULES} custom rules, the managed rules, the attack score and analytics on. The baselines have no firewall. Each figure is the
median of interleaved one-second rounds; wrk and the origin share the machine. The beacon is off, so no page is
rewritten. That is what differs from [the whole edge](#the-whole-edge), whose rates also come from another run.`,
      tables: [
        {
          columns: ["Request", "Merlon, requests/s", "Baseline", "Baseline, requests/s", "Ratio"],
          rows: [
            ["Memory hit", hit, "Naive Cache API Worker", naive, hit / naive],
            ["Uncached", uncached, "Bare pass-through Worker", bare, uncached / bare],
            ["Uncached, each with a new query", distinct, "Bare pass-through Worker", bare, distinct / bare],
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
