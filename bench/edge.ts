import { rawRequest, serve } from "../tests/support/serve.ts";
import { hasNginx, NGINX_PACKAGES, startNginx } from "./edge/nginx.ts";
import { startBaselines } from "./proxy/baselines.ts";
import { BODY, startBenchOrigin } from "./proxy/origin.ts";
import { checkPage, firewallRules, TARGET } from "./proxy/workload.ts";
import type { BenchOptions, Section } from "./report.ts";
import { BROWSER_HEADERS, CONNECTIONS, compareLoads, hasWrk } from "./wrk.ts";

const TITLE = "The whole edge";
const MERLON = "Merlon";
const MODSECURITY = "nginx with ModSecurity and CRS";
/** The Core Rule Set scores a numeric Host as a fault. */
const HEADERS = { ...BROWSER_HEADERS, Host: "shop.example" };
const INJECTION = `?id=${encodeURIComponent("1' UNION SELECT password FROM users -- ")}`;

interface Contender {
  name: string;
  uncached: string;
  cached: string;
}

async function checkAnswers({ name, uncached, cached }: Contender): Promise<void> {
  for (const [base, path] of [
    [uncached, "/uncached"],
    [cached, "/cached"],
  ]) {
    checkPage(await rawRequest(base, path + TARGET, { headers: HEADERS }), BODY, name === MERLON);
    const { status } = await rawRequest(base, path + INJECTION, { headers: HEADERS });
    if ((status === 403) !== [MERLON, MODSECURITY].includes(name))
      throw new Error(`${name} answered an injection with ${status}`);
  }
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  if (!hasWrk()) return { title: TITLE, method: "Left out, because `wrk` is not installed.", tables: [] };
  await using running = new AsyncDisposableStack();
  const started = async (starting) => running.adopt(await starting, (server) => server.stop());
  const origin = await started(startBenchOrigin());
  const merlon = await started(
    serve({
      origin: origin.url,
      rules: firewallRules(),
      beacon: { enabled: true },
      speedtest: { enabled: true },
    }),
  );
  const workers = await started(startBaselines(origin.port));
  const nginx = hasNginx() ? await started(startNginx(origin.port)) : undefined;
  const contenders: Contender[] = [
    { name: MERLON, uncached: merlon.url, cached: merlon.url },
    { name: "A bare Worker", uncached: workers.passThrough, cached: workers.naiveCache },
    ...(nginx
      ? [
          { name: MODSECURITY, uncached: nginx.guarded, cached: nginx.guarded },
          { name: "Plain nginx", uncached: nginx.plain, cached: nginx.plain },
        ]
      : []),
  ];
  for (const contender of contenders) await checkAnswers(contender);

  const fills = origin.counts.cached;
  const loadsOf = (kind) =>
    contenders.map((contender) => [
      `${contender.name} ${kind}`,
      { url: `${contender[kind]}/${kind}${TARGET}`, headers: HEADERS },
    ]);
  const results = await compareLoads(Object.fromEntries([...loadsOf("uncached"), ...loadsOf("cached")]), {
    rounds: quick ? 1 : 9,
    seconds: 2,
  });
  if (origin.counts.cached !== fills)
    throw new Error("a cache asked the origin again while it was being timed");

  const lead = (name, kind) => results[`${MERLON} ${kind}`].perSecond / results[`${name} ${kind}`].perSecond;
  const table = (kind, caption) => ({
    caption,
    columns: ["Server", "Requests/s", "p50, ms", "p99, ms", "Merlon's ratio"],
    rows: contenders.map(({ name }) => {
      const { perSecond, p50, p99 } = results[`${name} ${kind}`];
      return [name, perSecond, p50, p99, lead(name, kind)];
    }),
  });
  return {
    title: TITLE,
    method: `wrk with ${CONNECTIONS} connections and a browser's headers, for a 1 KB HTML page. Merlon is \`merlon serve\` with everything on: 100
custom rules, the managed rules, the attack score, analytics, beacon injection and compression (of the stored copy; an uncached page
this small is sent as it is). The bare Worker passes requests through,
or uses the Cache API. Each server has one thread, and shares the machine with wrk and the origin, so latency is mostly queueing. Each
figure is the median of interleaved two-second rounds. ${
      nginx
        ? `ModSecurity runs the Core Rule Set ${nginx.crsVersion} at its default level, with no audit log and no response inspection.`
        : `nginx and ModSecurity were left out, because Debian's packages are not installed: ${NGINX_PACKAGES}.`
    }`,
    tables: [table("uncached", "Uncached:"), table("cached", "Cache hits:")],
    ratios: nginx && [
      { label: "ModSecurity with CRS, uncached", times: lead(MODSECURITY, "uncached") },
      { label: "ModSecurity with CRS, cache hits", times: lead(MODSECURITY, "cached") },
    ],
  };
}
