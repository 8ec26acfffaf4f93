import { describe, expect, test } from "vitest";
import { seeded } from "../../../bench/random.ts";
import { OTHER } from "../../../worker/analytics/datasets.ts";
import { findEvents } from "../../../worker/analytics/query/find-events.ts";
import { MAX_EVENTS } from "../../../worker/analytics/store/events.ts";
import { PageFiles } from "../../../worker/analytics/store/page-files.ts";
import { MAX_OPEN_VIEWS } from "../../../worker/analytics/store/pending.ts";
import { DAY, HOUR, MINUTE } from "../../../worker/analytics/time.ts";
import { DEFAULTS, NOW, requests, storeOn, view } from "../../support/analytics.ts";

const exact = (values, share) => values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
const counts = ({ rows }) =>
  Object.fromEntries(rows.map(({ labels, count }) => [Object.values(labels).join(" "), count]));

describe("20,000 views over two days, with more label sets than a page keeps", () => {
  const random = seeded(1);
  const drawn = Array.from({ length: 20_000 }, (_, index) => ({
    time: NOW - 2 * DAY + Math.floor((index / 20_000) * 2 * DAY),
    path: `/page-${random.zipf(100)}`,
    country: `C${random.zipf(30)}`,
    device: random.uniform() < 0.6 ? "mobile" : "desktop",
    LCP: Math.round(random.logNormal(2200, 0.7)),
    CLS: random.uniform() < 0.55 ? 0 : random.logNormal(0.05, 1.2),
  }));
  const store = storeOn();
  for (let first = 0; first < drawn.length; first += 250) {
    const part = drawn.slice(first, first + 250);
    store.ingest({ views: part.map(view) }, { now: part.at(-1).time });
  }

  function expectExact(distribution, values, [good, poor]) {
    for (const [name, share] of [
      ["p50", 0.5],
      ["p75", 0.75],
      ["p95", 0.95],
      ["p99", 0.99],
    ]) {
      expect(Math.abs(distribution[name] - exact(values, share)), name).toBeLessThanOrEqual(
        exact(values, share) * 0.01,
      );
    }
    expect(distribution).toMatchObject({
      count: values.length,
      good: values.filter((value) => value <= good).length,
      needsImprovement: values.filter((value) => value > good && value <= poor).length,
      poor: values.filter((value) => value > poor).length,
    });
  }

  test.each([
    ["minute", 6 * HOUR],
    ["hour", 2 * DAY],
    ["day", 3 * DAY],
  ])("by the %s, percentiles are within 1% and ratings exact", (interval, span) => {
    const { total, rows, estimated } = store.query("vitals", `from=${NOW - span}&interval=${interval}`);
    const within = drawn.filter(({ time }) => time >= NOW - span);
    expectExact(
      total.measures.LCP,
      within.map(({ LCP }) => LCP),
      [2500, 4000],
    );
    expectExact(
      total.measures.CLS,
      within.map(({ CLS }) => CLS),
      [0.1, 0.25],
    );
    expect(rows.reduce((sum, { count }) => sum + count, 0)).toBe(within.length);
    expect(estimated).toBe(false);
  });

  test("each value of one dimension is exact too", () => {
    const { rows, estimated } = store.query("vitals", "from=-30d&group=path&limit=1000");
    expect([rows.length, estimated]).toEqual([100, false]);
    for (const { labels, measures } of rows) {
      expectExact(
        measures.LCP,
        drawn.filter(({ path }) => path === labels.path).map(({ LCP }) => LCP),
        [2500, 4000],
      );
    }
  });

  test("a question across two dimensions is estimated closely, and says so", () => {
    const { total, estimated } = store.query("vitals", "from=-30d&device=mobile&country!=C0");
    const truth = drawn
      .filter(({ device, country }) => device === "mobile" && country !== "C0")
      .map(({ LCP }) => LCP);
    expect(estimated).toBe(true);
    expect(Math.abs(total.count / truth.length - 1)).toBeLessThan(0.08);
    expect(Math.abs(total.measures.LCP.p75 / exact(truth, 0.75) - 1)).toBeLessThan(0.1);
  });
});

test("a percentile stays on its own side of a rating's limit", () => {
  const p75 = (middle) => {
    const store = storeOn();
    store.ingest({ views: [100, middle, middle, 9000].map((LCP) => view({ LCP })) });
    return store.query("vitals").total.measures.LCP.p75;
  };
  expect(p75(2500)).toBeLessThanOrEqual(2500);
  expect(p75(2501)).toBeGreaterThan(2500);
  expect(p75(4000)).toBeLessThanOrEqual(4000);
  expect(p75(4001)).toBeGreaterThan(4000);
});

test("a metric that no view reported is null, never 0", () => {
  const store = storeOn();
  store.ingest({ views: [view({ LCP: 900 })] });
  const { LCP, CLS } = store.query("vitals").total.measures;
  expect(LCP).toMatchObject({ count: 1, p75: 900, thin: true });
  expect(CLS).toMatchObject({ count: 0, mean: null, p75: null });
});

test("a retried batch counts once, even after a compaction", () => {
  const store = storeOn();
  const send = () => store.ingest({ points: { requests: [requests({ count: 7 })] } }, { id: "same" });
  send();
  send();
  store.tidy();
  send();
  expect(store.query("requests").total).toMatchObject({ count: 7, sums: { bytes: 7000 } });
});

test("a batch whose write fails is stored by its retry", () => {
  const store = storeOn();
  const shard = store.shard();
  const delivery = {
    id: "a",
    batch: JSON.stringify({ points: { requests: [requests()] }, views: [], events: [] }),
    retention: DEFAULTS.retention_days,
  };
  store.storage.database.exec(
    "CREATE TRIGGER full BEFORE INSERT ON journal BEGIN SELECT RAISE(FAIL, 'disk full'); END",
  );
  expect(() => shard.ingest(delivery, NOW)).toThrow("disk full");
  store.storage.database.exec("DROP TRIGGER full");
  shard.ingest(delivery, NOW);
  expect(store.query("requests").total.count).toBe(1);
});

describe("a view counts once", () => {
  const inp = (store, now) => store.query("vitals", "", now).total.measures.INP;

  test("with its latest values, in whatever order its reports come", () => {
    const store = storeOn();
    store.ingest({ views: [view({ id: "a", sequence: 1, INP: 200 })] });
    store.tidy();
    store.ingest({ views: [view({ id: "a", sequence: 2, INP: 600 })] });
    store.ingest({ views: [view({ id: "a", sequence: 0, INP: 40 })] });
    expect(inp(store)).toMatchObject({ count: 1, p75: 600, poor: 1 });
  });

  test("when it reports again after it was closed by age", () => {
    const store = storeOn();
    store.ingest({ views: [view({ id: "a", INP: 40 })] });
    store.tidy(NOW + 7 * HOUR);
    store.ingest(
      { views: [view({ id: "a", sequence: 1, time: NOW + 900, INP: 600 })] },
      { now: NOW + 8 * HOUR },
    );
    expect(inp(store, NOW + 8 * HOUR)).toMatchObject({ count: 1, p75: 40 });
  });

  test("when it was pushed out by newer views", () => {
    const store = storeOn();
    const others = Array.from({ length: MAX_OPEN_VIEWS }, () => view({ INP: 40 }));
    store.ingest({ views: [view({ id: "a", time: NOW - MINUTE, INP: 40 }), ...others] });
    store.tidy();
    store.ingest({ views: [view({ id: "a", sequence: 1, time: NOW - MINUTE, INP: 600 })] });
    expect(inp(store)).toMatchObject({ count: MAX_OPEN_VIEWS + 1, poor: 0 });
  });

  test("with the weight of its first report", () => {
    const store = storeOn();
    const later = { sequence: 1, weight: 0, INP: 600 };
    store.ingest({
      views: [
        view({ id: "a", weight: 4, INP: 40 }),
        view({ id: "a", ...later }),
        view({ id: "never kept", ...later }),
      ],
    });
    expect(inp(store)).toMatchObject({ count: 4, samples: 1, poor: 4 });
  });
});

test("a scan of a million URLs neither fills the store nor hides the real pages", () => {
  const store = storeOn();
  const shard = store.shard();
  // The real pages get from 100 to 2,000 requests each, and some only start once the scan is under way.
  const real = Array.from({ length: 20 }, (_, rank) => ({
    path: `/real-${rank}`,
    each: 20 - rank,
    since: rank % 2 ? 0 : 50,
  }));
  for (let round = 0; round < 100; round++) {
    const scan = Array.from({ length: 10_000 }, (_, index) =>
      requests({ time: NOW - 20 * DAY, path: `/${round}/${index}`, status: "404", cache: "miss" }),
    );
    const visits = real
      .filter(({ since }) => round >= since)
      .map(({ path, each }) =>
        requests({ time: NOW - 20 * DAY, path, count: each + 1, cache: "miss", reason: "set-cookie" }),
      );
    const batch = JSON.stringify({ points: { requests: [...scan, ...visits] }, views: [], events: [] });
    shard.ingest({ id: `${round}`, batch, retention: DEFAULTS.retention_days }, NOW);
  }

  const expected = Object.fromEntries(
    real.map(({ path, each, since }) => [path, (each + 1) * (100 - since)]),
  );
  expect(counts(store.query("requests", `from=-30d&group=path&limit=20&path!=${OTHER}`))).toEqual(expected);
  expect(counts(store.query("requests", "from=-30d&group=path&reason=set-cookie&cache=miss"))).toEqual(
    expected,
  );
  expect(store.query("requests", "from=-30d&status=404").total.count).toBe(1_000_000);
  expect(store.query("requests", "from=-30d&group=path").estimated).toBe(true);
  expect(store.bytes()).toBeLessThan(100_000);
});

test("thinning keeps a rare large download", () => {
  const store = storeOn();
  const small = Array.from({ length: 5000 }, (_, index) =>
    requests({ path: `/${index % 200}`, status: `${200 + Math.floor(index / 200)}` }),
  );
  store.ingest({ points: { requests: [...small, requests({ path: "/0", status: "599", bytes: 5e9 })] } });
  store.tidy();
  expect(store.query("requests", "group=path,status&sort=bytes&limit=1")).toMatchObject({
    estimated: true,
    rows: [{ labels: { status: "599" }, count: 1, sums: { bytes: 5e9 } }],
  });
});

test("minutes, then hours, then days expire, and an empty store stops its alarm", () => {
  const store = storeOn();
  store.ingest({ points: { requests: [requests()] } });
  const kept = (days) => {
    const isNeeded = store.tidy(NOW + days * DAY);
    const isKept = (interval) =>
      [...new PageFiles(store.shard().database, interval, "requests").range(0, 0, NOW)].length > 0;
    return [isNeeded, ...["day", "hour", "minute"].filter(isKept)];
  };
  expect(kept(0)).toEqual([true, "day", "hour", "minute"]);
  expect(kept(2)).toEqual([true, "day", "hour"]);
  expect(store.query("requests", `from=${NOW}&to=${NOW + HOUR}`, NOW + 2 * DAY)).toMatchObject({
    interval: "hour",
    total: { count: 1 },
  });
  expect(kept(15)).toEqual([true, "day"]);
  expect(kept(402)).toEqual([false]);
});

test("a page larger than a row is split and read back whole", () => {
  const files = new PageFiles(storeOn().shard().database, "day", "requests");
  // Three bytes each, so that the cuts fall inside characters.
  const long = "€".repeat(900_000);
  files.save(0, 0, long);
  files.save(0, DAY, "next");
  expect([...files.range(0, 0, DAY)]).toEqual([long, "next"]);
  files.save(0, 0, "short");
  expect(files.load(0, 0)).toBe("short");
});

test("the newest events are kept, and found by request id or filter", () => {
  const store = storeOn();
  const event = (index) => ({
    time: NOW - 20_000 + index,
    requestId: `id-${index}`,
    rule: `rule-${index % 1000}`,
    host: "h",
    path: "/",
  });
  for (let first = 0; first < 12_000; first += 1000)
    store.ingest({ events: Array.from({ length: 1000 }, (_, index) => event(first + index)) });
  store.tidy();
  store.ingest({ events: [event(12_007)] });
  const find = (search) =>
    findEvents(store.shard(), { from: 0, to: NOW, filters: [], requestId: "", limit: 3, ...search }).map(
      ({ requestId }) => requestId,
    );

  expect(find({})).toEqual(["id-12007", "id-11999", "id-11998"]);
  expect(find({ requestId: "id-2500" })).toEqual(["id-2500"]);
  expect(find({ filters: [{ dimension: 5, values: ["rule-7"], exclude: false }] })).toEqual([
    "id-12007",
    "id-11007",
    "id-10007",
  ]);
  expect(find({ requestId: "id-5" })).toEqual([]);
  expect(
    store.storage.database.prepare("SELECT sum(count) AS kept FROM events").get().kept,
  ).toBeLessThanOrEqual(MAX_EVENTS);
});

test.each([
  [[651, 1703], 1177],
  [[651, 1000, 1703], 1000],
  [[100, 200, 400, 800], 300],
])("the median of %j is %d", (values, median) => {
  const store = storeOn();
  const point = (value) => ({ time: NOW, labels: ["", ""], count: 1, samples: 1, sums: [], values: [value] });
  store.ingest({ points: { speedtests: values.map(point) } });
  expect(store.query("speedtests").total.measures.download.p50 / median).toBeCloseTo(1, 1.7);
});
