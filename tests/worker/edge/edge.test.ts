import { describe, expect, test } from "vitest";
import { edgeWith, fragile, ORIGIN, reply, SECOND_ORIGIN } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

const CACHEABLE = { headers: reply({ headers: { "cache-control": "max-age=600" }, body: "page" }) };
const routed = {
  origins: { api: { urls: [SECOND_ORIGIN] } },
  routes: [{ expression: under("/api/"), origin: "api" }],
};

async function headerOf(edge, name, path, init) {
  const response = await edge.fetch(path, init);
  await Promise.all([response.arrayBuffer(), edge.settle()]);
  return response.headers.get(name);
}

describe("routing", () => {
  test("the first route that matches picks the origin", async () => {
    const edge = edgeWith({
      ...routed,
      routes: [...routed.routes, { expression: under("/a"), origin: ORIGIN }],
    });
    const origins = await Promise.all(
      ["/api/x", "/%61pi/x", "/about"].map((path) => headerOf(edge, "x-origin", path)),
    );
    expect(origins).toEqual(["second", "second", "first"]);
  });

  test("a `route` rule overrides the port", async () => {
    const edge = edgeWith({
      rules: [rule("route", under("/b"), { origin: { port: Number(new URL(SECOND_ORIGIN).port) } })],
    });
    expect([await headerOf(edge, "x-origin", "/a"), await headerOf(edge, "x-origin", "/b")]).toEqual([
      "first",
      "second",
    ]);
  });

  test("MERLON_ORIGIN overrides the file", async () => {
    expect(
      await headerOf(edgeWith({}, { variables: { MERLON_ORIGIN: SECOND_ORIGIN } }), "x-origin", "/"),
    ).toBe("second");
  });

  test('"none" serves only Merlon\'s own endpoints', async () => {
    const edge = edgeWith({ origin: "none" });
    expect([await edge.status("/"), await edge.status("/_merlon/health")]).toEqual([404, 200]);
  });

  test("the origin gets the path that the rules saw, and the query that the client sent", async () => {
    const edge = edgeWith({ rules: [rule("block", 'http.request.uri.query contains "debug"')] });
    expect((await edge.seenByOrigin("/%61//group%2fname?sig=%7e%2f+a")).url).toBe(
      "/a/group%2Fname?sig=%7e%2f+a",
    );
    expect(await edge.status("/?%64ebug")).toBe(403);
  });
});

test("the firewall sees cache hits too", async () => {
  const edge = edgeWith({ rules: [rule("block", "ip.src eq 192.0.2.1")] });
  await headerOf(edge, "cache-status", "/page", CACHEABLE);
  expect(await headerOf(edge, "cache-status", "/page")).toContain("hit");
  expect(await edge.status("/page", { ip: "192.0.2.1" })).toBe(403);
});

test("bypass mode is a plain proxy that still routes", async () => {
  const rules = [
    rule("block", "true"),
    rule("redirect", "true", { from_value: { target_url: { value: "/x" } } }),
  ];
  const edge = edgeWith({ ...routed, rules }, { variables: { MERLON_MODE: "bypass" } });
  expect(await edge.status(SQL_INJECTION)).toBe(200);
  expect(await headerOf(edge, "x-origin", "/api/x", CACHEABLE)).toBe("second");
  expect((await edge.seenByOrigin("/api/x")).url).toBe("/api/x");
});

test("bypass mode still sends the origin the headers that rules set", async () => {
  const secret = rule(
    "rewrite",
    "true",
    { headers: { "x-secret": { operation: "set", value: "ours" } } },
    { phase: "http_request_late_transform" },
  );
  const edge = edgeWith({ rules: [secret] }, { variables: { MERLON_MODE: "bypass" } });
  expect((await edge.seenByOrigin("/", { headers: { "x-secret": "forged" } })).headers["x-secret"]).toBe(
    "ours",
  );
});

describe("a Wasm trap", () => {
  const fragileEdge = (config) =>
    fragile(() => edgeWith({ ...routed, rules: [rule("block", under("/admin"))], ...config }));

  test("gives 503, and the next request works", async () => {
    const logs = captureLogs();
    const edge = fragileEdge();
    expect(await edge.status("/")).toBe(200);
    edge.corrupt();
    expect(await edge.status("/")).toBe(503);
    expect([await edge.status("/"), await edge.status("/admin"), await edge.status(SQL_INJECTION)]).toEqual([
      200, 403, 403,
    ]);
    expect(logs("degraded")).toMatchObject([{ part: "engine" }]);
  });

  test.each([{ on_error: "allow" }, { mode: "observe" }])(
    "with %j lets the request through, routed but not cached",
    async (config) => {
      const edge = fragileEdge(config);
      edge.corrupt();
      expect(await headerOf(edge, "x-origin", "/api/x", CACHEABLE)).toBe("second");
      expect((await edge.seenByOrigin("/api/x")).url).toBe("/api/x");
    },
  );
});
