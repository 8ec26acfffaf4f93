import * as fc from "fast-check";
import * as v from "valibot";
import { expect, test } from "vitest";
import { createAnalytics } from "../../../worker/analytics/analytics.ts";
import { analyticsSchema } from "../../../worker/config/analytics.ts";
import { toCsv } from "../../../worker/util/csv.ts";
import { counts, recordingEdge, viewReport } from "./support.ts";

async function siteWithViews() {
  const site = recordingEdge();
  const views = [
    ["/a", "DE", 1000],
    ["/a", "DE", 1000],
    ["/a", "FR", 1000],
    ["/b", "FR", 5000],
    ["/b", "FR", 5000],
    ["/c", "US", 3000],
  ];
  for (const [path, country, LCP] of views)
    await site.post(viewReport({ path, metrics: { LCP } }), { cf: { country } });
  return site;
}

test("filters keep any of several values, or leave some out", async () => {
  const site = await siteWithViews();
  expect((await site.api("/vitals?country=DE&country=US")).views).toBe(3);
  expect((await site.api("/vitals?country!=DE&path!=/c")).views).toBe(3);
  expect(await site.api("/vitals?rule=x")).toMatchObject({ views: 6, ignored: ["rule"] });
  expect((await site.api("/vitals?from=-3d&to=-2d")).views).toBe(0);
});

test("groups are sorted and limited, and the total covers them all", async () => {
  const site = await siteWithViews();
  const paths = async (query) =>
    (await site.api(`/analytics/vitals?group=path&${query}`)).rows.map(({ labels }) => labels.path);
  expect(await paths("")).toEqual(["/a", "/b", "/c"]);
  expect(await paths("sort=LCP")).toEqual(["/b", "/c", "/a"]);
  const top = await site.api("/analytics/vitals?group=path&limit=1");
  expect([counts(top), top.groups, top.total.count]).toEqual([{ "/a": 3 }, 3, 6]);
});

test.each([
  ["-1h", "minute", 60_000],
  ["-24h", "hour", 3_600_000],
  ["-30d", "day", 86_400_000],
])("from %s, a series is by the %s", async (from, interval, step) => {
  const answer = await (await siteWithViews()).api(`/analytics/vitals?from=${from}&interval=auto`);
  expect(answer.interval).toBe(interval);
  expect(answer.rows.reduce((sum, { count }) => sum + count, 0)).toBe(6);
  for (const { time } of answer.rows)
    expect([time % step, time >= answer.from && time < answer.to]).toEqual([0, true]);
});

test.each([
  ["/analytics/visits", "It must be one of: requests,"],
  ["/analytics/constructor", "It must be one of"],
  ["/analytics/vitals?contry=DE", '"contry"'],
  ["/analytics/vitals?group=rule", "`group`"],
  ["/analytics/vitals?group=path,host,browser,system", "at most 3"],
  ["/analytics/requests?sort=LCP", "count, bytes"],
  ["/analytics/vitals?limit=0", "from 1 to 1000"],
  ["/analytics/vitals?interval=hour&format=openmetrics", "leave `interval` out"],
  ["/analytics/vitals?from=-1d&to=2999-01-01&interval=minute", "steps"],
  ["/vitals?from=1800000000", "Unix milliseconds"],
  ["/vitals?from=-1h&to=-2h", "before"],
  ["/events?format=xml", "json, csv"],
])("%s is refused with its cause", async (path, cause) => {
  const answer = await recordingEdge().get(path);
  expect([answer.status, (await answer.json()).error]).toEqual([400, expect.stringContaining(cause)]);
});

test("any parameters get an answer or a refusal", async () => {
  const site = await siteWithViews();
  const name = fc.constantFrom(
    "from",
    "to",
    "group",
    "interval",
    "sort",
    "limit",
    "format",
    "path",
    "path!",
    "request_id",
    "by",
  );
  const value = fc.oneof(
    fc.string(),
    fc.constantFrom("0", "99999999999999", "-999999d", "0001-01-01", "day", "minute", "path", "csv", "5"),
  );
  const route = fc.constantFrom("/analytics/vitals", "/vitals", "/events", "/regressions", "/endpoints");
  await fc.assert(
    fc.asyncProperty(route, fc.array(fc.tuple(name, value), { maxLength: 2 }), async (path, pairs) => {
      expect([200, 400]).toContain((await site.get(`${path}?${new URLSearchParams(pairs)}`)).status);
    }),
    { seed: 1, numRuns: 200 },
  );
});

test("CSV has a column for each figure, and a visitor's text stays text", async () => {
  const site = recordingEdge();
  await site.post(viewReport({ release: '=HYPERLINK("x"),1' }));
  const [head, row] = (await site.text("/analytics/vitals?group=release&format=csv")).split("\r\n");
  expect(head).toContain("last_seen,release,count,samples,LCP_count,LCP_samples,LCP_mean,LCP_p50,LCP_p75");
  expect(row).toContain(`Z,"'=HYPERLINK(""x""),1",1,1,1,1,1200,1200,1200,1200,1200,1,0,0,0,0,,`);

  await site.status(`/?q=${encodeURIComponent("<script>alert(1)</script>")}`, {
    headers: { "user-agent": "@SUM(1)" },
  });
  expect(await site.text("/events?format=csv")).toMatch(
    /time,requestId,rule.*\r\n.*,'@SUM\(1\),true,xss,query\.q,/,
  );
});

test.each([
  ["+1", "'+1"],
  ["-1", "'-1"],
  [" =1", `"' =1"`],
  ["\t1", `"'\t1"`],
  ["a;=1", `"a;'=1"`],
  ["a\n=1", `"a\n'=1"`],
  ["＝1", "'＝1"],
  ["a-b", "a-b"],
  [-1, "-1"],
  [null, ""],
])("the cell %j is written %j", (cell, written) => {
  expect(toCsv([[cell]])).toBe(`\uFEFF${written}\r\n`);
});

test("OpenMetrics escapes labels, and leaves out what was not measured", async () => {
  const site = recordingEdge();
  await site.post(viewReport({ release: 'a"\\\nb' }));
  const lines = (await site.text("/analytics/vitals?group=release&format=openmetrics")).split("\n");
  const release = String.raw`release="a\"\\\nb"`;
  expect(lines.slice(0, 2)).toEqual(["# TYPE merlon_vitals gauge", `merlon_vitals{${release}} 1`]);
  expect(lines).toContain(`merlon_vitals_lcp{${release},quantile="0.75"} 1200`);
  expect(lines).toContain(`merlon_vitals_lcp_ratings{${release},rating="good"} 1`);
  expect(lines.filter((line) => line.startsWith("merlon_vitals_cls{"))).toEqual([]);
  expect(lines.slice(-2)).toEqual(["# EOF", ""]);
});

test("speed tests and probes are given by network, with the fastest endpoint on each", async () => {
  const site = recordingEdge();
  const analytics = createAnalytics({ analytics: v.parse(analyticsSchema, {}) });
  const from = (asn) => ({
    env: site.env,
    ctx: { waitUntil() {} },
    facts: { now: Date.now(), host: site.host, cf: { asn, country: "NL" } },
  });
  for (const [asn, endpoint, ttlb] of [
    [1, "east", 80],
    [1, "east", 100],
    [1, "west", 200],
    [2, "east", 300],
    [2, "west", 50],
    [3, "east", 10],
  ]) {
    analytics.recordProbe(from(asn), { endpoint, reused: true, ttfb: 5, ttlb, weight: 10 });
  }
  analytics.recordSpeedTest(from(1), { download: 5e7, latency: 20 });
  await analytics.flush(site.env);

  const { places } = await site.api("/endpoints");
  expect(places.map(({ place, fastest }) => [place, fastest])).toEqual([
    ["AS1", "east"],
    ["AS2", "west"],
    ["AS3", null],
  ]);
  expect(places[0].endpoints[0]).toMatchObject({
    count: 20,
    samples: 2,
    measures: { ttlb: { mean: 90, p95: expect.closeTo(100, -0.4) }, connect: { mean: null } },
  });
  expect((await site.api("/endpoints?by=country")).places).toMatchObject([{ place: "NL", fastest: "east" }]);
  expect((await site.api("/analytics/speedtests?group=network")).rows).toMatchObject([
    { labels: { network: "AS1" }, measures: { download: { mean: 5e7 }, upload: { mean: null } } },
  ]);
});
