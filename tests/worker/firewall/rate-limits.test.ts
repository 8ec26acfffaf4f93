import { evictAllDurableObjects, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { MAX_COUNTERS } from "../../../worker/firewall/rate-limit/object.ts";
import { edgeWith, reply } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, under } from "../../support/rules.ts";

const limited = (ratelimit, { action = "block", expression = "true", ...config } = {}) => ({
  ...config,
  rules: [{ id: "limit", ...rule(action, expression), ratelimit: { period: 600, ...ratelimit } }],
});
async function inTurn(edge, requests) {
  const statuses = [];
  for (const [path, init] of requests) {
    statuses.push(await edge.status(path, init));
    await edge.settle();
  }
  return statuses;
}
const IS_LOGIN = 'http.request.uri.path eq "/login"';
const times = (count, path = "/", init = {}) => Array.from({ length: count }, () => [path, init]);
/** The real namespace, seen through `hit`, which may count calls or fail them. */
const through = (hit) => ({
  RATE_LIMITS: {
    getByName: (name) => ({ hit: (...args) => hit(() => env.RATE_LIMITS.getByName(name).hit(...args)) }),
  },
});

test.each([1, 5])("of 200 concurrent requests over %i isolates, exactly 10 pass", async (isolates) => {
  const config = limited({ requests_per_period: 10 });
  const first = edgeWith(config);
  const edges = [
    first,
    ...Array.from({ length: isolates - 1 }, () => edgeWith(config, { site: first.site })),
  ];
  const statuses = await Promise.all(
    Array.from({ length: 200 }, (_, index) => edges[index % isolates].status("/")),
  );
  expect(statuses.filter((status) => status === 200)).toHaveLength(10);
  expect(statuses.filter((status) => status === 429)).toHaveLength(190);
});

test("Retry-After says when the client may come back, and then it may", async () => {
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => vi.useRealTimers());
  const edge = edgeWith(limited({ period: 10, requests_per_period: 1, mitigation_timeout: 60 }));
  const retryAfter = async (seconds) => {
    vi.setSystemTime(Date.now() + seconds * 1000);
    return (await edge.fetch("/")).headers.get("retry-after");
  };
  expect([await retryAfter(0), await retryAfter(1), await retryAfter(30), await retryAfter(30)]).toEqual([
    null,
    "60",
    "30",
    null,
  ]);
});

test("a count survives the object's eviction and a new isolate", async () => {
  const config = limited({ requests_per_period: 3 });
  const edge = edgeWith(config);
  await inTurn(edge, times(2));
  await evictAllDurableObjects();
  expect(await inTurn(edgeWith(config, { site: edge.site }), times(2))).toEqual([200, 429]);
});

test("each data centre counts by itself", async () => {
  const edge = edgeWith(limited({ requests_per_period: 1, characteristics: ["cf.colo.id", "ip.src"] }));
  await edge.status("/");
  expect(await edgeWith(limited({ requests_per_period: 1 })).status("/")).toBe(200);
  expect(await edge.status("/")).toBe(429);
});

test("a client already limited costs no further call", async () => {
  const hit = vi.fn((call) => call());
  await inTurn(edgeWith(limited({ requests_per_period: 2 }), { variables: through(hit) }), times(20));
  expect(hit).toHaveBeenCalledTimes(3);
});

test("the isolate still limits while the object fails, and leaves it alone", async () => {
  const logs = captureLogs();
  const hit = vi.fn(() => Promise.reject(new Error("Durable Object is overloaded")));
  const edge = edgeWith(limited({ requests_per_period: 2 }), { variables: through(hit) });
  const statuses = await Promise.all([
    await edge.status("/"),
    edge.status("/"),
    edge.status("/"),
    edge.status("/"),
  ]);
  expect(statuses.sort()).toEqual([200, 200, 429, 429]);
  expect(hit).toHaveBeenCalledTimes(1);
  expect(logs("degraded")).toMatchObject([{ part: "rate-limits", cause: "Durable Object is overloaded" }]);
});

describe("characteristics", () => {
  test("IPv6 clients count by /64, and IPv4 clients by address", async () => {
    const addresses = [
      "2001:db8:0:1::1",
      "2001:db8:0:1:ffff::2",
      "2001:db8:0:2::1",
      "192.0.2.1",
      "192.0.2.2",
    ];
    const edge = edgeWith(limited({ requests_per_period: 1 }));
    expect(
      await inTurn(
        edge,
        addresses.map((ip) => ["/", { ip }]),
      ),
    ).toEqual([200, 429, 200, 200, 200]);
  });

  test("a missing header, an empty one and each value are counted apart", async () => {
    const edge = edgeWith(
      limited({ requests_per_period: 1, characteristics: ['http.request.headers["x-key"]'] }),
    );
    const requests = [{}, { "x-key": "" }, { "x-key": "a" }, { "x-key": "b" }].map((headers) => [
      "/",
      { headers },
    ]);
    expect(await inTurn(edge, [...requests, ...requests])).toEqual([200, 200, 200, 200, 429, 429, 429, 429]);
  });
});

describe("counting", () => {
  test("failed logins count, and good ones do not", async () => {
    const counting_expression = `${under("/login")} and http.response.code eq 401`;
    const edge = edgeWith(
      limited({ requests_per_period: 2, counting_expression }, { expression: under("/login") }),
    );
    const bad = times(3, "/login", { headers: reply({ status: 401 }) });
    expect(await inTurn(edge, [...times(5, "/login"), ...bad, ["/login"], ["/home"]])).toEqual([
      200, 200, 200, 200, 200, 401, 401, 401, 429, 200,
    ]);
  });

  test.each([
    ["the response", { counting_expression: `${IS_LOGIN} and http.response.code eq 401` }, 3],
    ["the request", { counting_expression: `${IS_LOGIN} and http.request.method eq "GET"` }, 2],
    ["what reaches the origin", { requests_to_origin: true }, 3],
    ["each path apart", { characteristics: ["http.request.uri.path"], counting_expression: "true" }, 2],
  ])("every reading of the path counts, and is limited, when counting %s", async (_, counting, allowed) => {
    const edge = edgeWith(limited({ requests_per_period: 2, ...counting }, { expression: IS_LOGIN }));
    const spellings = ["/login;a", "/login;b", "/login;b=1", "/login;c", "/login"];
    const statuses = await inTurn(
      edge,
      spellings.map((path) => [path, { headers: reply({ status: 401 }) }]),
    );
    expect(statuses).toEqual(spellings.map((_, at) => (at < allowed ? 401 : 429)));
  });

  test("the counting expression replaces the rule's", async () => {
    const edge = edgeWith(
      limited(
        { requests_per_period: 1, counting_expression: under("/trap") },
        { expression: under("/shop") },
      ),
    );
    expect(await inTurn(edge, [...times(2, "/shop"), ...times(3, "/trap"), ["/shop"]])).toEqual([
      200, 200, 200, 200, 200, 429,
    ]);
  });

  test("cache hits can be left out", async () => {
    const edge = edgeWith(limited({ requests_per_period: 1, requests_to_origin: true }));
    const cached = times(4, "/page", { headers: reply({ headers: { "cache-control": "max-age=600" } }) });
    expect(await inTurn(edge, [...cached, ["/a"], ["/b"]])).toEqual([200, 200, 200, 200, 200, 429]);
  });

  test("the origin can name a cost", async () => {
    const edge = edgeWith(limited({ score_per_period: 100, score_response_header_name: "x-cost" }));
    const costing = (cost) => ["/", { headers: reply({ headers: { "x-cost": cost } }) }];
    expect(await inTurn(edge, ["60", "-500", "junk", "41", "1"].map(costing))).toEqual([
      200, 200, 200, 200, 429,
    ]);
  });
});

test.each([{ action: "log" }, { mode: "observe" }])(
  "%j records the excess and lets it through",
  async (options) => {
    const logs = captureLogs();
    expect(await inTurn(edgeWith(limited({ requests_per_period: 1 }, options)), times(3))).toEqual([
      200, 200, 200,
    ]);
    expect(logs()).toMatchObject(
      Array(2).fill({ rule: "limit", source: "rate-limit", reason: "more than 1 requests in 600 s" }),
    );
  },
);

describe("the object's storage", () => {
  const quota = { limit: 2, periodMs: 600_000, mitigationMs: 0 };
  const one = { cost: 1, ask: true };
  const rows = (state) => state.storage.sql.exec("SELECT count(*) AS rows FROM counters").one().rows;

  test("stays under its cap in a flood of keys, which frees nobody who is limited", async () => {
    await runInDurableObject(env.RATE_LIMITS.getByName("flood"), (object, state) => {
      for (let count = 0; count < 3; count++) object.hit("greedy", quota, one);
      for (let key = 0; key < MAX_COUNTERS + 6000; key++) object.hit(`key-${key}`, quota, one);
      expect(rows(state)).toBeLessThanOrEqual(MAX_COUNTERS);
      expect(object.hit("greedy", quota, one)).toBeGreaterThan(0);
    });
  });

  test("drops expired counters", async () => {
    const stub = env.RATE_LIMITS.getByName("sweep");
    await stub.hit("brief", { ...quota, periodMs: 1 }, one);
    await stub.hit("lasting", quota, one);
    await scheduler.wait(5);
    expect(await runDurableObjectAlarm(stub)).toBe(true);
    expect(await runInDurableObject(stub, (_, state) => rows(state))).toBe(1);
  });
});

test("clients with no address are not limited as if they were one", async () => {
  const ratelimit = { period: 60, requests_per_period: 1 };
  const edge = edgeWith({ rules: [rule("block", "true", undefined, { ratelimit })] });
  expect([await edge.status("/", { ip: "" }), await edge.status("/", { ip: "" })]).toEqual([200, 200]);
  expect([await edge.status("/"), await edge.status("/")]).toEqual([200, 429]);
});
