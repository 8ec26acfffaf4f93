import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { findEvents } from "../../../worker/analytics/query/find-events.ts";
import { NOW, requests, sqliteStorage, storeOn, view } from "../../support/analytics.ts";

function openFirstVersion() {
  const storage = sqliteStorage();
  storage.database.exec(readFileSync(new URL("../../fixtures/analytics-v1.sql", import.meta.url), "utf8"));
  return storeOn(storage);
}

test.each([
  [
    "requests",
    "group=cache,reason&cache=miss",
    { labels: { reason: "set-cookie" }, count: 3, sums: { bytes: 3000 } },
  ],
  ["requests", "cache=hit", { count: 12 }],
  ["origins", "", { count: 1600, measures: { time: { mean: 800.5, p75: expect.closeTo(1200, -1.4) } } }],
  ["origins", "result=5xx", { count: 100 }],
  ["origins", "path=/a&pool=main", { count: expect.closeTo(800, -1) }],
  ["rules", "group=rule,action", { labels: { rule: "hide-admin", action: "block" }, count: 2, samples: 1 }],
  ["scores", "group=score", { labels: { score: "3" } }],
  ["firewall", "group=method,mode,field", { labels: { method: "GET", mode: "enforced", field: "query.q" } }],
  [
    "vitals",
    "group=browser,release,cache",
    { labels: { browser: "Firefox", release: "v1", cache: "hit" }, count: 2 },
  ],
  ["vitals", "", { measures: { LCP: { good: 1, poor: 1 }, CLS: { p75: 0.105 }, TTFB: { p75: 300 } } }],
  ["timings", "", { measures: { dns: { mean: 11 }, inp_presentation: { mean: 33 } } }],
  ["culprits", "group=element", { labels: { element: "img.hero" }, measures: { value: { p75: 4200 } } }],
  ["errors", "group=message", { labels: { message: "TypeError: x" } }],
  ["rejections", "group=rejection", { labels: { rejection: "site" } }],
  ["speedtests", "", { measures: { download: { mean: 5e7 }, upload_latency: { mean: 60 } } }],
  ["probes", "group=endpoint", { labels: { endpoint: "cdn" }, measures: { ttlb: { mean: 90 } } }],
  ["degradations", "group=part", { labels: { part: "cache" } }],
])("the first version's %s answer `%s`", (dataset, query, row) => {
  expect(openFirstVersion().query(dataset, `from=-30d&${query}`).rows).toMatchObject([row]);
});

test("its events, open views and batch ids still work, through a compaction", () => {
  const store = openFirstVersion();
  store.ingest({ points: { requests: [requests()] } }, { id: "second" });
  store.ingest({ views: [view({ id: "00000000000000a2", sequence: 1, LCP: 3000 })] });
  store.tidy();
  expect(store.query("requests").total.count).toBe(12);
  expect(store.query("vitals").total.measures.LCP).toMatchObject({ count: 1, p75: 3000 });
  expect(
    findEvents(store.shard(), { from: 0, to: NOW + 1, filters: [], requestId: "", limit: 9 }),
  ).toMatchObject([
    { requestId: "journalled" },
    { requestId: "compacted", finding: { field: "query.q", span: [1, 9] } },
  ]);
});

test("its requests say that what they spared is not known, and keep that apart from newer ones", () => {
  const store = openFirstVersion();
  const sums = () => store.query("requests", "cache=hit").total.sums;
  expect(sums()).toEqual({ bytes: 12_000, unsized: 0, spared: 0, spared_known: 0 });
  store.ingest({ points: { requests: [{ ...requests(), sums: [1000, 0, 4000, 1] }] } });
  const mixed = { bytes: 13_000, unsized: 0, spared: 4000, spared_known: 1 };
  expect(sums()).toEqual(mixed);
  store.tidy();
  expect(sums()).toEqual(mixed);
  expect(store.query("rules", "from=-30d").total.sums.unsized).toBe(0);
});

test("data from a later release is refused, not misread", () => {
  const store = openFirstVersion();
  store.storage.database.exec("UPDATE schema_version SET version = 99");
  expect(() => store.query("requests")).toThrow("upgrade Merlon");
});
