// Real edges, shards and watcher, as on Cloudflare, with the clock in the test's hands.
import { runDurableObjectAlarm } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { TIMINGS, VIEW_DIMENSIONS } from "../../../worker/analytics/datasets.ts";
import { shardAt } from "../../../worker/analytics/shards.ts";
import { DAY, floorTo, HOUR, MINUTE } from "../../../worker/analytics/time.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { degraded } from "../../../worker/util/log.ts";
import { edgeWith, ORIGIN, reply } from "../../support/edge.ts";

const WEBHOOK = `${ORIGIN}/webhook`;
const RETENTION = { minutes: 1, hours: 14, days: 400, events: 14 };
/** In the future, so that no alarm rings by itself. The store outlives a test, so each starts long after the last. */
let start = floorTo(Date.now(), DAY) + 12 * HOUR;
const watcher = () => env.ANALYTICS.getByName("watcher");
let said;
let webhookStatus;

beforeEach(async () => {
  start += 10 * DAY;
  vi.useFakeTimers({ toFake: ["Date"], now: start });
  [said, webhookStatus] = [[], 200];
  const { fetch } = globalThis;
  vi.spyOn(globalThis, "fetch").mockImplementation((target, init) => {
    if (target !== WEBHOOK) return fetch(target, init);
    if (webhookStatus === 200) said.push(JSON.parse(init.body).text.replace("Merlon on `shop`: ", ""));
    return fetch(target, { ...init, headers: reply({ status: webhookStatus }) });
  });
  await runDurableObjectAlarm(watcher());
  said = [];
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const isolate = (alerts) =>
  edgeWith({
    analytics: {},
    alerts: { url: WEBHOOK, name: "shop", blocks: 12, failed_logins: 8, ...alerts },
    rules: [{ id: "hide", expression: 'http.request.uri.path eq "/admin"', action: "block" }],
  });

async function send(site, times, path, init) {
  for (let index = 0; index < times; index++) await site.status(path, init);
  await site.edge.flush(site.env);
}

/** Lets time pass with no traffic. The watcher is run only if it has set its alarm. */
async function pass(minutes, step = 1) {
  for (let passed = 0; passed < minutes; passed += step) {
    vi.setSystemTime(Date.now() + step * MINUTE);
    await runDurableObjectAlarm(watcher());
  }
}

// First, since a shard carries the trouble of earlier tests over, and would keep the watcher awake for it.
test("healthy traffic raises nothing, and the watcher goes back to sleep", async () => {
  await send(isolate(), 20, "/");
  await pass(1);
  expect([said, await runDurableObjectAlarm(watcher())]).toEqual([[], false]);
});

test("a surge over several isolates is one alert however long it lasts, and one more once traffic has stopped", async () => {
  const sites = [isolate(), isolate(), isolate()];
  for (const site of sites) await send(site, 3, "/admin");
  await pass(1);
  expect(said).toEqual([]);
  for (let round = 0; round < 5; round++) {
    for (const site of sites) await send(site, 3, "/admin");
    await pass(3);
  }
  expect(said).toEqual([expect.stringMatching(/^A surge of blocks\. 18 in .* the rule `hide`/)]);
  expect(await watcher().incidents()).toMatchObject({ incidents: [{ title: "A surge of blocks" }] });
  await pass(20);
  expect(said.slice(1)).toEqual([expect.stringMatching(/^The surge of blocks is over/)]);
  expect(await runDurableObjectAlarm(watcher())).toBe(false);

  await send(sites[0], 12, "/admin");
  await pass(1);
  expect(said).toHaveLength(3);
});

test.each([
  ["/login", 401, {}, true],
  ["/users/sign_in", 422, {}, true],
  ["/wp-login.php", 200, {}, true],
  ["/enter", 200, { login_paths: ["/enter"], login_statuses: [200] }, true],
  ["/login", 200, {}, false],
  ["/authors", 401, {}, false],
  ["/login", 401, { failed_logins: 0 }, false],
])("POST %s answered %i, with %j, is a surge of failed logins: %s", async (path, status, config, alerts) => {
  await send(isolate(config), 8, path, { method: "POST", headers: reply({ status }) });
  await pass(1);
  const surge = `failed logins. 8 in about five minutes, most often for the path \`${path}\``;
  expect(said).toEqual(alerts ? [expect.stringContaining(surge)] : []);
});

test("an origin alerts once a fifth of its answers are 5xx, and again when it is well", async () => {
  const site = isolate();
  await send(site, 30, "/");
  await send(site, 5, "/", { headers: reply({ status: 503 }) });
  await pass(1);
  expect(said).toEqual([]);
  await send(site, 5, "/", { headers: reply({ status: 503 }) });
  await pass(15);
  expect(said).toEqual([
    expect.stringMatching(/is answering 5xx\. 10 of 40 /),
    expect.stringContaining("has stopped failing"),
  ]);
});

test("a degraded part alerts with its cause", async () => {
  for (let failure = 0; failure < 3; failure++) degraded("purge-log", "no answer from <!channel>");
  await send(isolate(), 1, "/");
  await pass(15);
  expect(said).toEqual([
    "The part `purge-log` is degraded. It failed 3 times in about five minutes: `no answer from %3C!channel%3E`.",
    expect.stringContaining("has stopped failing"),
  ]);
});

test("a quota that is nearly spent alerts once, and ends at midnight", async () => {
  await send(isolate({ daily_requests: 20 }), 16, "/");
  await pass(11 * 60, 60);
  expect(said).toEqual([expect.stringMatching(/^The daily quota of requests is nearly spent\. 16 of 20/)]);
  await pass(60, 60);
  expect(said[1]).toMatch(/^A new day/);
});

test("a shard that has nearly spent its budget alerts at once, though it woke the watcher within the hour", async () => {
  const { alerts } = parseConfig({ alerts: { url: WEBHOOK } });
  const budget = { daily_requests: 80, daily_row_writes: 50_000 };
  const watch = { settings: { alerts, site: "shop", retention: RETENTION, budget }, trouble: 0 };
  const batch = JSON.stringify({ points: {}, events: [], views: [] });
  async function flushes(count) {
    for (let index = 0; index < count; index++)
      await shardAt(env, 0).ingest({ id: crypto.randomUUID(), batch, retention: RETENTION, budget, watch });
    await pass(1);
  }
  await flushes(15);
  expect(said).toEqual([]);
  await flushes(3);
  expect(said).toEqual([expect.stringMatching(/^The analytics budget is nearly spent/)]);
});

test("a vital that gets lastingly worse alerts with its release, and ends when it recovers", async () => {
  async function views(from, hours, release, level) {
    const batch = Array.from({ length: hours * 25 }, (_, index) => {
      const hour = Math.floor(index / 25);
      return {
        id: crypto.randomUUID(),
        sequence: 0,
        weight: 1,
        time: from + hour * HOUR,
        labels: VIEW_DIMENSIONS.map((name) => (name === "release" ? release : "")),
        vitals: [level + ((hour * 7) % 5) * 20, null, null, null, null, null],
        timings: TIMINGS.map(() => null),
        culprits: [],
        errors: [],
      };
    });
    await shardAt(env, 0).ingest({
      id: release,
      batch: JSON.stringify({ points: {}, events: [], views: batch }),
      retention: RETENTION,
    });
  }
  await views(start - 48 * HOUR, 36, "v1", 2000);
  await views(start - 12 * HOUR, 12, "v2", 3000);
  await send(isolate(), 1, "/");
  await pass(180, 60);
  expect(said).toEqual([
    expect.stringMatching(/^LCP has got worse\. .* 2,0\d\d ms to 3,0\d\d ms, with the release `v2`/),
  ]);
  vi.setSystemTime(start + 15 * HOUR);
  await views(start, 15, "v3", 2000);
  await pass(60, 60);
  expect(said[1]).toMatch(/^LCP has improved/);
});

test("while the webhook fails, messages wait, and then arrive once and in order", async () => {
  webhookStatus = 500;
  await send(isolate(), 12, "/admin");
  await pass(15);
  expect(await watcher().incidents()).toEqual({
    incidents: [],
    unsent: 2,
    error: "The webhook answered 500.",
  });
  webhookStatus = 200;
  await pass(120, 60);
  expect(said).toEqual([expect.stringMatching(/^A surge/), expect.stringMatching(/is over/)]);
  expect(await watcher().incidents()).toEqual({ incidents: [], unsent: 0, error: null });
});
