// The cache's production branches, behind the stand-in for Cloudflare's network.
import { afterAll, beforeAll, expect, test } from "vitest";
import { cloudflare } from "../../support/cloudflare.ts";
import { startOrigin } from "../../support/origin.ts";

const [FRANKFURT, SAN_JOSE] = [{ isolate: 0 }, { isolate: 2 }];
const counts = {};
let origin;
let cf;

beforeAll(async () => {
  // The query names the response's headers, and the body counts the URL's requests.
  origin = await startOrigin(({ url }, response) => {
    counts[url] = (counts[url] ?? 0) + 1;
    const asked = Object.fromEntries(new URL(url, "http://origin").searchParams);
    const { megabytes, chunked } = asked;
    const body = String(counts[url]).padEnd((megabytes ?? 0) * 2 ** 20);
    if (chunked) response.setHeader("transfer-encoding", "chunked");
    response.setHeaders(new Headers({ "cache-control": "max-age=3600", ...asked })).end(body);
  });
  cf = await cloudflare(
    { cache: { purge_lease: 0.5 }, analytics: { enabled: false } },
    { origin: origin.url, objectsIn: "apac" },
  );
});
afterAll(() => Promise.all([cf.stop(), origin.close()]));

/** One request after a quiet spell, with what it had of the purge log. */
async function afterIdling(path, visitor) {
  await cf.settle();
  await cf.idle(15_000);
  await cf.usage();
  const { text, headers } = await cf.request(path, visitor);
  await cf.settle();
  const { objectCalls, objects } = await cf.usage();
  const calls = objectCalls.filter(({ binding }) => binding === "PURGE_LOG");
  return {
    text,
    detail: headers["cache-status"].split("detail=")[1],
    waitedFor: calls.filter(({ waited }) => waited).map(({ name }) => name),
    far: calls.filter(({ far }) => far).length,
    rowsRead: objects.PurgeLog?.rowsRead,
  };
}

test("after a quiet spell, only a hit waits for the purge log, and only for its own region's", async () => {
  const tags = Array.from({ length: 500 }, (_, n) => `tag-${n}`);
  expect((await cf.api("/purge", { json: { tags } })).status).toBe(200);
  expect(await afterIdling("/page", FRANKFURT)).toMatchObject({ detail: "cold", waitedFor: [] });
  expect(await afterIdling("/own?cache-control=private", FRANKFURT)).toMatchObject({
    detail: "private",
    waitedFor: [],
  });
  const hit = await afterIdling("/page", FRANKFURT);
  expect(hit).toMatchObject({
    text: "1",
    detail: "local",
    waitedFor: [expect.stringMatching(/^replica [we]eur$/)],
    far: 0,
  });
  expect(hit.rowsRead).toBeLessThan(20);
});

test.each(["merlon-cache-tag", "surrogate-key"])(
  "a purge of a tag in %s holds on another continent",
  async (header) => {
    const path = `/tagged?${header}=${header}`;
    const texts = async () => [
      (await cf.request(path, FRANKFURT)).text,
      (await cf.request(path, SAN_JOSE)).text,
    ];
    expect([await texts(), await texts()]).toEqual([
      ["1", "2"],
      ["1", "2"],
    ]);
    await cf.settle();
    const { json } = await cf.api("/purge", { json: { tags: [header] }, ...FRANKFURT });
    expect(json.messages[0].message).toContain("Cloudflare removes Cache-Tag");
    expect(await texts()).toEqual(["3", "4"]);
  },
);

test("a large file is stored for its data centre and can be sought, but one of no stated length must fit stream_mb", async () => {
  const visit = async (path, options) => {
    const { body, headers } = await cf.request(path, options);
    await cf.settle();
    return [body.length, headers["cache-status"].replace(/Merlon; |ttl=\d+; /g, "")];
  };
  const size = 5 * 2 ** 20;
  expect(await visit("/film?megabytes=5")).toEqual([size, "fwd=uri-miss; stored; detail=cold"]);
  expect(await visit("/film?megabytes=5", { isolate: 1, headers: { range: "bytes=-9" } })).toEqual([
    9,
    "hit; detail=local",
  ]);
  expect(await visit("/feed?megabytes=5&chunked=1")).toEqual([size, "fwd=uri-miss; detail=cold"]);
  expect(await visit("/feed?megabytes=5&chunked=1")).toEqual([size, "fwd=uri-miss; detail=too-large"]);
});

test("where the Cache API keeps nothing, only what fits in memory is said to be stored", async () => {
  const bare = await cloudflare({}, { origin: origin.url, distance: 0, cacheApi: false });
  try {
    const statusOf = async (path) => (await bare.request(path)).headers["cache-status"];
    expect([
      await statusOf("/large?megabytes=2"),
      await statusOf("/small"),
      await statusOf("/small"),
    ]).toEqual([
      "Merlon; fwd=uri-miss; detail=no-storage",
      "Merlon; fwd=uri-miss; stored; detail=cold",
      expect.stringContaining("detail=memory"),
    ]);
  } finally {
    await bare.stop();
  }
});

test("an expired copy is served while the network answers 522", async () => {
  const path = "/brief";
  await cf.request(path);
  await cf.idle(3600_000);
  await cf.set({ errors: { "shop.example": 522 } });
  const stale = await afterIdling(path);
  await cf.set({ errors: {} });
  expect(stale).toMatchObject({ text: "1", detail: "origin-unreachable" });
});

test("the edge goes straight to the origin once the upper tier's fetch has come back to the Worker", async () => {
  const tiered = await cloudflare({ cache: { tiered: "regional" } }, { origin: origin.url, distance: 0 });
  try {
    expect([(await tiered.request("/loop-1")).text, (await tiered.request("/loop-2")).text]).toEqual([
      "1",
      "1",
    ]);
    const { objectCalls } = await tiered.usage();
    expect(objectCalls.filter(({ binding }) => binding === "UPPER_TIER")).toHaveLength(1);
  } finally {
    await tiered.stop();
  }
});
