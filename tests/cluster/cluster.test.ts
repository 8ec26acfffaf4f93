// Two instances of `merlon serve` on one bucket. It prints the figures in docs/self-hosting.md.
import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { wrk } from "../../bench/wrk.ts";
import { startOrigin } from "../support/origin.ts";
import { rule, under } from "../support/rules.ts";
import { serve } from "../support/serve.ts";
import { sleep, until } from "../support/wait.ts";
import { startBucket } from "./seaweedfs.ts";

const KEY = randomBytes(32).toString("hex");
const versions = {};
const instances = [];
let origin;
let bucket;
let config;

const limit = (id, requests_per_period) => ({
  id,
  ...rule("block", under(`/${id}`)),
  ratelimit: { characteristics: ["ip.src"], period: 3600, requests_per_period },
});
const join = (folder) =>
  serve(config, {
    folder,
    env: { ...bucket.env, WORKERD_CLUSTER_KEY: KEY },
    args: ["--cluster-address", "127.0.0.1:0", "--cluster-bucket", bucket.url, "--metrics"],
  });

beforeAll(async () => {
  origin = await startOrigin(({ url }, response) => {
    const headers = { "content-type": "text/html", "cache-control": "max-age=3600" };
    response.writeHead(200, headers).end(`v${versions[url] ?? 0}`.padEnd(1024));
  });
  bucket = await startBucket();
  config = {
    origin: origin.url,
    trusted_proxies: ["127.0.0.1"],
    live: { enabled: true },
    rules: [limit("limited", 10), limit("counted", 1_000_000)],
  };
  for (let count = 0; count < 2; count++) instances.push(await join());
});
afterAll(async () => {
  await Promise.all(instances.map((instance) => instance.stop()));
  await Promise.all([bucket?.stop(), origin.close()]);
});

const visit = (instance, path, from = "192.0.2.1") =>
  instance.raw(path, { headers: { host: "shop.example", "x-forwarded-for": from } });
const statusOf = async (...args) => (await visit(...args)).status;
const pageOf = async (...args) => String((await visit(...args)).body).trim();
const post = (instance, path, body) => instance.api(path, { method: "POST", body: JSON.stringify(body) });
const ban = (instance, address) => post(instance, "/bans", { address, seconds: 3600 });
const seconds = (since) => `${((performance.now() - since) / 1000).toFixed(1)} s`;
const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

/** Has both instances store a page, changes it at the origin, and purges it through one. */
async function changeAndPurge(through, path) {
  for (const instance of instances) {
    await until(async () => (await visit(instance, path)).headers["cache-status"].includes("hit"));
  }
  versions[path] = 1;
  return post(through, "/purge", { files: [`http://shop.example${path}`] });
}

test("a purge on one holds on the other by the time that it answers", async () => {
  const [a, b] = instances;
  await until(async () => (await a.api("/bans")).ok);
  const started = performance.now();
  expect((await changeAndPurge(a, "/news")).status).toBe(200);
  console.log(`A purge answered after ${seconds(started)}`);
  expect([await pageOf(b, "/news"), await pageOf(a, "/news")]).toEqual(["v1", "v1"]);
});

test("a ban on one holds on the other", async () => {
  const [a, b] = instances;
  expect(await statusOf(a, "/", "198.51.100.7")).toBe(200);
  const started = performance.now();
  expect((await ban(b, "198.51.100.0/24")).ok).toBe(true);
  const answered = seconds(started);
  await until(async () => (await statusOf(a, "/", "198.51.100.7")) === 403);
  console.log(`A ban answered after ${answered}, and held on the other instance after ${seconds(started)}`);
});

test("a limit of 10 lets 10 through in all, and either instance reports the rest", async () => {
  const sent = Array.from({ length: 40 }, (_, index) => statusOf(instances[index % 2], "/limited"));
  const { 200: passed, 429: limited } = Object.groupBy(await Promise.all(sent), (status) => status);
  expect([passed.length, limited.length]).toEqual([10, 30]);
  for (const instance of instances) {
    const reported = async () =>
      (await (await instance.api("/analytics/requests?status=429")).json()).total.count;
    await until(async () => (await reported()) === 30, { timeout: 60_000, every: 1000 });
  }
});

test("promtool accepts the metrics", async () => {
  const input = await (await instances[0].api("/metrics")).text();
  expect(input).toMatch(/merlon_firewall_events_total\{.*merlon_origin_duration_seconds_bucket/s);
  expect(execFileSync("promtool", ["check", "metrics"], { input, encoding: "utf8" })).toBe("");
});

test("an instance reloads under load", async () => {
  const load = wrk({ url: `${instances[0].url}/page` }, 6);
  await sleep(500);
  expect(await instances[0].reload()).toContain("reloaded");
  await load;
  expect(await statusOf(instances[0], "/limited")).toBe(429);
});

// The first instance was the first to use the log of purges and bans, and so runs it. Then the second takes it over.
test.each([0, 1])(
  "after kill -9 of instance %i the other serves on, and what was acknowledged comes back",
  async (index) => {
    const [victim, survivor] = [instances[index], instances[1 - index]];
    const [banned, limited, page] = [`203.0.113.${index + 1}`, `192.0.2.${index + 10}`, `/page-${index}`];
    expect((await changeAndPurge(victim, page)).status).toBe(200);
    for (let count = 0; count < 10; count++) expect(await statusOf(victim, "/limited", limited)).toBe(200);
    expect((await ban(victim, banned)).ok).toBe(true);
    await victim.stop("SIGKILL");
    const killed = performance.now();

    let back;
    const isListed = async () => (await (await survivor.api("/bans")).text()).includes(`"${banned}`);
    const recovery = until(isListed, { timeout: 90_000, every: 250 }).finally(() => (back = seconds(killed)));
    const waits = [];
    for (; !back; await sleep(100)) {
      const sent = performance.now();
      expect(await pageOf(survivor, page)).toBe("v1");
      waits.push(performance.now() - sent);
    }
    await recovery;
    console.log(
      `After kill -9: changes were back in ${back}. Meanwhile ${waits.length} of ${waits.length} pages were served, the slowest in ${Math.round(Math.max(...waits))} ms`,
    );
    await until(async () => (await statusOf(survivor, "/", banned)) === 403);
    expect(await statusOf(survivor, "/limited", limited)).toBe(429);

    instances[index] = await join(victim.folder);
    await until(async () => (await statusOf(instances[index], "/", banned)) === 403);
    expect([
      await pageOf(instances[index], page),
      await statusOf(instances[index], "/limited", limited),
    ]).toEqual(["v1", 429]);
  },
);

test("what a second instance adds, and what the bucket costs a rate limit", async () => {
  const alone = await serve(config);
  onTestFinished(() => alone.stop());
  const groups = { alone: [alone], "one of a cluster": [instances[0]], "two of a cluster": instances };
  const rates = {};
  for (let round = 0; round < 4; round++) {
    for (const [name, group] of Object.entries(groups)) {
      const runs = await Promise.all(group.map(({ url }) => wrk({ url: `${url}/page` }, 3)));
      // The first round warms up.
      rates[name] =
        round === 0 ? [] : [...rates[name], runs.reduce((sum, { perSecond }) => sum + perSecond, 0)];
    }
  }
  for (const [name, group] of Object.entries(groups)) {
    const waits = [];
    for (let count = 0; count < 100; count++) {
      const sent = performance.now();
      expect(await statusOf(group[count % group.length], "/counted")).toBe(200);
      waits.push(performance.now() - sent);
    }
    const [rate, ratio] = [median(rates[name]), median(rates[name]) / median(rates.alone)];
    console.log(
      `${name}: ${Math.round(rate)} hits/s (${ratio.toFixed(2)}); a counted request takes ${median(waits).toFixed(1)} ms`,
    );
  }
});

test("an instance that stops hands its objects over", async () => {
  const [a, b] = instances;
  const stopped = a.stop();
  const started = performance.now();
  expect((await stopped).status).toBe(0);
  console.log(`An instance stopped in ${seconds(started)}`);
  expect((await b.api("/bans")).status).toBe(200);
});
