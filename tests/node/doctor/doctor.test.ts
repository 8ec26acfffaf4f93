// Each check of `merlon doctor`, passing and failing.
import { request } from "node:http";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { examine } from "../../../cli/doctor/examine.ts";
import { merlon } from "../../support/cli.ts";
import { cloudflare, SITE, visitor } from "../../support/cloudflare.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";

const QUICK = { cache: { purge_lease: 0.2 }, analytics: { enabled: false } };
let origin;
let dead;

beforeAll(async () => {
  origin = await startOrigin();
  dead = await startOrigin();
  await dead.close();
});
afterAll(() => origin.close());

/** What is not well, as `{ check: "status: found mend" }`. */
async function faultsOf(url, { admin = url, token = ADMIN_TOKEN } = {}) {
  const faults = {};
  for (const { check, status, found, mend } of await examine(url, admin, token))
    if (status !== "ok") faults[check] = `${faults[check] ?? ""}${status}: ${found} ${mend}\n`;
  return faults;
}
const like = (pattern) => expect.stringMatching(pattern);

/** A proxy in front of `url` that adds `headers`, and answers by itself where `own` returns something. */
async function inFrontOf(url, headers, own) {
  const proxy = await startOrigin((_, response, seen) => {
    const forward = (onBody) =>
      request(
        url + seen.url,
        { method: seen.method, headers: { ...seen.headers, ...headers } },
        async (answer) => {
          const body = Buffer.concat(await answer.toArray());
          onBody?.(body);
          response.writeHead(answer.statusCode, answer.headers).end(body);
        },
      ).end(seen.body);
    return own?.(seen, response, forward) ?? forward();
  });
  onTestFinished(proxy.close);
  return proxy.url;
}

async function started(starting) {
  const server = await starting;
  onTestFinished(() => server.stop());
  return server;
}

describe("on Cloudflare", () => {
  let network;
  beforeAll(async () => {
    const config = { cache: { ...QUICK.cache, tiered: "smart" } };
    network = await cloudflare(config, { origin: origin.url, distance: 10, loopsBack: false });
  });
  afterAll(() => network.stop());

  async function faultsWith(changes, usual) {
    await network.set(changes);
    onTestFinished(() => network.set(usual));
    return faultsOf(network.url);
  }

  test("a sound deployment passes every check, and the origin never sees the token", async () => {
    const { status, stdout } = await merlon(["doctor", network.url], {
      env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN },
    });
    const checks = ["worker", "route", "mode", "address", "cache", "objects", "origin", "purge"];
    expect(stdout.match(/(?<=^ok +)\w+/gm)).toEqual(checks);
    expect([status, stdout]).toEqual([0, like(/as 203\.0\.113\.9.*All 6 kinds.*0 faults, 0 warnings/s)]);
    expect(JSON.stringify(origin.requests)).not.toContain(ADMIN_TOKEN);
  });

  test("a Cache API that stores nothing", async () => {
    const faults = await faultsWith({ cacheApi: false }, { cacheApi: true });
    expect(faults).toEqual({ cache: like(/^fail.*stores nothing.*Access/) });
  });

  test("no client address", async () => {
    const faults = await faultsWith({ removeVisitorIp: true }, { removeVisitorIp: false });
    expect(faults).toEqual({ address: like(/^fail.*Remove visitor IP headers/) });
  });

  test("Pseudo IPv4 is no fault", async () => {
    await network.set({ pseudoIpv4: true });
    expect(await faultsOf(await inFrontOf(network.url, visitor({ ip: "2001:db8::1" })))).toEqual({});
  });

  test.each([
    ["another zone's Worker", visitor({ ip: "2a06:98c0:3600::103" }), /another zone/],
    ["another CDN", { "x-forwarded-for": "198.51.100.7" }, /add "203.0.113.9".*trusted_proxies/],
  ])("%s in front", async (_, headers, mend) => {
    expect(await faultsOf(await inFrontOf(network.url, headers))).toEqual({ address: like(mend) });
  });

  test.each([
    [521, /refused the connection.*firewall/],
    [526, /certificate/],
    [530, /DNS record/],
  ])("an origin that fails with %i", async (status, mend) => {
    const faults = await faultsWith({ errors: { [SITE]: status } }, { errors: {} });
    expect(faults).toEqual({ origin: like(mend), route: like(/^fail.*502/) });
  });

  test("a route that has failed open", async () => {
    const faults = await faultsWith({ overQuota: true }, { overQuota: false });
    expect(faults).toEqual({ worker: like(/not from Merlon.*quota/) });
  });

  test("a cache in front that purges do not reach", async () => {
    const kept = new Map();
    const url = await inFrontOf(network.url, {}, ({ url }, response, forward) => {
      if (!url.endsWith("/doctor/tag")) return undefined;
      return kept.has(url) ? response.end(kept.get(url)) : forward((body) => kept.set(url, body));
    });
    expect(await faultsOf(url)).toEqual({ purge: like(/purge by tag\. .*Workers Cache/) });
  });

  test("a route that covers only Merlon's own paths", async () => {
    const url = await inFrontOf(network.url, {}, ({ url }, response) =>
      url.startsWith("/_merlon/") ? undefined : response.end(),
    );
    expect(await faultsOf(url)).toEqual({ route: like(/^warn.*widen the route/) });
  });

  test.each([
    ["", /need the admin token/],
    ["wrong", /refused the token/],
  ])("the token %j", async (token, found) => {
    expect(await faultsOf(network.url, { token })).toEqual({ api: like(found) });
  });

  test("objects past their quota", async () => {
    const faults = await faultsWith({ failing: ["PURGE_LOG", "UPPER_TIER"] }, { failing: [] });
    expect(faults).toEqual({ objects: like(/PURGE_LOG.*quota.*\n.*UPPER_TIER/), purge: like(/^fail/) });
  });
});

test("on Cloudflare: a missing binding, a bad variable, and servers that cannot be reached", async () => {
  const bindings = [{ name: "PURGE_LOG", class_name: "PurgeLog" }];
  const config = {
    ...QUICK,
    origin: "app",
    origins: {
      app: { urls: [`https://${SITE}`], fallback_urls: ["http://192.0.2.1"] },
      api: { service: "API" },
    },
    routes: [{ expression: "false", origin: "api" }],
  };
  const wrangler = { durable_objects: { bindings }, vars: { MERLON_MODE: "of" } };
  const network = await started(cloudflare(config, { origin: origin.url, wrangler, isolates: ["FRA"] }));
  expect(await faultsOf(network.url)).toEqual({
    mode: like(/^fail: MERLON_MODE must be/),
    objects: like(/no binding named RATE_LIMITS.*class RateLimiter.*\n.*KEYS[^\n]*\n$/),
    origin: like(/cannot reach http:\/\/192\.0\.2\.1.*\n.*no binding named API.*Add that binding/),
  });
});

describe("under merlon serve", () => {
  const forwarded = { "x-forwarded-for": "198.51.100.7" };

  test("a forgotten trusted_proxies is named, as is a proxy that says nothing", async () => {
    const { url } = await started(serve({ ...QUICK, origin: origin.url }));
    expect(await faultsOf(url)).toEqual({});
    for (const headers of [forwarded, { "x-forwarded-for": "127.0.0.1" }])
      expect(await faultsOf(await inFrontOf(url, headers))).toEqual({
        address: like(/^fail.*add "127.0.0.1".*trusted_proxies/),
      });
    expect(await faultsOf(await inFrontOf(url, { host: SITE }))).toEqual({
      address: like(/^warn.*private address/),
    });
  });

  test("a trusted proxy passes if it names the client, and the API may have a host of its own", async () => {
    const config = {
      ...QUICK,
      origin: origin.url,
      trusted_proxies: ["127.0.0.1"],
      admin: { host: "admin.example" },
    };
    const { url } = await started(serve(config));
    const admin = (headers) => inFrontOf(url, { host: "admin.example", ...headers });
    expect(await faultsOf(url, { admin: await admin(forwarded) })).toEqual({});
    expect(await faultsOf(url, { admin: await admin({}) })).toEqual({ address: like(/named no client/) });
    expect(await faultsOf(url)).toEqual({ api: like(/--admin/) });
  });

  test("a dead fallback fails the command, and observe mode is a warning", async () => {
    const origins = { app: { urls: [origin.url], fallback_urls: [dead.url] } };
    const { url } = await started(serve({ ...QUICK, mode: "observe", origin: "app", origins }));
    const { status, stdout } = await merlon(["doctor", url, "--json"], {
      env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN },
    });
    expect([status, JSON.parse(stdout).findings.filter(({ mend }) => mend)]).toMatchObject([
      1,
      [
        { check: "mode", status: "warn" },
        { check: "origin", status: "fail", found: like(dead.url), mend: like(/Start the server/) },
      ],
    ]);
  });
});

test("a site that is down, or that redirects, is named as such", async () => {
  expect(await faultsOf(dead.url)).toEqual({ worker: like(/cannot be reached.*ECONNREFUSED/) });
  const location = "https://team.cloudflareaccess.com/login";
  const url = await inFrontOf(dead.url, {}, (_, response) => response.writeHead(302, { location }).end());
  expect(await faultsOf(url)).toEqual({ worker: like(/behind Cloudflare Access/) });
  expect(await merlon(["doctor", "example.com"])).toMatchObject({ status: 1, stderr: like(/is not a URL/) });
});
