import { execFileSync } from "node:child_process";
import {
  closeSync,
  constants,
  existsSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { accessLine } from "../../../worker/self-hosted/access-log.ts";
import { MAX_SERIES, Metrics } from "../../../worker/self-hosted/metrics.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const env = { MERLON_READ_TOKEN: "a-token-that-only-reads" };
const ID = 'say "no"\\';

/** Each sample's value, by its name and labels. */
async function scrape(server) {
  const headers = { authorization: `Bearer ${env.MERLON_READ_TOKEN}` };
  const text = await (await server.api("/metrics", { headers })).text();
  return Object.fromEntries(
    [...text.matchAll(/^(merlon_.*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}

test.each([
  ["/a?token=x&q=1&Password=a?b;c#d", "/a?token=REDACTED&q=1&Password=REDACTED#d"],
  [
    "/?accessToken=x&X-Amz-Signature=x&api_key=x",
    "/?accessToken=REDACTED&X-Amz-Signature=REDACTED&api_key=REDACTED",
  ],
  ["/?user%5Bpassword%5D=x&next=/in?sig=x", "/?user%5Bpassword%5D=REDACTED&next=/in?sig=REDACTED"],
  ["/token=1/a@b?compass=n&tokens=2&token=&q=token", "/token=1/a@b?compass=n&tokens=2&token=&q=token"],
])("%s is logged as %s", (sent, logged) => {
  const headers = { referer: `https://me:word@b.example${sent}` };
  const request = new Request(`http://a.example${sent}`, { headers });
  expect(JSON.parse(accessLine(request, new Response()))).toMatchObject({
    ClientRequestURI: logged,
    ClientRequestReferer: `https://b.example${logged}`,
  });
});

describe("with an access log and metrics", () => {
  let origin;
  let server;
  beforeAll(async () => {
    origin = await startOrigin(({ url }, response) => {
      if (url === "/dead") response.destroy();
      else response.writeHead(200, { "cache-control": "max-age=60", "content-length": 5 }).end("hello");
    });
    const rules = [{ id: ID, ...rule("block", `${under("/admin")} and http.host eq "shop.example"`) }];
    const config = { origin: "app", origins: { app: { urls: [origin.url] } }, rules };
    server = await serve(config, { env, args: ["--access-log", "access.log", "--metrics"] });
  });
  afterAll(() => Promise.all([server.stop(), origin.close()]));

  const linesOf = (name, count) =>
    until(() => {
      const path = join(server.site, name);
      const lines = existsSync(path) ? readFileSync(path, "utf8").split("\n").slice(0, -1) : [];
      return lines.length >= count && lines.map((line) => JSON.parse(line));
    });

  test("each request is one line, which `merlon replay` judges alike, and a moved file is begun again", async () => {
    const agent = 'a "quoted"\u2028{"ClientIP":"192.0.2.1"}';
    const headers = { host: "shop.example", "user-agent": Buffer.from(agent).toString("latin1") };
    for (const path of ["/page?a=%22", "/page?a=%22", "/x/../admin", "/_merlon/health"])
      await server.raw(path, { headers });
    await server.raw("/", { headers: { host: "a b" } });
    const page = { ClientIP: "127.0.0.1", ClientRequestURI: "/page?a=%22", ClientRequestUserAgent: agent };
    expect(await linesOf("access.log", 5)).toMatchObject([
      { ...page, CacheCacheStatus: "miss", EdgeResponseBodyBytes: 5, ClientRequestHost: "shop.example" },
      { ...page, CacheCacheStatus: "hit", EdgeResponseBodyBytes: 5, ClientRequestScheme: "http" },
      {
        ClientRequestURI: "/x/../admin",
        EdgeResponseStatus: 403,
        SecurityAction: "block",
        SecurityRuleID: ID,
      },
      { ClientRequestURI: "/_merlon/health", EdgeResponseStatus: 200 },
      { ClientRequestHost: "a b", EdgeResponseStatus: 400, ClientIP: "127.0.0.1" },
    ]);
    expect(server.running.stdout).not.toContain("ClientIP");

    renameSync(join(server.site, "access.log"), join(server.site, "access.log.1"));
    await server.raw("/after");
    expect(await linesOf("access.log", 1)).toMatchObject([{ ClientRequestURI: "/after" }]);
    const { stdout } = await merlon(["replay", "access.log.1", "access.log", "--json"], { cwd: server.site });
    expect(JSON.parse(stdout)).toMatchObject({ requests: 6, rules: [{ id: ID, count: 1 }] });
  });

  test("metrics need a token, and count on across a reload", async () => {
    expect((await server.raw("/_merlon/api/metrics")).status).toBe(401);
    const before = await scrape(server);
    const visit = () => server.raw("/admin", { headers: { host: "shop.example" } });
    await visit();
    await server.reload();
    await visit();
    writeFileSync(join(server.site, "merlon.toml"), "mode = 1");
    await server.reload();
    for (const path of ["/counted", "/counted", "/dead"]) await server.raw(path);
    const after = await scrape(server);
    const rises = Object.fromEntries(
      Object.entries(after).map(([name, value]) => [name, value - (before[name] ?? 0)]),
    );
    expect(rises).toMatchObject({
      'merlon_requests_total{status="403",cache="none"}': 2,
      'merlon_requests_total{status="200",cache="hit"}': 1,
      [`merlon_firewall_events_total{source="custom",action="block",enforced="true",rule=${JSON.stringify(ID)}}`]: 2,
      'merlon_request_duration_seconds_count{cache="hit"}': 1,
      'merlon_origin_duration_seconds_bucket{pool="app",le="+Inf"}': 1,
      'merlon_origin_failures_total{pool="app",failure="unreachable"}': 1,
      'merlon_reloads_total{result="ok"}': 1,
      'merlon_reloads_total{result="failed"}': 1,
      merlon_last_reload_successful: -1,
    });
    expect(Object.keys(before).filter((name) => !(name in after))).toEqual([]);
  });
});

test("stalled readers cost lines, which are counted, and never a request", async () => {
  const pipe = join(folderWith(), "pipe");
  execFileSync("mkfifo", [pipe]);
  const files = {
    "hooks.ts": "export default { onRequest: ({ url }) => (console.log(url), new Response()) }",
  };
  const server = await serve(
    { origin: "none", hooks: "hooks.ts" },
    { env, files, args: ["--access-log", pipe, "--metrics"] },
  );
  onTestFinished(() => server.stop());
  server.running.child.stdout.pause();
  const REQUESTS = 200;
  for (let sent = 0; sent < REQUESTS; sent++)
    expect((await server.raw(`/${"a".repeat(15_000)}`)).status).toBe(200);
  await until(async () => {
    const metrics = await scrape(server);
    return ["stdout", "access"].every((log) => metrics[`merlon_log_lines_dropped_total{log="${log}"}`] > 0);
  });

  const reader = openSync(pipe, constants.O_RDONLY | constants.O_NONBLOCK);
  onTestFinished(() => closeSync(reader));
  const bytes = Buffer.alloc(15_000 * 2);
  const [line] = bytes.toString("utf8", 0, readSync(reader, bytes)).split("\n");
  expect(line).toContain('"ClientRequestURI":"/aaa');
  server.running.child.stdout.resume();
  const { status, stdout, stderr } = await server.stop();
  const dropped = [...stderr.matchAll(/dropped (\d+) lines? of standard output/g)].map(([, lines]) =>
    Number(lines),
  );
  const written = stdout.split("\n").filter((text) => text.endsWith("aaa")).length;
  expect([status, dropped.reduce((sum, lines) => sum + lines, written)]).toEqual([0, REQUESTS]);
  expect(stderr).toContain(`of ${pipe}: its reader`);
});

test("a histogram's buckets hold their own bound and all below it, and labels are capped", () => {
  const metrics = new Metrics();
  const observe = (pool, ms) =>
    metrics.observe({ status: 200 }, { facts: { now: Date.now() }, report: { origin: { pool, ms } } });
  for (const ms of [0, 5, 6, 31_000]) observe("app", ms);
  metrics.add(JSON.parse(JSON.stringify(metrics.take())));
  for (let pool = 1; pool < MAX_SERIES + 2; pool++) observe(String(pool), 1);
  expect(metrics.text().split("\n")).toEqual(
    expect.arrayContaining(
      [
        'bucket{pool="app",le="0.001"} 1',
        'bucket{pool="app",le="0.005"} 2',
        'bucket{pool="app",le="30"} 3',
        'bucket{pool="app",le="+Inf"} 4',
        'sum{pool="app"} 31.011',
        'count{overflow="true"} 2',
      ].map((sample) => `merlon_origin_duration_seconds_${sample}`),
    ),
  );
});
