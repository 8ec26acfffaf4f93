import { describe, expect, it } from "vitest";
import { edgeWith, reply } from "../../support/edge.ts";
import { EVERY_PHASE } from "../../support/every-phase.ts";
import { rule, SQL_INJECTION } from "../../support/rules.ts";

const TOKEN = "a-token-for-tests-only";

function playground(config = EVERY_PHASE) {
  const site = edgeWith(config, { variables: { MERLON_ADMIN_TOKEN: TOKEN } });
  const call = (path, body) =>
    site.fetch(`/_merlon/api${path}`, {
      headers: { authorization: `Bearer ${TOKEN}` },
      ...(body !== undefined && {
        method: "POST",
        body: typeof body === "string" ? body : JSON.stringify(body),
      }),
    });
  const json = async (path, body) => (await call(path, body)).json();
  return {
    site,
    call,
    json,
    trace: async (request) => (await json("/trace", { request })).trace,
    draft: async (expression, request = { url: "/" }) =>
      (await json("/trace", { request, expression })).draft,
  };
}

const matchedIn = ({ phases }) => phases.flatMap(({ rules }) => rules.map(({ id }) => id));
const statesIn = ({ phases }) => Object.fromEntries(phases.map(({ title, state }) => [title, state]));

describe("GET /rules", () => {
  it("lists rules, routes and managed rules in the order that they run", async () => {
    const config = { ...EVERY_PHASE, waf: { disabled_rules: ["managed-env-file"] } };
    const { rules, lists, fields, functions } = await playground(config).json("/rules");
    expect(rules.slice(0, 5).map(({ id }) => id)).toEqual(["old", "blog", "nowhere", "legacy", "office"]);
    expect(rules).toContainEqual(expect.objectContaining({ id: "managed-env-file", enabled: false }));
    expect(rules).toContainEqual(expect.objectContaining({ id: "attack-score", enabled: true }));
    expect(lists).toEqual([
      { name: "office", kind: "ip", size: 1 },
      { name: "moved", kind: "redirect", size: 1 },
    ]);
    expect(fields).toContainEqual({ name: "ip.src", type: "IP" });
    expect(functions.map(({ name }) => name)).toContain("starts_with");
  });
});

describe("POST /rules/check", () => {
  const { json } = playground();
  const check = (expression) => json("/rules/check", { expression });

  it("accepts an expression that names a live list", async () => {
    expect(await check("ip.src in $office")).toEqual({});
  });

  it.each([
    ['http.host eq "😀" and http.hots eq "a"', "http.hots"],
    ["ssl and http.response.code eq 500", "http.response.code"],
  ])("gives the span at fault in %s", async (expression, fault) => {
    const { problem } = await check(expression);
    expect(expression.slice(problem.start, problem.end)).toBe(fault);
  });
});

describe("POST /trace", () => {
  it.each(["/", "/old", "/blog?a=1", "/%61dmin", "//admin", "/x/..%2fadmin", "/.env", SQL_INJECTION])(
    "agrees with the live edge on %s",
    async (url) => {
      const { site, trace } = playground();
      const traced = await trace({ url });
      const live = await site.fetch(url, { redirect: "manual" });
      const body = await live.text();
      expect(traced.status ?? 200).toBe(live.status);
      expect(traced.location ?? null).toBe(live.headers.get("location"));
      if (live.ok) expect(traced.route.path).toBe(JSON.parse(body).url);
    },
  );

  it("shows each rule, the edits, the route and the cache key", async () => {
    const { site, trace } = playground();
    const traced = await trace({ url: "/%62log?page=2" });
    expect(traced.url).toBe(`https://${site.host}/blog?page=2`);
    expect(matchedIn(traced)).toEqual(["blog", "watch", "mark", "frames"]);
    expect(traced.requestHeaders).toEqual([{ operation: "set", name: "x-edge", value: "1" }]);
    expect(traced.responseHeaders).toEqual([{ operation: "set", name: "x-frame-options", value: "DENY" }]);
    expect(traced.cache).toEqual({ eligible: true, key: expect.stringContaining("/posts?page=2") });
    expect((await trace({ url: "/account" })).cache.eligible).toBe(false);
  });

  it("says which phases were skipped and which were not reached", async () => {
    const { trace } = playground();
    expect(statesIn(await trace({ url: "/admin" }))).toMatchObject({
      "Custom rules": "ran",
      "Rate limits": "not-reached",
      "Response headers": "not-reached",
    });
    expect(statesIn(await trace({ url: "/admin", ip: "192.0.2.1" }))).toMatchObject({
      "Rate limits": "skipped",
      "Managed rules": "ran",
    });
    expect(statesIn(await trace({ url: "/old" }))).toMatchObject({
      Routes: "not-reached",
      "Response headers": "ran",
    });
  });

  it("follows the edge for Merlon's own endpoints and a bad Host", async () => {
    const { trace } = playground({ rules: [rule("block", "true")] });
    expect(await trace({ url: "/_merlon/health" })).toMatchObject({
      outcome: "allow",
      route: { origin: "merlon" },
    });
    expect(await trace({ url: "/_merlon/other" })).toMatchObject({ outcome: "block" });
    expect(await trace({ url: "/", headers: { host: "a b" } })).toMatchObject({
      outcome: "refuse",
      status: 400,
    });
  });

  it("leaves the live rate limits alone", async () => {
    const { site, trace } = playground();
    for (let count = 0; count < 5; count++) {
      expect((await trace({ url: "/login", ip: "203.0.113.9" })).outcome).toBe("allow");
    }
    const live = () => site.status("/login", { headers: reply({ body: "ok" }) });
    expect([await live(), await live(), await live()]).toEqual([200, 200, 429]);
    expect((await trace({ url: "/login", ip: "203.0.113.9" })).outcome).toBe("allow");
  });

  it("tries a draft with the live lists, on the request as the firewall sees it", async () => {
    const { draft } = playground();
    expect(await draft("ip.src in $office", { url: "/", ip: "192.0.2.9" })).toEqual({ matches: true });
    expect(await draft("ip.src in $office")).toEqual({ matches: false });
    expect(await draft('http.request.uri.path eq "/posts"', { url: "/blog" })).toEqual({ matches: true });
    expect(await draft('http.request.uri.path eq "/a/b"', { url: "/a%2fb" })).toEqual({ matches: true });
    expect((await draft("ip.src in $ofice")).problem.message).toContain("ofice");
  });

  it("lets a draft read what no live rule does", async () => {
    const { draft } = playground({ waf: { action: "off", managed: false } });
    expect(await draft('http.request.body.raw eq "a=1"', { url: "/", body: "a=1" })).toEqual({
      matches: true,
    });
    expect(await draft("cf.waf.score le 20", { url: SQL_INJECTION })).toEqual({ matches: true });
  });

  it.each([
    ["{", 400, "not valid JSON"],
    [{ request: {} }, 400, "request.url"],
    [{ request: { url: "/", ip: "nobody" } }, 400, "must be an address"],
    [{ request: { url: "/", headers: { a: "b\r\nc: d" } } }, 400, "line break"],
    [{ request: { url: "/", cf: { country: {} } } }, 400, "request.cf"],
    [{ request: { url: "/" }, expression: "a".repeat(20_000) }, 400, "at most 16384"],
    [{ request: { url: "/", body: "a".repeat(300_000) } }, 413, "256 KB"],
  ])("refuses bad input (%#)", async (body, status, cause) => {
    const response = await playground().call("/trace", body);
    expect([response.status, (await response.json()).error]).toEqual([
      status,
      expect.stringContaining(cause),
    ]);
  });
});
