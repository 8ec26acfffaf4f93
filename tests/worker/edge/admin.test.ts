import { describe, expect, test } from "vitest";
import { parseConfig } from "../../../worker/config/parse.ts";
import { Engine } from "../../../worker/engine/engine.ts";
import { mountApi } from "../../../worker/mounts/api.ts";
import { assemble } from "../../../worker/parts.ts";
import { compilePolicy } from "../../../worker/policy/snapshot.ts";
import { edgeWith, engine, ORIGIN } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule } from "../../support/rules.ts";

const TOKEN = "correct-horse-battery-staple";
const open = { variables: { MERLON_ADMIN_TOKEN: `${TOKEN}\n` } };
const signedIn = { authorization: `Bearer ${TOKEN}` };

const ON = { enabled: true };
const EVERYTHING_ON = { live: ON, analytics: ON, clients: ON, alerts: { url: ORIGIN } };
const config = parseConfig(EVERYTHING_ON);
const { routes } = mountApi(assemble(compilePolicy(config, new Engine(engine, 0)), engine));
const API = routes
  .filter(({ path }) => path.startsWith("/_merlon/api/"))
  .map(({ method, path }) => [method, path.replace(/:\w+(\{.*\})?/g, "requests")]);

test("the router lists the API", () => {
  expect(API).toEqual(
    expect.arrayContaining([
      ["POST", "/_merlon/api/purge"],
      ["GET", "/_merlon/api/vitals"],
    ]),
  );
});

describe.each(API)("%s %s", (method, path) => {
  test("answers nobody without the token", async () => {
    const edge = edgeWith({}, open);
    const attempts = [
      [path, {}],
      [path, { authorization: `Bearer ${TOKEN.slice(0, -1)}` }],
      [path, { authorization: `Bearer ${TOKEN}x` }],
      [path, { authorization: `Basic ${TOKEN}` }],
      [path, { cookie: `token=${TOKEN}; authorization=Bearer ${TOKEN}` }],
      [`${path}?token=${TOKEN}`, {}],
      [path.replace("/api/", "//%61pi/"), {}],
      [path.replace("/api/", "/health/..%2fapi/"), {}],
    ];
    for (const [url, headers] of attempts) expect(await edge.status(url, { method, headers })).toBe(401);
  });

  test("answers with it, and is never cached", async () => {
    const response = await edgeWith(EVERYTHING_ON, open).fetch(path, { method, headers: signedIn });
    // What these name does not exist.
    const isMissing = method === "DELETE" || path.includes("/feeds/");
    expect(isMissing ? [400, 404] : [200, 400]).toContain(response.status);
    expect(response.headers.get("content-type")).toMatch(/json|csv/);
    expect(response.headers.get("cache-control")).toBe("no-store");
  });

  test.each([undefined, "", " "])("does not exist when the token is %j", async (MERLON_ADMIN_TOKEN) => {
    const edge = edgeWith({}, { variables: { MERLON_ADMIN_TOKEN } });
    expect(
      await edge.status(path, { method, headers: { authorization: `Bearer ${MERLON_ADMIN_TOKEN}` } }),
    ).toBe(404);
  });
});

test("with no token there is health but no dashboard", async () => {
  const edge = edgeWith();
  expect(
    await Promise.all(["/_merlon/health", "/_merlon/", "/_merlon"].map((path) => edge.status(path))),
  ).toEqual([200, 404, 404]);
});

test("a rule that blocks everything does not lock the owner out", async () => {
  const edge = edgeWith({ rules: [rule("block", "true")] }, open);
  expect(await edge.status("/_merlon/health")).toBe(200);
  expect(await edge.status("/_merlon/")).toBe(200);
  expect(await edge.status("/_merlon/api/vitals", { headers: signedIn })).toBe(200);
  expect([await edge.status("/_merlon/api/vitals"), await edge.status("/", { headers: signedIn })]).toEqual([
    403, 403,
  ]);
});

test("[admin] host confines the dashboard and the API, and serves nothing of the site", async () => {
  const edge = edgeWith({ admin: { host: "Admin.example" } }, open);
  const statusesOn = (base) =>
    Promise.all(
      ["/_merlon/", "/_merlon/api/vitals", "/page"].map((path) =>
        edge.status(base + path, { headers: signedIn }),
      ),
    );
  expect(await statusesOn("https://admin.example")).toEqual([200, 200, 404]);
  expect(await statusesOn("https://shop.example")).toEqual([404, 404, 200]);
});

test("the token is never logged, nor sent to an origin by a mistyped path", async () => {
  const logs = captureLogs();
  const edge = edgeWith({ rules: [rule("log", "true")] }, open);
  for (const path of ["/_merlon/api/nothing", "/_merlon/nothing", "/_merlon"]) {
    expect((await edge.fetch(path, { headers: signedIn })).headers.has("x-origin")).toBe(false);
  }
  expect((await edge.seenByOrigin("/api/purge", { headers: signedIn })).headers).not.toHaveProperty(
    "authorization",
  );
  expect(
    (await edge.seenByOrigin("/api", { headers: { authorization: "Bearer the-site's-own" } })).headers
      .authorization,
  ).toBe("Bearer the-site's-own");
  expect(logs().length).toBeGreaterThan(0);
  expect(JSON.stringify(logs())).not.toContain(TOKEN);
});

describe("the read token", () => {
  const READ = "a-token-that-only-reads";
  const both = { variables: { MERLON_ADMIN_TOKEN: TOKEN, MERLON_READ_TOKEN: `${READ}\n` } };
  const headers = { authorization: `Bearer ${READ}` };

  test.each(API)("%s %s", async (method, path) => {
    const reads = method === "GET" || /\/(trace|rules\/check)$/.test(path);
    const status = await edgeWith(EVERYTHING_ON, both).status(path, { method, headers });
    expect(reads ? [200, 400] : [403]).toContain(status);
  });

  test("opens the API by itself, passes the firewall, and never reaches an origin", async () => {
    const variables = { MERLON_READ_TOKEN: READ };
    const edge = edgeWith({ rules: [rule("block", 'http.request.uri.path ne "/page"')] }, { variables });
    expect(await edge.status("/_merlon/api/status", { headers })).toBe(200);
    expect((await edge.seenByOrigin("/page", { headers })).headers).not.toHaveProperty("authorization");
  });

  test("does not free its holder to guess the admin token", async () => {
    const edge = edgeWith({}, both);
    expect(await edge.status("/_merlon/api/status", { headers })).toBe(200);
    await guess(edge, 11);
    expect(await edge.status("/_merlon/api/status", { headers: signedIn })).toBe(429);
  });
});

async function guess(edge, times, init = () => ({})) {
  const statuses = [];
  for (let n = 0; n < times; n++) {
    const headers = { authorization: `Bearer guess-${n}` };
    statuses.push(await edge.status("/_merlon/api/status", { headers, ...init(n) }));
  }
  return statuses;
}

describe("guesses at a token", () => {
  test("stop after ten in every isolate, when even the right one tells nothing", async () => {
    const edge = edgeWith({}, open);
    expect(await guess(edge, 12)).toEqual([...Array(10).fill(401), 429, 429]);
    const other = edgeWith({}, { ...open, site: edge.site });
    const response = await other.fetch("/_merlon/api/status", { headers: signedIn });
    expect(response.status).toBe(429);
    expect(Number(response.headers.get("retry-after"))).toBeGreaterThan(290);
  });

  test("are counted for a whole IPv6 /64", async () => {
    const statuses = await guess(edgeWith({}, open), 11, (n) => ({ ip: `2001:db8::${n + 1}` }));
    expect(statuses.at(-1)).toBe(429);
  });

  test("lock out neither an owner elsewhere, nor one who had signed in from there", async () => {
    const edge = edgeWith({}, open);
    expect(await edge.status("/_merlon/api/status", { headers: signedIn })).toBe(200);
    await guess(edge, 11);
    expect(await edge.status("/_merlon/api/status", { headers: signedIn })).toBe(200);
    expect(await edge.status("/_merlon/api/status", { headers: signedIn, ip: "192.0.2.1" })).toBe(200);
  });

  test("count a repeated old token once", async () => {
    const edge = edgeWith({}, open);
    const statuses = await guess(edge, 20, () => ({ headers: { authorization: "Bearer rotated" } }));
    expect(new Set(statuses)).toEqual(new Set([401]));
    expect(await edge.status("/_merlon/api/status", { headers: signedIn })).toBe(200);
  });
});
