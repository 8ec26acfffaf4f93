import { env } from "cloudflare:workers";
import { Hono } from "hono";
import { expect, test, vi } from "vitest";
import { merlon } from "../../../worker/exports/hono.ts";
import { ORIGIN } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

function appWith(options, before = (_, next) => next()) {
  return new Hono()
    .use(before, merlon(options))
    .get("/proxied", () => fetch(ORIGIN))
    .all("*", async (c) =>
      c.json({
        body: c.req.method === "POST" ? await c.req.json() : null,
        verdict: c.get("merlon"),
        added: c.req.header("x-added"),
      }),
    );
}
const post = (body) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});
const ATTACK = { name: "<script>alert(document.cookie)</script>" };

test.each([10, 20_000])(
  "leaves a body of %i sentences readable, and exposes the verdict",
  async (sentences) => {
    const body = { text: "The mug is a fine one. ".repeat(sentences) };
    const answer = await (await appWith().request("/", post(body))).json();
    expect(answer.body).toEqual(body);
    expect(answer.verdict).toMatchObject({ blocked: false, events: [] });
    expect(answer.verdict.score.score).toBeGreaterThan(50);
  },
);

test("blocks by rule, by managed rule and by score, with no bindings", async () => {
  const app = appWith({ rules: [rule("block", under("/admin"))] });
  const requests = [["/admin"], ["//admin"], ["/.env"], [SQL_INJECTION], ["/", post(ATTACK)]];
  for (const [path, init] of requests)
    expect((await app.request(`http://app.example${path}`, init)).status).toBe(403);
});

test("inspects a body that an earlier middleware has read", async () => {
  const app = appWith({}, async (c, next) => {
    await c.req.json();
    await next();
  });
  expect((await app.request("/", post(ATTACK))).status).toBe(403);
  expect((await (await app.request("/", post({ a: 1 }))).json()).body).toEqual({ a: 1 });
});

test("refuses a path that Hono and the rules would read differently", async () => {
  expect(
    (await appWith({ rules: [rule("block", under("/admin"))] }).request("/admin/..%2fpublic")).status,
  ).toBe(400);
});

test("onBlock can answer, or only watch", async () => {
  const answering = appWith({ onBlock: (c, verdict) => c.text(verdict.events[0].rule, 418) });
  expect(await (await answering.request(SQL_INJECTION)).text()).toBe("attack-score");
  const onBlock = vi.fn();
  const watching = appWith({ onBlock });
  expect([(await watching.request(SQL_INJECTION)).status, (await watching.request("/")).status]).toEqual([
    403, 200,
  ]);
  expect(onBlock).toHaveBeenCalledOnce();
});

test("in observe mode the handler runs and sees what would have been blocked", async () => {
  const { verdict } = await (await appWith().request(SQL_INJECTION, {}, { MERLON_MODE: "observe" })).json();
  expect(verdict).toMatchObject({ blocked: false, events: [{ action: "block", enforced: false }] });
});

test("rewrites request and response headers, and redirects", async () => {
  const headers = { "x-added": { operation: "set", value: "yes" } };
  const rewrites = ["http_request_late_transform", "http_response_headers_transform"].map((phase) =>
    rule("rewrite", "true", { headers }, { phase }),
  );
  const app = appWith({
    rules: [...rewrites, rule("redirect", under("/old"), { from_value: { target_url: { value: "/new" } } })],
  });
  expect((await (await app.request("/")).json()).added).toBe("yes");
  expect((await app.request("/proxied")).headers.get("x-added")).toBe("yes");
  expect((await app.request("/old")).headers.get("location")).toBe("/new");
});

test("in bypass mode, request header rules still replace the client's own", async () => {
  const headers = { "x-added": { operation: "set", value: "ours" } };
  const app = appWith({
    rules: [rule("rewrite", "true", { headers }, { phase: "http_request_late_transform" })],
  });
  const forged = { headers: { "x-added": "the client's" } };
  expect(await (await app.request(SQL_INJECTION, forged, { MERLON_MODE: "bypass" })).json()).toMatchObject({
    added: "ours",
    verdict: { blocked: false, events: [] },
  });
});

test("set_config observes one host, and the app keeps /_merlon/ and its own errors", async () => {
  const rules = [rule("set_config", 'http.host eq "new.example"', { mode: "observe" })];
  const statuses = [`http://new.example${SQL_INJECTION}`, SQL_INJECTION, "/_merlon/health"].map(
    async (url) => (await appWith({ rules }).request(url)).status,
  );
  expect(await Promise.all(statuses)).toEqual([200, 403, 200]);
  const rethrowing = new Hono()
    .use(merlon())
    .get("/", () => JSON.parse("{"))
    .onError((error) => Promise.reject(error));
  await expect(rethrowing.request("/")).rejects.toThrow(SyntaxError);
});

test("rate limits count in memory, or across isolates through the binding", async () => {
  captureLogs();
  const ratelimit = { period: 600, requests_per_period: 2 };
  const statusesWith = async (bindings) => {
    const options = { rules: [{ ...rule("block", "true"), id: crypto.randomUUID(), ratelimit }] };
    const isolates = [appWith(options), appWith(options)];
    const statuses = [];
    for (const at of [0, 0, 0, 1]) {
      const init = { headers: { "cf-connecting-ip": "192.0.2.1" } };
      statuses.push((await isolates[at].request("/", init, bindings)).status);
    }
    return statuses;
  };
  expect(await statusesWith({})).toEqual([200, 200, 429, 200]);
  expect(await statusesWith({ RATE_LIMITS: env.RATE_LIMITS })).toEqual([200, 200, 429, 429]);
});

test.each([
  [{ origin: "https://example.com" }, "origin: the middleware runs only the firewall"],
  [{ onblock: 1 }, 'Did you mean "onBlock"?'],
  [{ beacon: { enabled: true } }, "beacon: the middleware runs only the firewall"],
  [{ rules: [rule("managed_challenge", "true")] }, "a challenge needs"],
  [{ pages: { error: "<p>Down" } }, "shows only the block page"],
  [{ rules: [rule("rewrite", "true", { uri: { path: { value: "/x" } } })] }, "Hono has chosen the handler"],
  [{ rules: [rule("set_cache_settings", "true", { cache: true })] }, "no origin and no cache"],
  [{ rules: [rule("block", "http.hots eq 1")] }, "rules[0].expression"],
  [{ rules: [rule("block", "not cf.client.bot")] }, "cf.client.bot"],
])("refuses %j at start-up", (options, cause) => expect(() => merlon(options)).toThrow(cause));
