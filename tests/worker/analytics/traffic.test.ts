import { runDurableObjectAlarm } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { degraded } from "../../../worker/util/log.ts";
import { reply } from "../../support/edge.ts";
import { until } from "../../support/wait.ts";
import { counts, recordingEdge, viewReport } from "./support.ts";

const STYLE = reply({
  headers: {
    "content-type": "text/CSS; charset=utf-8",
    "cache-control": "max-age=60",
    "content-length": "6",
  },
  body: "a{b:c}",
});
const ATTACK = "1' union select password from users--";
const RULES = [{ id: "hide-admin", expression: 'http.request.uri.path eq "/admin"', action: "block" }];

test("requests are recorded by cache status, type, tier and rule, in requests and bytes", async () => {
  const site = recordingEdge({ rules: RULES });
  for (let visit = 0; visit < 3; visit++) await site.status("/a.css", { headers: STYLE });
  await site.status("/a.css", { method: "HEAD", headers: STYLE });
  await site.status("/admin");
  await site.status("/broken", { headers: reply({ status: 500, delay: 50 }) });

  const style = await site.api("/analytics/requests?path=/a.css&group=cache,tier,content_type");
  expect(counts(style)).toEqual({ "hit memory text/css": 3, "miss origin text/css": 1 });
  expect(style.rows.map(({ sums }) => sums.bytes)).toEqual([12, 6]);
  expect(counts(await site.api("/analytics/requests?tier=&group=rule,status"))).toEqual({
    "hide-admin 403": 1,
  });
  expect(counts(await site.api("/analytics/rules?group=rule,action"))).toEqual({ "hide-admin block": 1 });
  expect(counts(await site.api("/analytics/origins?group=result"))).toEqual({ ok: 1, "5xx": 1 });
  expect((await site.api("/analytics/origins?result=5xx")).total.measures.time.p50).toBeGreaterThanOrEqual(
    45,
  );
  expect((await site.api("/analytics/scores")).total.count).toBeGreaterThanOrEqual(5);
});

test("an event is found by the request id on its block page, with its field and span", async () => {
  const site = recordingEdge();
  const blocked = await site.fetch(`/search?session=s3cret&q=${encodeURIComponent(ATTACK)}`, {
    headers: { accept: "application/json" },
  });
  const [requestId] = /\w{8,9}-\w{8}-\w{8}/.exec(await blocked.text());

  const { events } = await site.api(`/events?request_id=${requestId.toUpperCase()}`);
  expect(events).toMatchObject([
    {
      requestId,
      source: "score",
      action: "block",
      enforced: true,
      status: 403,
      method: "GET",
      path: "/search",
      finding: { attack: "sqli", field: "query.q" },
    },
  ]);
  const { span, excerpt, score } = events[0].finding;
  expect([excerpt.match, score <= 20]).toEqual([ATTACK.slice(...span), true]);
  expect(JSON.stringify(events)).not.toMatch(/s3cret|203\.0\.113/);
  expect(counts(await site.api("/analytics/firewall?group=field,mode"))).toEqual({ "query.q enforced": 1 });
});

test("no event holds a cookie, a credential or a password", async () => {
  const site = recordingEdge({ mode: "observe" });
  const secret = "1' union select hunter2 from users--";
  await site.status("/", {
    headers: { cookie: `cart=${encodeURIComponent(secret)}`, authorization: "Bearer hunter2" },
  });
  await site.status("/", { method: "POST", body: new URLSearchParams({ password: secret }) });
  await site.status("/", {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ user: { api_token: secret } }),
  });
  const { events } = await site.api("/events");
  expect(events.map(({ finding }) => finding.field).sort()).toEqual([
    "cookie.cart",
    "form.password",
    "json.user.api_token",
  ]);
  expect(JSON.stringify(events)).not.toContain("hunter2");
});

test("records reach the store by themselves, in one batch", async () => {
  const batches = [];
  const site = recordingEdge(
    {},
    { ANALYTICS: storeThat((ingest, delivery) => batches.push(delivery) && ingest(delivery)) },
  );
  await Promise.all(["/a", "/b", "/c"].map((path) => site.status(path)));
  await until(() => batches.length > 0);
  expect(JSON.parse(batches[0].batch).points.requests.length).toBeGreaterThan(1);
});

/** The real store, with `through` between it and the isolate. */
function storeThat(through) {
  return {
    getByName(name) {
      const stub = env.ANALYTICS.getByName(name);
      return {
        answer: (plan) => stub.answer(plan),
        ingest: async (delivery) => through((sent) => stub.ingest(sent), delivery),
      };
    },
  };
}

test("a flush whose answer was lost is retried, and counts once", async () => {
  let attempts = 0;
  async function losingTwoAnswers(ingest, delivery) {
    const ledger = await ingest(delivery);
    if (++attempts < 3) throw new Error("Network connection lost.");
    return ledger;
  }
  const site = recordingEdge({}, { ANALYTICS: storeThat(losingTwoAnswers) });
  await site.status("/");
  expect((await site.api("/analytics/requests")).total.count).toBe(1);
  expect(attempts).toBe(3);
});

test("a store that is down fails no request, and is reported once it is back", async () => {
  let isDown = true;
  const overloaded = Object.assign(new Error("Durable Object is overloaded."), { overloaded: true });
  const site = recordingEdge(
    {},
    { ANALYTICS: storeThat((ingest, delivery) => (isDown ? Promise.reject(overloaded) : ingest(delivery))) },
  );
  expect(await site.status("/")).toBe(200);
  await site.edge.flush(site.env);
  isDown = false;
  degraded("purge-log", new Error("timed out"));
  await site.status("/");
  expect(counts(await site.api("/analytics/degradations?group=part,cause"))).toMatchObject({
    "analytics Durable Object is overloaded.": 1,
    "purge-log timed out": 1,
  });
});

test("with no binding nothing fails, and the API says why it has nothing", async () => {
  const site = recordingEdge({}, { ANALYTICS: undefined });
  expect([await site.status("/"), (await site.post(viewReport())).status]).toEqual([200, 204]);
  const answer = await site.get("/vitals");
  expect([answer.status, (await answer.json()).error]).toEqual([503, expect.stringContaining("ANALYTICS")]);
});

test("Analytics Engine gets each request, event and view", async () => {
  const points = [];
  const site = recordingEdge(
    { rules: RULES },
    { ANALYTICS_ENGINE: { writeDataPoint: (point) => points.push(point) } },
  );
  await site.status("/admin");
  await site.status("/admin");
  const report = viewReport();
  await site.post(report);
  const of = (dataset) => points.filter(({ indexes }) => indexes[0] === dataset);
  expect(of("requests").map(({ blobs, doubles }) => [blobs[1], doubles[0]])).toEqual([
    ["/admin", 1],
    ["/admin", 1],
  ]);
  expect(of("firewall")).toHaveLength(2);
  expect(of("vitals")).toMatchObject([
    { blobs: expect.arrayContaining([report.id]), doubles: [1, 1200, -1, -1, -1, -1, -1] },
  ]);
});

test("a flush costs one request and one row write, and the daily alarm keeps the data", async () => {
  const site = recordingEdge();
  const stub = env.ANALYTICS.getByName("a shard of its own");
  const batch = JSON.stringify({ points: {}, views: [], events: [] });
  const retention = { minutes: 1, hours: 1, days: 1, events: 1 };
  await stub.ingest({ id: "a", batch, retention });
  expect(await stub.ingest({ id: "b", batch, retention })).toMatchObject({ requests: 2, rowWrites: 2 });

  await site.status("/");
  await site.edge.flush(site.env);
  const alarms = await Promise.all(
    [0, 1, 2, 3].map((shard) => runDurableObjectAlarm(env.ANALYTICS.getByName(`shard-${shard}`))),
  );
  expect(alarms).toContain(true);
  expect((await site.api("/analytics/requests")).total.count).toBe(1);
  const usage = await (await site.get("/usage")).json();
  expect(usage).toMatchObject({
    budgeted: true,
    requests: { budget: 50_000 },
    sampling: { requests: 1, events: 1, views: 1 },
  });
  expect(Math.min(usage.requests.used, usage.rowWrites.used, usage.bytes)).toBeGreaterThan(0);
});

test("a body of no stated length counts its bytes if the cache stores it, and is otherwise marked", async () => {
  const streaming = (policy) => ({
    fetch: async () => new Response(new Blob(["12345"]).stream(), { headers: { "cache-control": policy } }),
  });
  const sumsWith = async (policy) => {
    const site = recordingEdge({ origin: undefined }, { ASSETS: streaming(policy) });
    await site.status("/a.txt");
    return (await site.api("/analytics/requests")).total;
  };
  expect(await sumsWith("max-age=60")).toMatchObject({ count: 1, sums: { bytes: 5, unsized: 0 } });
  expect(await sumsWith("no-store")).toMatchObject({ count: 1, sums: { bytes: 0, unsized: 1 } });
});

test("a credential in a path is in no dataset and no event", async () => {
  const site = recordingEdge();
  const token = "0f3a9c1d22e84b7f";
  await site.status(`/cart;jsessionid=${token}`);
  expect(await site.status(`/reset/${token}/${encodeURIComponent(ATTACK)}`)).toBe(403);
  expect(counts(await site.api("/analytics/requests?group=path"))).toEqual({
    "/cart;jsessionid=…": 1,
    "/reset/…": 1,
  });
  for (const query of ["/events", "/analytics/origins?group=path", "/analytics/firewall?group=path"]) {
    const stored = JSON.stringify(await site.api(query));
    expect(stored).toContain("…");
    expect(stored).not.toContain(token.slice(-8));
  }
});
