// Other tests prove something only if the stand-in does what Cloudflare documents. Hooks look at it from inside.
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { cloudflare, SITE } from "../../support/cloudflare.ts";
import { startOrigin } from "../../support/origin.ts";

const hooks = `
const probes = {
  arrival: (request) => ({ headers: Object.fromEntries(request.headers) }),
  async fetch(request) {
    const { url, ...init } = await request.json();
    const response = await fetch(url, init);
    return { status: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
  },
  async clock() {
    const start = Date.now();
    for (let sum = 0; sum < 3e6; ) sum += Math.random() * 2;
    const working = Date.now() - start;
    await scheduler.wait(20);
    return { start, working, waiting: new Date() - start };
  },
  async put() {
    await caches.default.put("https://shop.example/k", new Response("v", { headers: { "cache-control": "max-age=99" } }));
    return {};
  },
  match: async () => ({ found: Boolean(await caches.default.match("https://shop.example/k")) }),
  async greedy() {
    for (let calls = 0; ; calls++) if (!(await probes.match().catch(() => {}))) return { calls };
  },
  async object(_, { env }) {
    const start = Date.now();
    await env.KEYS.getByName("keys").secret("test");
    return { ms: Date.now() - start };
  },
};
export default {
  async onRequest(request, context) {
    const probe = probes[new URL(request.url).pathname.slice(1)];
    return probe && Response.json(await probe(request, context));
  },
};`;

let origin;
let network;

beforeAll(async () => {
  origin = await startOrigin((_, response, { url }) => {
    response.setHeader("cache-tag", "a").setHeader("x-accel-buffering", "no").setHeader("x-kept", "yes");
    if (url === "/gzip") response.setHeader("content-encoding", "gzip").end(gzipSync("packed"));
    else response.end(String(origin.requests.length));
  });
  const dead = await startOrigin();
  await dead.close();
  network = await cloudflare(
    { hooks: "hooks.js", waf: { action: "off", managed: false }, analytics: { enabled: false } },
    {
      hooks,
      origin: origin.url,
      dns: { "dead.example": dead.url, "other.example": origin.url },
      otherZones: ["other.example"],
    },
  );
});
afterAll(() => Promise.all([network?.stop(), origin.close()]));

const probe = async (name, init) => JSON.parse((await network.request(`/${name}`, init)).text);
const fetched = (url, init) => probe("fetch", { method: "POST", body: JSON.stringify({ url, ...init }) });

test("a fetch that reaches no server resolves with the network's own error", async () => {
  const urls = ["https://dead.example/", "https://unknown.example/", origin.url];
  const answers = await Promise.all(urls.map((url) => fetched(url)));
  expect(answers.map(({ status }) => status)).toEqual([521, 530, 403]);
});

test("headers are removed and replaced on the way to a server and back", async () => {
  const headers = {
    "cf-ipcountry": "DE",
    "x-real-ip": "192.0.2.1",
    "cf-connecting-ip": "192.0.2.1",
    host: "a",
  };
  const answer = await fetched(`https://${SITE}/`, { headers });
  expect(Object.keys(answer.headers).filter((name) => /^(x-|cache)/.test(name))).toEqual(["x-kept"]);
  const sent = origin.requests.at(-1).headers;
  expect([sent["cf-ipcountry"], sent["x-real-ip"], sent.host]).toEqual([undefined, undefined, SITE]);
  await fetched("https://other.example/", { headers });
  expect(origin.requests.at(-1).headers["cf-connecting-ip"]).toBe("2a06:98c0:3600::103");
});

test("the zone's cache keeps static files, and no-store gets past it by saying no-cache", async () => {
  const url = `https://${SITE}/a.css`;
  const { text } = await fetched(url);
  expect((await fetched(url)).text).toBe(text);
  expect((await fetched(url, { cache: "no-store" })).text).not.toBe(text);
  expect(origin.requests.at(-1).headers).toMatchObject({ "cache-control": "no-cache", pragma: "no-cache" });
});

test("the Worker is told that every visitor takes Brotli and gzip, and one that does not gets plain bytes", async () => {
  const { headers } = await probe("arrival", { headers: { "accept-encoding": "identity" } });
  expect(headers["accept-encoding"]).toBe("br, gzip");
  expect((await network.request("/gzip")).text).toBe("packed");
});

test("clocks move only after I/O, and when told to", async () => {
  const { start, working, waiting } = await probe("clock");
  expect(working).toBe(0);
  expect(waiting).toBeGreaterThanOrEqual(19);
  await network.idle(3_600_000);
  expect((await probe("clock")).start - start).toBeGreaterThan(3_600_000);
});

test("the Cache API belongs to one data centre, may store nothing, and counts as subrequests", async () => {
  await probe("put");
  const found = await Promise.all(
    [0, 1, 2].map(async (isolate) => (await probe("match", { isolate })).found),
  );
  expect(found).toEqual([true, true, false]);
  expect(await probe("greedy")).toEqual({ calls: 50 });
  await network.set({ cacheApi: false });
  onTestFinished(() => network.set({ cacheApi: true }));
  expect(await probe("match")).toEqual({ found: false });
});

test("an object stays where it was first used, and starts again after hibernating", async () => {
  await network.usage();
  await probe("object");
  expect((await probe("object", { isolate: 2 })).ms).toBeGreaterThanOrEqual(148);
  const { objectCalls, objects } = await network.usage();
  expect(objectCalls.filter(({ binding }) => binding === "KEYS")).toMatchObject([
    { from: 0, region: "weur", far: false, waited: true },
    { from: 2, region: "weur", far: true, waited: true },
  ]);
  expect([objects.KeyStore.starts, objects.KeyStore.rowsWritten > 0]).toEqual([1, true]);
  await network.idle(10_000);
  await probe("object");
  expect((await network.usage()).objects.KeyStore.starts).toBe(1);
});
