import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { edgeWith } from "../../support/edge.ts";

const RESULT = {
  download: 50e6,
  upload: 10e6,
  latency: 20,
  jitter: 2,
  downloadLatency: 120,
  uploadLatency: null,
};
const PROBE = { endpoint: "east", connect: 10, ttfb: 30, ttlb: 50 };
const BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0";
const EAST = { name: "east", url: "https://east.example/100k" };

function poster(path, siteHeaders) {
  const site = edgeWith({
    beacon: { enabled: true, sites: ["https://blog.example"], reports_per_minute: 1000 },
    speedtest: { enabled: true, compare: { endpoints: [EAST] } },
  });
  return (report, headers) => {
    const body = typeof report === "string" ? report : JSON.stringify(report);
    return site.status(path, { method: "POST", body, headers: { ...siteHeaders, ...headers } });
  };
}

const postResult = () => poster("/_merlon/speed/results", {});
const postProbes = () =>
  poster("/_merlon/networks", { origin: "https://blog.example", "user-agent": BROWSER });

describe("finished tests", () => {
  test.each([
    ["broken JSON", "{", 400],
    ["a missing figure", { ...RESULT, upload: null }, 400],
    ["a rate of zero", { ...RESULT, download: 0 }, 400],
    ["a negative time", { ...RESULT, latency: -1 }, 400],
    ["a number as text", { ...RESULT, jitter: "2" }, 400],
    ["an endless number", JSON.stringify(RESULT).replace("120", "1e999"), 400],
    ["a large body", { ...RESULT, padding: "x".repeat(2048) }, 413],
  ])("refuse %s", async (_, report, status) => expect(await postResult()(report)).toBe(status));

  test("refuse another site's page", async () => {
    expect(await postResult()(RESULT, { "sec-fetch-site": "cross-site" })).toBe(403);
  });

  test("are limited to six a minute", async () => {
    const post = postResult();
    const statuses = [];
    while (statuses.length < 7) statuses.push(await post(RESULT));
    expect(statuses).toEqual([...Array(6).fill(204), 429]);
  });
});

describe("probes", () => {
  test.each([
    ["a new connection", [PROBE], 204],
    ["a reused connection", [{ ...PROBE, connect: null }], 204],
    ["an endpoint that is not listed", [{ ...PROBE, endpoint: "west" }], 400],
    ["one endpoint twice", [PROBE, PROBE], 400],
    ["a last byte before the first", [{ ...PROBE, ttlb: 29 }], 400],
    ["a time of hours", [{ ...PROBE, ttlb: 1e7 }], 400],
    ["a large body", Array(100).fill(PROBE), 413],
  ])("with %s", async (_, report, status) => expect(await postProbes()(report)).toBe(status));

  test("come only from the beacon's sites", async () => {
    expect(await postProbes()([PROBE], { origin: "https://other.example" })).toBe(403);
  });

  test("the script's validator changes with the endpoints", async () => {
    const etagWith = async (url) => {
      const site = edgeWith({ speedtest: { compare: { endpoints: [{ ...EAST, url }] } } });
      return (await site.fetch("/_merlon/networks.js")).headers.get("etag");
    };
    expect(await etagWith("https://a.example/")).not.toBe(await etagWith("https://b.example/"));
  });

  test.each([
    [[EAST, EAST], /a name of its own/],
    [[{ ...EAST, url: "file:///etc/hosts" }], /http or https/],
    [[{ ...EAST, url: "https://user:secret@east.example/" }], /no user name/],
    [[{ ...EAST, name: "=SUM(A1)" }], /letters, digits/],
  ])("the endpoints %j are a config error", (endpoints, message) => {
    expect(() => edgeWith({ speedtest: { compare: { endpoints } } })).toThrow(message);
  });
});

test.each([
  ["results", postResult],
  ["probes", postProbes],
])("garbage sent as %s is refused", async (_, makePoster) => {
  const post = makePoster();
  const garbage = fc.oneof(fc.string(), fc.json({ maxDepth: 2 })).filter((text) => text.trim() !== "[]");
  await fc.assert(
    fc.asyncProperty(garbage, async (text) => [400, 413].includes(await post(text))),
    { seed: 8 },
  );
});
