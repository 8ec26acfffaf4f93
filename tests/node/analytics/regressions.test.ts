import { expect, test } from "vitest";
import { seeded } from "../../../bench/random.ts";
import { anomalies, changePoints } from "../../../worker/analytics/query/detect.ts";
import { HOUR } from "../../../worker/analytics/time.ts";
import { NOW, storeOn, view } from "../../support/analytics.ts";

const SEEDS = Array.from({ length: 100 }, (_, seed) => seed + 1);

/** A week of hours around 2,000 with 5% noise, times `shape`. */
function series(seed, shape = () => 1) {
  const random = seeded(seed);
  return Array.from({ length: 168 }, (_, index) => 2000 * shape(index) * (1 + 0.05 * random.normal()));
}
const seedsWhere = (holds) => SEEDS.filter(holds).length;

test.each([20, 84, 158])("a 15% step at point %i is found, near its place", (at) => {
  const isFound = (seed) =>
    changePoints(series(seed, (index) => (index < at ? 1 : 1.15))).some((index) => Math.abs(index - at) <= 3);
  expect(SEEDS.slice(0, 30).filter(isFound).length).toBeGreaterThanOrEqual(29);
});

test("a regression and its fix are both found", () => {
  const found = changePoints(series(1, (index) => (index >= 60 && index < 110 ? 1.15 : 1)));
  expect(found.map((index) => Math.round(index / 10) * 10)).toEqual([60, 110]);
});

test("noise has no change points, and few anomalies", () => {
  expect(seedsWhere((seed) => changePoints(series(seed)).length > 0)).toBeLessThanOrEqual(2);
  expect(seedsWhere((seed) => anomalies(series(seed), 0).length > 0)).toBeLessThanOrEqual(5);
});

test("a daily rhythm is not a change", () => {
  const daily = (index) => 1 + 0.1 * Math.sin((index / 24) * 2 * Math.PI);
  expect(seedsWhere((seed) => changePoints(series(seed, daily)).length > 0)).toBeLessThanOrEqual(3);
});

test.each([[[]], [[1]], [Array(50).fill(0)]])("a short or flat series has no findings", (values) => {
  expect([changePoints(values), anomalies(values, 0)]).toEqual([[], []]);
});

test("an anomaly is more than 4 deviations above the 40 points before it", () => {
  // The mean is 100 and the deviation 10.13.
  const baseline = Array.from({ length: 40 }, (_, index) => (index % 2 ? 110 : 90));
  expect(anomalies([...baseline, 141], 0)).toEqual([{ index: 40, baseline: 100 }]);
  expect(anomalies([...baseline, 140], 0)).toEqual([]);
  expect(anomalies([...baseline, 10], 0)).toEqual([]);
  expect(anomalies([...baseline.slice(1), 900], 0)).toEqual([]);
});

test("stored views give the change with its release, and a spike apart from it", () => {
  const random = seeded(7);
  const start = NOW - 120 * HOUR;
  const views = Array.from({ length: 120 * 150 }, (_, index) => {
    const hour = Math.floor(index / 150);
    return view({
      time: start + hour * HOUR,
      release: hour < 30 ? "v1" : hour < 80 ? "v2" : "v3",
      LCP: random.logNormal(hour < 80 ? 2000 : 2300, 0.3),
      TTFB: random.logNormal(hour === 60 ? 900 : 300, 0.3),
      INP: random.logNormal(120, 0.3),
    });
  });
  const store = storeOn();
  store.ingest({ views });

  const findings = store.regressions("from=-7d&interval=hour");
  expect(findings).toMatchObject([
    { metric: "TTFB", kind: "anomaly", time: start + 60 * HOUR, release: null },
    { metric: "LCP", kind: "change", time: start + 80 * HOUR, release: "v3" },
  ]);
  expect(findings[1].after / findings[1].before).toBeCloseTo(1.15, 1);
});
