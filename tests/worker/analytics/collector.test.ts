import * as fc from "fast-check";
import { expect, test } from "vitest";
import { counts, recordingEdge, viewReport } from "./support.ts";

test("a view is stored under its page, device and network, and nothing that names its visitor", async () => {
  const site = recordingEdge({ beacon: { release: "v7" } });
  const report = viewReport({
    path: "/orders/991?token=secret",
    protocol: "h3",
    cache: "HIT",
    metrics: { LCP: 1200, CLS: 0 },
    timings: { dns: 12 },
  });
  const response = await site.post(report, { cf: { country: "DE", asn: 64496, asOrganization: "Example" } });
  expect([response.status, response.headers.get("set-cookie")]).toEqual([204, null]);

  const by = async (group) => counts(await site.api(`/analytics/vitals?group=${group}`));
  expect(await by("path,browser,system")).toEqual({ "/orders/:id Chrome Android": 1 });
  expect(await by("device,country,network")).toEqual({ "mobile DE AS64496 Example": 1 });
  expect(await by("release,protocol,cache")).toEqual({ "v7 h3 hit": 1 });
  expect(await site.api("/vitals")).toMatchObject({
    views: 1,
    estimated: false,
    metrics: {
      LCP: { count: 1, p75: 1200, good: 1 },
      CLS: { count: 1, p75: 0 },
      FID: { count: 0, p75: null },
      INP: {},
      FCP: {},
      TTFB: {},
    },
  });
  expect((await site.api("/analytics/timings")).total.measures.dns.mean).toBe(12);
});

test("reports of one view from different isolates count once", async () => {
  const host = "one-view.example";
  const id = "00000000000000aa";
  const sites = [0, 1, 2, 1].map(() => recordingEdge({ beacon: { sites: [`https://${host}`] } }));
  for (const [index, sequence] of [0, 1, 2, 1].entries()) {
    await sites[index].post(viewReport({ id, sequence, metrics: { INP: 100 + sequence } }), {
      headers: { origin: `https://${host}` },
    });
    await sites[index].edge.flush(sites[index].env);
  }
  expect((await (await sites[0].get(`/vitals?host=${host}`)).json()).metrics.INP).toMatchObject({
    count: 1,
    p75: 102,
  });
});

test("a sampled view carries its weight", async () => {
  const site = recordingEdge({ beacon: { sample_rate: 0.25 } });
  await site.post(viewReport());
  expect(await site.api("/vitals")).toMatchObject({
    views: 4,
    estimated: true,
    metrics: { LCP: { count: 4, samples: 1, thin: true } },
  });
});

test("a restore has no TTFB, and a report cannot add a view to the past", async () => {
  const site = recordingEdge();
  await site.post(viewReport({ navigation: "back-forward-cache", metrics: { TTFB: 0, LCP: 30 } }));
  await site.post(viewReport({ sequence: 1, age: 5 * 3_600_000 }));
  expect(await site.api("/vitals")).toMatchObject({ views: 1, metrics: { TTFB: { count: 0 } } });
});

test("only bad scores keep a culprit, and noise is not an error", async () => {
  const site = recordingEdge();
  const error = (message, location = "https://shop.example/app.js?v=1:3:9") => ({ message, location });
  await site.post(
    viewReport({
      metrics: { LCP: 3000, CLS: 0.01 },
      culprits: {
        LCP: { element: "img.hero", resource: "https://cdn.example/u/42.jpg?sig=x" },
        CLS: { element: "div" },
      },
      errors: [
        error("No order 123456"),
        error("No order 654321"),
        error("ResizeObserver loop limit exceeded"),
        error("x", "chrome-extension://abc/a.js:1:1"),
      ],
    }),
  );
  expect(counts(await site.api("/analytics/culprits?group=metric,element,resource"))).toEqual({
    "LCP img.hero https://cdn.example/u/42.jpg": 1,
  });
  expect(counts(await site.api("/analytics/errors?group=message,location"))).toEqual({
    "No order :id https://shop.example/app.js:3:9": 1,
  });
});

test.each([
  ["https://blog.example", 204],
  ["http://blog.example", 403],
  ["https://blog.example:8443", 403],
  ["https://www.blog.example", 403],
  ["https://blog.example.evil.example", 403],
  ["https://myblog.example", 403],
  ["null", 403],
  ["", 403],
])("with blog.example listed, a report from %j gets %i", async (origin, status) => {
  const site = recordingEdge({ beacon: { sites: ["https://Blog.example/"] } });
  expect((await site.post(viewReport(), { headers: { origin } })).status).toBe(status);
});

test.each([
  { v: 2 },
  { id: "not hex" },
  { sequence: -1 },
  { path: "no-slash" },
  { navigation: "teleport" },
  { metrics: { LCP: -1 } },
  { metrics: { LCP: "1200" } },
  { metrics: { INP: 1e9 } },
  { metrics: { CLS: 101 } },
  { metrics: null },
  { errors: Array(6).fill({ message: "", location: "" }) },
])("%j is invalid", async (fields) => {
  expect((await recordingEdge().post(viewReport(fields))).status).toBe(400);
});

test("each refusal is counted by its reason, and stores no view", async () => {
  const site = recordingEdge({ beacon: { reports_per_minute: 3 } });
  const origin = `https://${site.host}`;
  async function* endless() {
    for (;;) yield new Uint8Array(4096);
  }
  const statuses = [
    await site.post(viewReport(), { headers: { origin: `${origin}.other` } }),
    await site.post(viewReport(), { headers: { "user-agent": "Mozilla/5.0 (compatible; Googlebot/2.1)" } }),
    await site.post("{", { ip: "203.0.113.1" }),
    await site.post("x".repeat(20_000), { ip: "203.0.113.2" }),
    await site.post(ReadableStream.from(endless()), { ip: "203.0.113.3" }),
  ].map(({ status }) => status);
  expect(statuses).toEqual([403, 204, 400, 413, 413]);
  expect(
    counts(await site.api(`/analytics/rejections?group=rejection&site=${origin}&site=${origin}.other`)),
  ).toEqual({ site: 1, bot: 1, invalid: 1, size: 2 });
  expect((await site.api("/vitals")).views).toBe(0);
});

test("one client is limited without limiting another", async () => {
  const site = recordingEdge({ beacon: { reports_per_minute: 3 } });
  const statuses = [];
  // Seven, so that four fall in one minute even if the minute turns.
  for (let sent = 0; sent < 7; sent++) statuses.push((await site.post(viewReport())).status);
  expect(statuses.slice(0, 3)).toEqual([204, 204, 204]);
  expect(statuses).toContain(429);
  expect((await site.post(viewReport(), { ip: "203.0.113.77" })).status).toBe(204);
});

test("garbage in any field is stored or refused, and the store still answers", async () => {
  const site = recordingEdge({ beacon: { reports_per_minute: 10_000 } });
  const text = fc.string({ unit: "binary" });
  const field = fc.constantFrom(
    "path",
    "release",
    "protocol",
    "cache",
    "metrics",
    "timings",
    "culprits",
    "errors",
    "age",
    "__proto__",
  );
  const value = fc.oneof(
    fc.jsonValue(),
    text.map((rest) => `/${rest}`),
    fc.array(fc.record({ message: text, location: text })),
  );
  let stored = 0;
  await fc.assert(
    fc.asyncProperty(field, value, fc.webFragments(), async (name, garbage, agent) => {
      const { status, headers } = await site.post(viewReport({ [name]: garbage }), {
        headers: { "user-agent": `Mozilla/5.0 (${agent}) Gecko/20100101 Firefox/140.0` },
      });
      expect([204, 400]).toContain(status);
      if (!headers.has("merlon-rejection")) stored++;
    }),
    { seed: 1, numRuns: 300 },
  );
  expect(stored).toBeGreaterThan(50);
  expect((await site.api("/vitals")).views).toBe(stored);
});

test("with the beacon off there is no script and no collector", async () => {
  const site = recordingEdge({ beacon: { enabled: false } });
  expect([await site.status("/_merlon/beacon.js"), (await site.post(viewReport())).status]).toEqual([
    404, 404,
  ]);
});

test.each(["blog.example", "https://*.example", "https://blog.example/posts", "ftp://blog.example"])(
  "the site %s is refused at start-up",
  (site) => {
    expect(() => recordingEdge({ beacon: { sites: [site] } })).toThrow("must be a scheme and a host");
  },
);
