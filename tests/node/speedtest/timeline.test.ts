import * as fc from "fast-check";
import { expect, test } from "vitest";
import { isSettled, Timeline } from "../../../speedtest/timeline.ts";

const START = 5000;
/** 50 Mbit/s. */
const BYTES_PER_MS = 6250;

/** `noticed` gives the time at which the bytes of each millisecond were seen. */
function windowsOf(ms, { bytesAt = () => BYTES_PER_MS, noticed = (at) => at, fit = false } = {}) {
  const timeline = new Timeline(START);
  for (let at = 1; at <= ms; at++) timeline.add(START + noticed(at), bytesAt(at));
  return timeline.windows(START + ms, fit);
}

const rates = (windows) => windows.map(({ bitsPerSecond }) => bitsPerSecond);

test("a steady link reads exactly, and settles after ten windows", () => {
  expect(rates(windowsOf(3200))).toEqual(Array(10).fill(50e6));
  expect([3100, 3200].map((ms) => isSettled(windowsOf(ms)))).toEqual([false, true]);
});

test("a computer that freezes and then catches up never reads faster than the link", () => {
  const freezes = fc.array(fc.integer({ min: 1, max: 250 }), { minLength: 8, maxLength: 8 });
  const holds = (lengths) => {
    // In each half second, what arrives during the freeze is noticed at its end.
    const noticed = (at) => Math.max(at, at - (at % 500) + lengths[Math.floor(at / 500)]);
    expect(Math.max(...rates(windowsOf(3999, { noticed })))).toBe(50e6);
  };
  fc.assert(fc.property(freezes, holds), { seed: 8, numRuns: 50 });
});

test.each([500, 2000, 6000])("a link that takes %d ms to speed up is not settled until it has", (ramp) => {
  const bytesAt = (at) => BYTES_PER_MS * Math.min(1, at / ramp);
  let ms = 1000;
  while (!isSettled(windowsOf(ms, { bytesAt }))) ms += 200;
  const windows = windowsOf(ms, { bytesAt });
  expect(rates(windows).at(-1)).toBeCloseTo(50e6, -3);
  expect(windows[0].warm).toBe(false);
});

test("silence is no sample, and does not settle the rate", () => {
  const timeline = new Timeline(START);
  for (let at = 1; at <= 2000; at++) timeline.add(START + at, BYTES_PER_MS);
  const windows = timeline.windows(START + 9000, false);
  expect(rates(windows)).toEqual(Array(4).fill(50e6));
  expect(isSettled(windows)).toBe(false);

  const gap = windowsOf(7000, { bytesAt: (at) => (at > 2000 && at < 5000 ? 0 : BYTES_PER_MS) });
  expect(Math.min(...rates(gap))).toBeGreaterThan(0);
});

test("windows shrink to fit a run that the data cap cut short", () => {
  expect(windowsOf(400)).toEqual([]);
  expect(rates(windowsOf(400, { fit: true }))).toEqual(Array(10).fill(50e6));
});

test("no bytes, or no time, gives no windows", () => {
  expect(windowsOf(5000, { bytesAt: () => 0, fit: true })).toEqual([]);
  expect(windowsOf(0, { fit: true })).toEqual([]);
});
