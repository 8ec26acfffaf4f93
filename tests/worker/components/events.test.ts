import { describe, expect, test, vi } from "vitest";
import { hostComponents } from "../../../worker/exports/components.ts";
import { edgeWith, ORIGIN, reply } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { KV, on, SERVER, siteWith } from "./site.ts";

const never = () => new Promise(() => {});
const echo = (type) => on(type, ({ client, ...event }) => client.return(event));

describe("events", () => {
  test("each component gets its own copy, with the page's variables beneath", async () => {
    const spoiler = on("ecommerce", ({ payload }) => payload.ecommerce.products.pop());
    const site = siteWith({ spoiler: { component: spoiler }, shop: { component: echo("ecommerce") } });
    const payload = { total: 30, products: [{ sku: "a" }] };
    const variables = { user: "u1", total: 0 };
    const { returned } = await site.send({ type: "ecommerce", name: "Order Completed", payload, variables });
    const properties = { user: "u1", ...payload };
    expect(returned.shop).toEqual({
      type: "ecommerce",
      name: "Order Completed",
      payload: { ...properties, name: "Order Completed", ecommerce: properties },
    });
    expect(site.counted.toSorted()).toEqual([
      ["shop", "Order Completed", "delivered", ""],
      ["spoiler", "Order Completed", "delivered", ""],
    ]);
  });

  test("the client has the page's properties, and the address unless that is withheld", async () => {
    const component = on("pageview", ({ client }) => client.return(client));
    const site = siteWith({ open: { component }, shy: { component, withholdIp: true } });
    const { returned } = await site.send(
      { title: "Shop", referrer: "https://search.example/", sizes: [4, 3, 2, 1], timezoneOffset: -60 },
      { "user-agent": "Browser/1", "accept-language": "de" },
    );
    expect(returned.open).toEqual({
      emitter: "browser",
      userAgent: "Browser/1",
      language: "de",
      referer: "https://search.example/",
      ip: "203.0.113.9",
      title: "Shop",
      timestamp: expect.closeTo(Date.now(), -6),
      url: `${site.origin}/shop?a=1`,
      timezoneOffset: -60,
      screenWidth: 4,
      screenHeight: 3,
      viewportWidth: 2,
      viewportHeight: 1,
    });
    expect(returned.shy).toEqual({ ...returned.open, ip: "" });
  });

  test("a tracked name goes to its own listener if there is one, but never to a reserved one", async () => {
    const component = (manager) => ["event", "identify", "pageview"].map((type) => echo(type)(manager));
    const site = siteWith({ a: { component } });
    const typeOf = async (name) => (await site.send({ type: "event", name })).returned.a.type;
    expect([await typeOf("identify"), await typeOf("signup"), await typeOf("pageview")]).toEqual([
      "identify",
      "event",
      "event",
    ]);
  });

  test("mapEvent rewrites an event or drops it, and settings may read the environment", async () => {
    const component = (manager, { key }) =>
      manager.addEventListener("event", ({ client, payload }) => client.return([key, payload]));
    const mapEvent = (event) => (event.name === "secret" ? null : { ...event, payload: { en: event.name } });
    const listing = {
      component: { default: { default: component } },
      mapEvent,
      settings: (env) => ({ key: env.KEY }),
    };
    const site = siteWith({ a: listing }, {}, { variables: { KEY: "k" } });
    expect((await site.send({ type: "event", name: "signup" })).returned).toEqual({
      a: ["k", { en: "signup" }],
    });
    expect((await site.send({ type: "event", name: "secret" })).returned).toEqual({});
  });

  test("clientcreated comes once, and what it attaches is heard on later pages until detached", async () => {
    const heard = [];
    const component = (manager) => {
      manager.addEventListener("clientcreated", ({ client }) => {
        heard.push("created");
        client.attachEvent("scroll");
      });
      manager.createEventListener("scroll", ({ client, payload }) => {
        heard.push(payload.scroll[0].scrollY);
        client.detachEvent("scroll");
      });
    };
    const site = siteWith({ a: { component, permissions: [KV] } });
    expect([(await site.send()).listen, (await site.send()).listen]).toEqual([["scroll"], ["scroll"]]);
    for (const scrollY of [5, 6]) await site.send({ type: "scroll", payload: { scrollY } });
    expect(heard).toEqual(["created", 5]);
  });

  test.each([
    [403, "Origin is not this site", {}, { origin: "https://other.example" }],
    [400, "url is not on this site", { url: "https://other.example/" }],
    [400, "type is not valid", { type: "clientcreated" }],
    [400, "payload is not valid", { payload: "text" }],
    [400, "has no name", { type: "event" }],
    [413, "over 64 KB", { title: "x".repeat(70_000) }],
  ])("a bad event gets %i: %s", async (status, cause, report, headers = {}) => {
    const component = vi.fn();
    const site = siteWith({ a: { component } });
    expect(await site.send(report, headers)).toMatchObject({ status, error: expect.stringContaining(cause) });
    expect(site.counted).toEqual([["", "", "rejected", expect.stringContaining(cause)]]);
    expect(component).not.toHaveBeenCalled();
  });

  test("a client over its rate is refused", async () => {
    const site = siteWith({}, { requestsPerMinute: 1 });
    const statuses = [(await site.send()).status, (await site.send()).status, (await site.send()).status];
    expect(statuses[0]).toBe(200);
    expect(statuses).toContain(429);
  });
});

describe("cookies", () => {
  test("each scope has its lifetime, and no cookie leaves the components' path", async () => {
    const component = on("pageview", ({ client }) => {
      client.return(["id", "visit", "here"].map((key) => client.get(key) ?? null));
      client.set("id", "a; b=é");
      client.set("visit", 7, { scope: "session" });
      client.set("brief (1)", "x", { expiry: 1_800_000 });
      client.set("here", "p", { scope: "page" });
    });
    const site = siteWith({ a: { component, permissions: [KV] } });
    const first = await site.send();
    const attributes = "Path=/_merlon/components; HttpOnly; Secure; SameSite=Lax";
    expect(first.setCookies).toEqual([
      `mc.a.id=a%3B%20b%3D%C3%A9; Max-Age=34560000; ${attributes}`,
      `mc.a.visit=7; ${attributes}`,
      `mc.a.brief%20%281%29=x; Max-Age=1800; ${attributes}`,
    ]);
    expect((await site.send({ page: first.page })).returned.a).toEqual(["a; b=é", "7", "p"]);
    expect((await site.send()).returned.a).toEqual(["a; b=é", "7", null]);
  });

  test("another component's value needs the extended permission", async () => {
    const component = on("pageview", ({ client }) =>
      client.return([client.get("id"), client.get("id", "a")]),
    );
    const site = siteWith({
      b: { component, permissions: [KV] },
      c: { component, permissions: [KV, "access_extended_client_kv"] },
    });
    site.cookies.set("mc.a.id", "1");
    expect((await site.send()).returned).toEqual({ b: [null, null], c: [null, "1"] });
  });

  test("a component keeps to its share", async () => {
    const component = on("pageview", ({ client }) => {
      for (let key = 0; key < 40; key++) client.set(`${key}`, "x");
    });
    const site = siteWith({ a: { component, permissions: [KV] } });
    expect((await site.send()).setCookies).toHaveLength(32);
    expect(site.counted).toEqual([["a", "pageview", "failed", expect.stringContaining("32 values")]]);
  });
});

describe("permissions", () => {
  const VENDOR = "https://vendor.example/";
  const answer = () => new Response("");
  const CALLS = [
    ["client.set", KV, ({ client }) => client.set("a", "b")],
    ["client.fetch", "client_network_requests", ({ client }) => client.fetch(VENDOR)],
    ["client.execute", "execute_unsafe_scripts", ({ client }) => client.execute("1")],
    ["manager.fetch", SERVER, (_, manager) => manager.fetch(VENDOR)],
    ["fetch", SERVER, () => fetch(VENDOR)],
    ["manager.route", "provide_server_functionality", (_, manager) => manager.route("/x", answer)],
    ["manager.proxy", "provide_server_functionality", (_, manager) => manager.proxy("/x", VENDOR)],
    ["manager.serve", "serve_static_files", (_, manager) => manager.serve("/x", "x.js")],
  ];

  test.each(CALLS)("%s does nothing without %s", async (call, permission, listener) => {
    const others = CALLS.map(([, other]) => other).filter((other) => other !== permission);
    async function effectsWith(permissions) {
      const site = siteWith({
        a: { component: on("pageview", listener), permissions, files: { "x.js": "" } },
      });
      const { setCookies, execute } = await site.send();
      const [[, , ...outcome]] = site.counted;
      const isMounted = (await site.get("a/x")).ok;
      await site.settle();
      return [isMounted || [...setCookies, ...execute, ...site.sent].length > 0, ...outcome];
    }
    const denied = [false, "denied", `${call} needs the permission ${permission}`];
    expect(await effectsWith(undefined)).toEqual(denied);
    expect(await effectsWith(others)).toEqual(denied);
    expect(await effectsWith([permission])).toEqual([true, "delivered", ""]);
  });

  test("what is not supported is named, and the rest of the component works", async () => {
    const logs = captureLogs();
    const component = (manager) => {
      manager.registerEmbed("post", async () => "");
      manager.registerWidget(async () => "");
      manager.createEventListener("mousemove", () => {});
      echo("pageview")(manager);
    };
    const site = siteWith({ social: { component } });
    expect((await site.send()).returned.social.type).toBe("pageview");
    expect(logs("component-denied").map(({ cause }) => cause)).toEqual([
      "manager.registerEmbed is not supported",
      "manager.registerWidget is not supported",
      "the client event mousemove is not supported",
    ]);
    expect(site.counted).toContainEqual([
      "social",
      "(start)",
      "denied",
      "manager.registerEmbed is not supported",
    ]);
  });
});

describe("consent", () => {
  const tracker = () =>
    vi.fn((manager) => {
      manager.route("/pixel", () => new Response("gif"));
      manager.addEventListener("pageview", ({ client }) => client.return(client.set("id", "1")));
    });
  const permissions = [KV, "provide_server_functionality"];

  test("a component is not even started before it, gets the page view with it, and loses its cookies after", async () => {
    const component = tracker();
    const site = siteWith({
      ads: { component, permissions, consent: "ads" },
      own: { component: echo("pageview") },
    });
    const before = await site.send({ consent: ["analytics"] });
    expect([Object.keys(before.returned), before.setCookies]).toEqual([["own"], []]);
    expect((await site.get("ads/pixel")).status).toBe(403);
    expect(component).not.toHaveBeenCalled();
    expect(site.counted).toContainEqual(["ads", "pageview", "withheld", "no consent to ads"]);

    expect((await site.send({ type: "consent", consent: ["ads"], granted: ["ads"] })).returned).toEqual({
      ads: true,
    });
    expect(await (await site.get("ads/pixel")).text()).toBe("gif");

    await site.send({ type: "consent", consent: [], granted: [] });
    expect([...site.cookies]).toEqual([]);
    expect((await site.get("ads/pixel")).status).toBe(403);
  });

  test.each([
    ["header", {}, { "sec-gpc": "1" }],
    ["property", { gpc: true }, {}],
  ])("Global Privacy Control's %s outweighs consent", async (_, report, headers) => {
    const site = siteWith({
      ads: { component: tracker(), permissions, consent: "ads" },
      plain: { component: tracker(), permissions },
      own: { component: tracker(), permissions, ignoreGpc: true },
    });
    expect((await site.send({ ...report, consent: ["ads"] }, headers)).returned).toEqual({ own: true });
    expect((await site.get("plain/pixel", { headers: { "sec-gpc": "1" } })).status).toBe(403);
  });
});

describe("failures", () => {
  const fail = () => {
    throw new Error("broken");
  };
  const circular = {};
  circular.self = circular;

  test.each([
    ["throws at its start", fail, "broken"],
    ["hangs at its start", never, "did not answer within 1000 ms"],
    ["throws", on("pageview", fail), "broken"],
    ["hangs", on("pageview", never), "did not answer within 1000 ms"],
    ["returns what JSON cannot hold", on("pageview", ({ client }) => client.return(circular)), "circular"],
  ])("a component that %s harms no other", async (_, component, cause) => {
    const site = siteWith(
      { bad: { component }, good: { component: echo("pageview") } },
      { waitMs: 100, timeoutMs: 1000 },
    );
    expect(await site.send()).toMatchObject({ status: 200, returned: { good: { type: "pageview" } } });
    expect(site.counted).toContainEqual(["bad", "pageview", "failed", expect.stringContaining(cause)]);
    expect(site.counted).toContainEqual(["good", "pageview", "delivered", ""]);
  });

  test("the answer does not wait for a vendor, and a cookie that comes too late is reported", async () => {
    const vendor = Promise.withResolvers();
    const component = on("pageview", async ({ client }, manager) => {
      await manager.fetch("https://vendor.example/");
      client.set("id", "1");
    });
    const site = siteWith(
      { a: { component, permissions: [KV, SERVER] } },
      { waitMs: 20, onOutgoing: () => vendor.promise },
    );
    const response = await site.post(JSON.stringify({ type: "pageview", url: site.origin }));
    expect([response.status, site.counted]).toEqual([200, []]);
    vendor.resolve(new Response(""));
    await site.settle();
    expect(site.counted).toEqual([
      ["a", "pageview", "failed", expect.stringContaining("client.set came after")],
    ]);
  });
});

describe("outgoing requests", () => {
  test("one that nobody awaits is still sent, to where the owner says, and its failure names only the host", async () => {
    const send = async () => {
      await crypto.subtle.digest("SHA-256", new Uint8Array(1));
      fetch("https://vendor.example/hit?token=secret", { headers: reply({ status: 503 }) });
    };
    const component = on("pageview", () => void send());
    const onOutgoing = (request) => new Request(ORIGIN, request);
    const site = siteWith({ a: { component, permissions: [SERVER] } }, { onOutgoing });
    await site.send();
    expect(site.counted).toEqual([["a", "pageview", "failed", "vendor.example answered 503"]]);
  });

  test("the browser is asked for what the owner lets through", async () => {
    const component = on("pageview", ({ client }) => {
      client.fetch("https://vendor.example/a", { method: "POST", body: "hi", mode: "no-cors" });
      client.fetch("https://vendor.example/dropped");
      client.fetch("https://vendor.example/throws");
    });
    function onOutgoing(request) {
      if (request.url.endsWith("throws")) throw new Error("not that one");
      return request.url.endsWith("dropped") ? new Response() : new Request("https://own.example/a", request);
    }
    const site = siteWith({ a: { component, permissions: ["client_network_requests"] } }, { onOutgoing });
    expect((await site.send()).fetch).toMatchObject([
      { url: "https://own.example/a", init: { method: "POST", body: "hi", mode: "no-cors" } },
    ]);
  });

  test("a component may send only so many", async () => {
    const component = on("pageview", (_, manager) => {
      for (let count = 0; count < 20; count++) manager.fetch("https://vendor.example/");
    });
    const site = siteWith({ a: { component, permissions: [SERVER] } });
    await site.send();
    expect([site.sent.length, site.counted[0][3]]).toEqual([16, "it sent over 16 requests for one event"]);
  });
});

describe("set-up", () => {
  const component = () => {};
  test.each([
    [{ a: { component, permissions: ["access_client_kw"] } }, {}, 'Did you mean "access_client_kv"?'],
    [
      { a: { component, witholdIp: true } },
      {},
      'a.witholdIp: there is no such option. Did you mean "withholdIp"?',
    ],
    [{ a: { component: {} } }, {}, "a.component: expected the function"],
    [{ a: component }, {}, "a: expected an object with component"],
    [{ "a/b": { component } }, {}, "a name has up to 40 letters"],
    [[{ component }], {}, "list them by name"],
    [{}, { timeoutMs: 60_000 }, "timeoutMs"],
  ])("a mistake is named: %#", (components, options, message) => {
    expect(() => hostComponents(components, options)).toThrow(message);
  });

  test("a host in the wrong place stops Merlon from starting", () => {
    for (const hooks of [hostComponents({}), { components: { a: { component } } }])
      expect(() => edgeWith({}, { hooks })).toThrow("components: hostComponents(");
  });
});
