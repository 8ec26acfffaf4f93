import { Agent, get } from "node:http";
import type { Answer } from "../worker/analytics/wire.ts";
import { type Host, startHost } from "./analytics/host.ts";
import type { Truth } from "./analytics/worker.ts";
import { type BenchOptions, figure, median, type Section, type Table } from "./report.ts";

const URLS = 100;
const CONNECTIONS = 16;
const REQUESTS_PER_ROUND = 4000;
const BROWSER_HEADERS = {
  "user-agent":
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36",
  accept: "text/css,*/*;q=0.1",
  "accept-language": "en-GB,en;q=0.9",
};

const QUERIES = [
  ["All six vitals", ""],
  ["By day", "interval=day"],
  ["By page, the top 50", "group=path"],
  ["One country's phones, by page", "country=C0&device=mobile&group=path"],
] as const;

export async function run({ quick }: BenchOptions): Promise<Section> {
  const canReadCpu = process.platform === "linux";
  const recording = canReadCpu ? [await measureRecording(quick ? 6 : 100)] : [];
  return {
    title: "Analytics",
    method: `
**Recording.** One workerd process runs two edges with the default firewall, one of them with analytics off. Each serves
${URLS} cached 1 KB files in interleaved rounds of ${figure(REQUESTS_PER_ROUND)} requests. The figure is the process's CPU time, and each
round ends with a flush, which is more often than in service, so the store's work is included. The overhead is the median over pairs of rounds, and varies by several points from run to run.
${canReadCpu ? "" : "It was left out of this run, since CPU time is read from Linux's /proc."}

**Queries.** Seeded views over 30 days, with 1,000 pages, 60 countries and 500 networks, are stored through the shards'
own interface. Each query is timed over HTTP, as the best of interleaved rounds, and checked against the true figures.
The smaller store can be the slower, since a quiet day is kept as single views and a busy one as ready totals.`,
    tables: [...recording, await measureQueries(quick ? [100_000, 300_000] : [100_000, 1_000_000])],
  };
}

async function measureRecording(rounds: number): Promise<Table> {
  const host = await startHost();
  const agent = new Agent({ keepAlive: true });
  try {
    const cost = { silent: [] as number[], recording: [] as number[] };
    const warmUp = 2;
    for (let round = -warmUp; round < rounds; round++) {
      for (const edge of round % 2
        ? (["silent", "recording"] as const)
        : (["recording", "silent"] as const)) {
        const before = host.cpuNanoseconds();
        const hits = await sendRound(host, agent, `${edge}.example`);
        await host.control();
        if (round < 0) continue;
        if (hits !== REQUESTS_PER_ROUND)
          throw new Error(`only ${hits} of a round's requests were cache hits`);
        cost[edge].push((host.cpuNanoseconds() - before) / 1000 / REQUESTS_PER_ROUND);
      }
    }
    const { total } = await host.api<Answer>("/analytics/requests");
    if (total.count !== (rounds + warmUp) * REQUESTS_PER_ROUND)
      throw new Error(`${total.count} requests were recorded`);
    const overhead = median(cost.recording.map((micros, round) => micros / (cost.silent[round] ?? 0))) - 1;
    return {
      caption: "CPU time of a cache hit, in µs. The target is at most 10% more.",
      columns: ["Not recording", "Recording", "Overhead"],
      rows: [[median(cost.silent), median(cost.recording), `${(overhead * 100).toFixed(1)}%`]],
    };
  } finally {
    agent.destroy();
    await host.stop();
  }
}

/** Resolves to how many of the requests were hits. */
async function sendRound({ port }: Host, agent: Agent, host: string): Promise<number> {
  let sent = 0;
  let hits = 0;
  const request = (path: string) =>
    new Promise((resolve, reject) => {
      get({ host: "127.0.0.1", port, path, agent, headers: { host, ...BROWSER_HEADERS } }, (response) => {
        if (/\bhit\b/.test(String(response.headers["cache-status"]))) hits++;
        response.resume().on("end", resolve);
      }).on("error", reject);
    });
  async function connection(): Promise<void> {
    while (sent < REQUESTS_PER_ROUND) await request(`/assets/style-${sent++ % URLS}.css`);
  }
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
  return hits;
}

async function measureQueries(sizes: [number, number]): Promise<Table> {
  const stores = await Promise.all(sizes.map(async (views) => ({ views, host: await startHost() })));
  try {
    const truths = await Promise.all(stores.map(({ host, views }) => host.control<Truth>(`views=${views}`)));
    const rows: Table["rows"] = [];
    for (const [name, query] of QUERIES) {
      const best = sizes.map(() => Number.POSITIVE_INFINITY);
      for (let round = 0; round < 3; round++) {
        for (const [index, { host, views }] of stores.entries()) {
          const start = performance.now();
          const answer = await host.api<Answer<"vitals">>(`/analytics/vitals?from=-31d&${query}`);
          best[index] = Math.min(best[index] ?? 0, performance.now() - start);
          check(answer, views, truths[index] as Truth, query.includes("country"));
        }
      }
      const [small = 0, large = 0] = best;
      rows.push([name, small, large, `${(large / small).toFixed(2)}x`]);
    }
    return {
      caption: "A 30-day query, in ms. The target is at most 3x.",
      columns: ["Query", ...sizes.map((views) => `${figure(views)} views`), "Ratio"],
      rows,
    };
  } finally {
    await Promise.all(stores.map(({ host }) => host.stop()));
  }
}

function check({ total }: Answer<"vitals">, views: number, truth: Truth, isFiltered: boolean): void {
  const isRight = isFiltered
    ? Math.abs(total.count / truth.mobileInC0 - 1) < 0.03
    : total.count === views && Math.abs((total.measures.LCP.p75 ?? 0) / truth.lcpP75 - 1) <= 0.01;
  if (!isRight)
    throw new Error(
      `a query over ${views} views gave ${JSON.stringify(total)}, against ${JSON.stringify(truth)}`,
    );
}
