import { runInDurableObject } from "cloudflare:test";
import { expect, test } from "vitest";
import { edgeWith, ORIGIN, reply } from "../../support/edge.ts";
import { KV, on, siteWith } from "./site.ts";

const permissions = ["provide_server_functionality", "serve_static_files"];
const PAGE = {
  headers: { "content-type": "text/html", "cache-control": "max-age=60" },
  body: "<html><body></body>",
};

test("a page is stored with the script's tag, stays shared, and passes the owner's other hooks", async () => {
  const component = on("pageview", ({ client }) => client.set("id", "1"));
  const hooks = { onResponse: (response, { cache }) => response.headers.set("x-outcome", cache.outcome) };
  const rules = [
    {
      phase: "http_request_cache_settings",
      expression: "true",
      action: "set_cache_settings",
      action_parameters: { cache: true },
    },
  ];
  const site = siteWith({ a: { component, permissions: [KV] } }, {}, { hooks, config: { rules } });
  for (const outcome of ["miss", "hit"]) {
    const response = await site.fetch("/", { headers: reply(PAGE) });
    expect((await response.text()).match(/<script async src="\/_merlon\/components.js">/g)).toHaveLength(1);
    expect([response.headers.get("x-outcome"), response.headers.get("set-cookie")]).toEqual([outcome, null]);
    expect((await site.send()).setCookies).toHaveLength(1);
  }
});

test("a page with a tag of its own gets no second one, but still gets the beacon", async () => {
  const body = '<html><head><script src="/_merlon/components.js"></script></head><body></body>';
  const site = siteWith({}, {}, { config: { beacon: { enabled: true, inject: true } } });
  const text = await (await site.fetch("/", { headers: reply({ ...PAGE, body }) })).text();
  expect(text.match(/_merlon\/\w+\.js/g)).toEqual(["_merlon/components.js", "_merlon/beacon.js"]);
});

test("without a host, or on the dashboard's own host name, the paths do not exist", async () => {
  expect(await edgeWith().status("/_merlon/components.js")).toBe(404);
  const site = siteWith({}, { inject: false }, { config: { admin: { host: "admin.example" } } });
  expect(await site.status("/_merlon/components.js")).toBe(200);
  expect(await site.status("https://admin.example/_merlon/components.js")).toBe(404);
  expect(await (await site.fetch("/", { headers: reply(PAGE) })).text()).not.toContain("components.js");
});

test("a route gets the request without the site's credentials, and cannot set a cookie", async () => {
  const paths = [];
  const component = (manager) => {
    const answer = async (request) =>
      Response.json([request.url, await request.text(), Object.fromEntries(request.headers)], {
        headers: { "set-cookie": "session=stolen" },
      });
    paths.push(manager.route("/in", answer));
  };
  const site = siteWith({ a: { component, permissions }, shy: { component, permissions, withholdIp: true } });
  const headers = { cookie: "session=1", authorization: "Basic eDp5", "content-type": "text/plain" };
  const response = await site.get("a/in?q=1", { method: "POST", body: "hi", headers });
  expect(await response.json()).toEqual([
    `${site.origin}/_merlon/components/a/in?q=1`,
    "hi",
    { "content-type": "text/plain", "x-forwarded-for": "203.0.113.9" },
  ]);
  expect(response.headers.has("set-cookie")).toBe(false);
  expect(response.headers.get("content-security-policy")).toBe("sandbox");
  expect((await (await site.get("shy/in")).json())[2]).toEqual({});
  expect(paths).toEqual(["/_merlon/components/a/in", "/_merlon/components/shy/in"]);
  for (const path of ["a/in/more", "a", "b/in"]) expect((await site.get(path)).status).toBe(404);
});

test("a route that throws is a 502, and one that hangs a 504", async () => {
  const component = (manager) => {
    manager.route("/throws", () => Promise.reject(new Error("key k123 is wrong")));
    manager.route("/hangs", () => new Promise(() => {}));
  };
  const site = siteWith({ a: { component, permissions } }, { timeoutMs: 500 });
  const thrown = await site.get("a/throws");
  expect([thrown.status, (await site.get("a/hangs")).status]).toEqual([502, 504]);
  expect(await thrown.text()).not.toContain("k123");
});

test("a proxy passes on the rest of the path, and not the address of a visitor who is withheld", async () => {
  const component = (manager) => manager.proxy("/api", `${ORIGIN}/v1?key=k`);
  const site = siteWith({ a: { component, permissions, withholdIp: true } }, { onOutgoing: undefined });
  const seen = await (await site.get("a/api/hit?x=1", { method: "POST", body: "hi" })).json();
  expect(seen).toMatchObject({ method: "POST", url: "/v1/hit?key=k&x=1", body: "hi" });
  expect(JSON.stringify(seen)).not.toContain("203.0.113.9");
  expect(seen.headers["x-real-ip"]).toBe("2a06:98c0:3600::103");
  expect((await site.get("a/api/..%2fadmin")).status).toBe(404);
});

test("serve gives a file or a folder from the owner's `files`, and names one that is missing", async () => {
  const component = (manager) => {
    manager.serve("/static", "assets");
    manager.serve("logo", "./assets/a b.svg");
    manager.serve("/gone", "gone.js");
  };
  const files = { "assets/w.js": "1", "assets/a b.svg": "<svg/>", "private.txt": "no" };
  const site = siteWith({ a: { component, permissions, files } });
  const read = (response) => Promise.all([response.headers.get("content-type"), response.text()]);
  expect(await read(await site.get("a/static/w.js"))).toEqual([expect.stringContaining("javascript"), "1"]);
  for (const path of ["a/logo", "a/static/a%20b.svg"])
    expect(await read(await site.get(path))).toEqual([expect.stringContaining("svg"), "<svg/>"]);
  expect((await site.get("a/static/private.txt")).status).toBe(404);
  await site.settle();
  expect(site.counted).toContainEqual([
    "a",
    "(start)",
    "failed",
    expect.stringContaining("nothing at gone.js"),
  ]);
});

test("storage outlives an isolate, and is each component's own", async () => {
  const component = on("event", async ({ client, payload }, manager) => {
    const before = await manager.get("k");
    client.return([before, await manager.set("k", payload.value)]);
  });
  const set = async (name, value) =>
    (await siteWith({ [name]: { component } }).send({ type: "event", name: "e", payload: { value } }))
      .returned[name];
  expect(await set("one", { n: 1 })).toEqual([null, true]);
  expect(await set("two", "x")).toEqual([null, true]);
  expect(await set("one", null)).toEqual([{ n: 1 }, true]);
  expect(await set("one", 2)).toEqual([null, true]);
});

test("storage refuses a value that is too large, and a key too many", async () => {
  const component = on("pageview", async ({ client }, manager) =>
    client.return([
      await manager.set("0", "x".repeat(70_000)),
      await manager.set("new", 1),
      await manager.set("0", 1),
    ]),
  );
  const site = siteWith({ full: { component } });
  await runInDurableObject(site.env.KEYS.getByName("component:full"), (_, { storage }) => {
    for (let key = 0; key < 1000; key++) storage.kv.put(`${key}`, "0");
  });
  expect((await site.send()).returned.full).toEqual([false, false, true]);
});

test("useCache keeps a result until it expires or is invalidated", async () => {
  let computed = 0;
  const component = on("pageview", async ({ client }, manager) => {
    const use = (key, seconds) => manager.useCache(key, () => ++computed, seconds);
    const results = [await use("a"), await use("a"), await use("b", 0), await use("b", 0)];
    await manager.invalidateCache("a");
    client.return([...results, await use("a")]);
  });
  expect((await siteWith({ a: { component } }).send()).returned.a).toEqual([1, 1, 2, 3, 4]);
});
