import * as fc from "fast-check";
import { expect, test } from "vitest";
import { LocalCounters, MAX_LOCAL_COUNTERS } from "../../../worker/firewall/rate-limit/local-counters.ts";
import { applyHit, newCounter } from "../../../worker/firewall/rate-limit/window.ts";

const ONE = { cost: 1, ask: true };
const quotas = fc.record({
  limit: fc.integer({ min: 1, max: 30 }),
  periodMs: fc.constant(10_000),
  mitigationMs: fc.constantFrom(0, 3000, 20_000),
});
const gaps = fc.array(fc.oneof(fc.nat(30), fc.nat(3000)), { minLength: 50, maxLength: 200 });

test("no window ever holds more than the limit, and a client that waits as told is let in", () => {
  fc.assert(
    fc.property(quotas, gaps, (quota, waits) => {
      const counter = newCounter();
      const passed = [];
      let now = 1e12;
      for (const wait of waits) {
        now += wait;
        const until = applyHit(counter, quota, ONE, now);
        if (until === 0) passed.push(now);
        else expect(applyHit(structuredClone(counter), quota, ONE, until)).toBe(0);
        expect(passed.filter((time) => time > now - quota.periodMs).length).toBeLessThanOrEqual(quota.limit);
        expect(counter.buckets.length).toBeLessThanOrEqual(21);
      }
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("a client that keeps 10% under the limit is never limited", () => {
  const counter = newCounter();
  const quota = { limit: 100, periodMs: 10_000, mitigationMs: 0 };
  const verdicts = Array.from({ length: 1000 }, (_, index) =>
    applyHit(counter, quota, ONE, 1e12 + index * 111),
  );
  expect(new Set(verdicts)).toEqual(new Set([0]));
});

test("a million keys leave the isolate's counters bounded, and an active client's count intact", () => {
  const counters = new LocalCounters();
  const active = counters.get("active");
  for (let key = 0; key < 1_000_000; key++) counters.get(key % 5000 === 0 ? "active" : String(key));
  expect(counters.size).toBeLessThanOrEqual(MAX_LOCAL_COUNTERS);
  expect(counters.get("active")).toBe(active);
});

test("a cost above the whole limit is refused", () => {
  expect(
    applyHit(newCounter(), { limit: 5, periodMs: 1000, mitigationMs: 0 }, { cost: 6, ask: true }, 1e12),
  ).toBe(1e12 + 1000);
});
