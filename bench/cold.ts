// What a fresh isolate costs up to its first answers. On a small site, most see only one request.
import { gzipSync } from "node:zlib";
import { startWorkerd } from "../cli/serve/workerd.ts";
import { ROOT } from "../tests/support/cli.ts";
import { rawRequest } from "../tests/support/serve.ts";
import { type Deployed, deployMerlon, deployPassThrough, sizeOf } from "./cold/project.ts";
import { built, checkoutOf } from "./commit.ts";
import { cpuTime, hasCpuClock, withoutCpuClock } from "./cpu.ts";
import { BODY, startBenchOrigin } from "./proxy/origin.ts";
import { checkPage, firewallRules, RULES, TARGET } from "./proxy/workload.ts";
import { type BenchOptions, median, type Section } from "./report.ts";
import { BROWSER_HEADERS } from "./wrk.ts";

const title = "Cold start";
const LATER = 4;
const HEADERS = { ...BROWSER_HEADERS, "accept-encoding": "identity", "cf-connecting-ip": "192.0.2.7" };

/** CPU time in ms. */
interface Start {
  startUp: number;
  first: number;
  later: number;
}

async function start({ capnp }: Deployed, hasFirewall: boolean): Promise<Start> {
  const { pid, ports, kill, exited } = await startWorkerd(capnp, ["http"], { read: drop });
  const ask = (path: string) => rawRequest(`http://127.0.0.1:${ports.http}`, path, { headers: HEADERS });
  async function view(): Promise<number> {
    const response = await ask(`/uncached${TARGET}`);
    const used = cpuTime(pid);
    checkPage(response, BODY, false);
    return used;
  }
  try {
    const startUp = cpuTime(pid);
    const first = await view();
    let last = first;
    for (let count = 0; count < LATER; count++) last = await view();
    const { status } = await ask(`/uncached?id=${encodeURIComponent("1' or '1'='1' -- ")}`);
    if ((status === 403) !== hasFirewall) throw new Error(`an injection got ${status}`);
    return { startUp, first: first - startUp, later: (last - first) / LATER };
  } finally {
    kill("SIGKILL");
    await exited;
  }
}

function drop(...streams: NodeJS.ReadableStream[]): void {
  for (const stream of streams) stream.resume();
}

export async function run({ quick, against }: BenchOptions): Promise<Section> {
  if (!hasCpuClock()) return withoutCpuClock(title);
  const origin = await startBenchOrigin();
  const config = { origin: origin.url, rules: firewallRules() };
  const workers = [
    { name: "A bare pass-through Worker", deployed: deployPassThrough(origin.url) },
    { name: "Merlon", deployed: deployMerlon(built(ROOT), config) },
    { name: `Merlon at ${against}`, deployed: deployMerlon(checkoutOf(against), config) },
  ].map((worker) => ({ ...worker, starts: [] as Start[] }));
  try {
    for (let round = 0; round < (quick ? 7 : 31); round++)
      for (const [at, { deployed, starts }] of workers.entries()) starts.push(await start(deployed, at > 0));
  } finally {
    origin.stop();
  }

  const totalOf = (starts: Start[]) => median(starts.map(({ startUp, first }) => startUp + first));
  const bare = totalOf(workers[0].starts);
  return {
    title,
    method: `The CPU time of a new workerd process, with all its threads, as the median of interleaved starts. Merlon is the project that
\`merlon init\` writes, bundled by wrangler, with ${RULES} custom rules, the managed rules, the attack score and analytics on. Each
request is for a 1 KB page that may not be stored. Merlon's Durable Objects run in the same process, so their start is counted too.
The target is at most 3.5x a bare Worker.`,
    tables: [
      {
        columns: [
          "Worker",
          "Start-up, ms",
          "First request, ms",
          "To the first answer, ms",
          "Ratio",
          `Each of the next ${LATER}, ms`,
          "Upload, KB (gzip)",
        ],
        rows: workers.map(({ name, deployed: { modules }, starts }) => {
          const of = (part: keyof Start) => median(starts.map((one) => one[part]));
          const kilobytes = (pack?) => Math.round(sizeOf(modules, pack) / 1024).toLocaleString("en-US");
          const total = totalOf(starts);
          const upload = `${kilobytes()} (${kilobytes(gzipSync)})`;
          return [name, of("startUp"), of("first"), total, total / bare, of("later"), upload];
        }),
      },
    ],
  };
}
