import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { formatBytes, formatWithUnit, toCsv } from "../../../speedtest/format.ts";
import { rate } from "../../../speedtest/ratings.ts";
import { analyse } from "../../../speedtest/result.ts";
import { speedTestUrl } from "../../../speedtest/server.ts";
import { summarize } from "../../../speedtest/statistics.ts";

const samples = (phase, kind, values, bytes = 0) =>
  values.map((value, at) => ({ phase, kind, at, value, bytes }));

describe("statistics", () => {
  test("percentiles interpolate", () => {
    expect(summarize([50, 10, 40, 20, 30])).toEqual({
      count: 5,
      min: 10,
      mean: 30,
      p25: 20,
      p50: 30,
      p75: 40,
      p90: 46,
      p95: 48,
      max: 50,
    });
  });

  test("percentiles never fall, and lie within the range", () => {
    const values = fc.array(fc.integer({ min: 0, max: 1e9 }), { minLength: 1 });
    const ordered = (list) => {
      const { p25, p50, p75, p90, p95 } = summarize(list);
      const line = [Math.min(...list), p25, p50, p75, p90, p95, Math.max(...list)];
      expect(line).toEqual(line.toSorted((a, b) => a - b));
    };
    fc.assert(fc.property(values, ordered), { seed: 8 });
  });
});

describe("headline figures", () => {
  test("bandwidth is the p90 of the full link, without warm-up or single transfers", () => {
    const { download } = analyse([
      ...samples("download", "transfer", [999], 10_000),
      ...samples("download", "warm-up", [1, 2]),
      ...samples("download", "full", [10, 20, 30, 40, 50]),
    ]);
    expect(download).toBe(46);
  });

  test("a link that was never filled is judged by its largest transfers", () => {
    const small = samples("upload", "transfer", [900], 10_000);
    expect(analyse([...small, ...samples("upload", "transfer", [70], 100_000)]).upload).toBe(70);
  });

  test("latency is a median, and jitter the mean difference of consecutive pings", () => {
    const pings = [
      ...samples("idle", "ping", [10, 14, 11, 19, 10]),
      ...samples("upload", "ping", [100, 120]),
    ];
    expect(analyse(pings)).toMatchObject({ latency: 11, jitter: 6, uploadLatency: 110, uploadJitter: 20 });
  });

  test("what has no samples is null, and so is a rating that needs it", () => {
    const { latency, ratings, summaries, ...others } = analyse(samples("idle", "ping", [10]));
    expect(latency).toBe(10);
    expect(new Set([...Object.values(others), ...Object.values(ratings), summaries.jitter])).toEqual(
      new Set([null]),
    );
  });
});

test.each([
  [100e6, 5, 1, 9, "great", "great", "great"],
  [50e6, 20, 2, 120, "poor", "bad", "poor"],
  [49e6, 19.9, 9.9, 39.7, "average", "average", "good"],
  [10e6, 10, 10, 30, "average", "average", "average"],
  [0.5e6, 600, 600, 2000, "bad", "bad", "bad"],
])(
  "%d bit/s, %d ms, jitter %d and %d ms under load rates %s, %s and %s",
  (download, latency, jitter, uploadLatency, streaming, gaming, calls) => {
    const figures = { download, latency, jitter, uploadLatency, downloadLatency: latency };
    expect(rate(figures)).toEqual({ streaming, gaming, calls });
  },
);

test.each([
  ["download", 1_234_567_890, "1,235 Mbit/s"],
  ["download", 99_990_000, "100 Mbit/s"],
  ["upload", 9_999_000, "10.0 Mbit/s"],
  ["upload", 997_000, "1.00 Mbit/s"],
  ["upload", 2400, "0.0024 Mbit/s"],
  ["latency", 21.04, "21.0 ms"],
  ["jitter", 0.02, "<0.1 ms"],
  ["jitter", null, "not measured"],
])("%s of %s reads %s", (measure, value, text) => expect(formatWithUnit(measure, value)).toBe(text));

test("sizes are decimal", () => {
  expect([10_000, 999_900, 750e6, 1.5e9].map(formatBytes)).toEqual(["10 KB", "1 MB", "750 MB", "1500 MB"]);
});

test("CSV has a row and a unit for each sample", () => {
  const csv = toCsv([...samples("idle", "ping", [1.5]), ...samples("upload", "transfer", [8e6], 10_000)]);
  expect(csv).toBe(
    "phase,kind,at_ms,value,unit,bytes\r\nidle,ping,0,1.5,ms,0\r\nupload,transfer,0,8000000,bit/s,10000\r\n",
  );
});

test.each([
  "",
  "/",
  "/shop/basket?x=1#top",
  "/_merlon",
  "/_merlon/speed",
  "/_merlon/speed/",
  "/_merlon/speed/__down",
])("the address of a site with %j leads to its speed test", (path) =>
  expect(speedTestUrl(`https://a.example:8443${path}`).href).toBe("https://a.example:8443/_merlon/speed/"),
);
