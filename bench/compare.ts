// The working tree beside another commit, by the CPU time that each spends on a request.
import { ROOT } from "../tests/support/cli.ts";
import { rawRequest, serve } from "../tests/support/serve.ts";
import { checkoutOf } from "./commit.ts";
import { cpuTime, edgeProcessOf, hasCpuClock, withoutCpuClock } from "./cpu.ts";
import { BODY, PAGES, startBenchOrigin } from "./proxy/origin.ts";
import { checkPage, DISTINCT_QUERIES, firewallRules, RULES, TARGET } from "./proxy/workload.ts";
import { type BenchOptions, median, type Section } from "./report.ts";
import { BROWSER_HEADERS, hasWrk, type Load, wrk } from "./wrk.ts";

const title = "Against an earlier commit";
const headers = { ...BROWSER_HEADERS, "accept-encoding": "identity" };

interface Case {
  name: string;
  path: string;
  beacon?: boolean;
  script?: string;
}

const CASES: Case[] = [
  { name: "A hit, 1 KB", path: "/cached" },
  { name: "Uncached, 1 KB", path: "/uncached" },
  { name: "Uncached with the beacon, 1 KB", path: "/uncached", beacon: true },
  ...[...PAGES.keys()].flatMap((size) => {
    const page = `with the beacon, ${size.replace(/\d+/, "$& ")}`;
    return [
      { name: `Uncached ${page}`, path: `/uncached/${size}`, beacon: true },
      {
        name: `A miss that is stored ${page}`,
        path: `/cached/${size}`,
        beacon: true,
        script: DISTINCT_QUERIES,
      },
    ];
  }),
];

/** Microseconds of CPU for each request. */
async function costOf(pid: number, load: Load, seconds: number): Promise<number> {
  const before = cpuTime(pid);
  const { requests } = await wrk(load, seconds);
  return ((cpuTime(pid) - before) * 1000) / requests;
}

async function measure(
  origin: string,
  checkouts: string[],
  { path, beacon = false, script }: Case,
  rounds: number,
) {
  await using running = new AsyncDisposableStack();
  const config = { origin, rules: firewallRules(), beacon: { enabled: beacon } };
  const contenders = [];
  for (const checkout of checkouts) {
    const server = running.adopt(await serve(config, { checkout }), (started) => started.stop());
    const page = PAGES.get(path.split("/")[2])?.toString() ?? BODY;
    checkPage(await rawRequest(server.url, path + TARGET, { headers }), page, beacon);
    // With many connections, fills of large pages would be refused for want of memory.
    const load = {
      url: server.url + path + TARGET,
      headers,
      script,
      connections: page === BODY ? undefined : 4,
    };
    const pid = edgeProcessOf(server.running.child.pid);
    await costOf(pid, load, 5);
    contenders.push({ pid, load, costs: [] as number[] });
  }
  for (let round = 0; round < rounds; round++)
    for (const { pid, load, costs } of contenders) costs.push(await costOf(pid, load, 1));
  const [now, then] = contenders.map(({ costs }) => costs);
  return [median(now), median(then), median(now.map((cost, round) => cost / then[round]))];
}

export async function run({ quick, against }: BenchOptions): Promise<Section> {
  if (!hasCpuClock()) return withoutCpuClock(title);
  if (!hasWrk()) return { title, method: "Left out, because `wrk` is not installed.", tables: [] };
  const checkouts = [ROOT, checkoutOf(against)];
  const origin = await startBenchOrigin();
  const rows = [];
  try {
    for (const one of CASES)
      rows.push([one.name, ...(await measure(origin.url, checkouts, one, quick ? 3 : 9))]);
  } finally {
    origin.stop();
  }
  return {
    title,
    method: `\`npm run bench -- compare --against COMMIT\` runs \`merlon serve\` from the working tree and from that commit, each with ${RULES} custom
rules, the managed rules, the attack score and analytics on. The figure is the CPU time of the workerd that answers, for one request, as the
median of interleaved one-second rounds of wrk. The last column is the median over pairs of rounds, so under 1 is quicker. The client asks for no compression, so a stored page, which is kept gzipped, is also decoded.`,
    tables: [{ columns: ["Request", "Working tree, µs", `${against}, µs`, "Share of its time"], rows }],
  };
}
