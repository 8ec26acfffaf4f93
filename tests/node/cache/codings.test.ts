import { randomBytes } from "node:crypto";
import { brotliCompressSync, brotliDecompressSync, gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { EXPIRED, FRESH, useSite } from "../../support/site.ts";

const site = useSite({
  beacon: { enabled: true },
  rules: [
    {
      id: "mark",
      expression: "true",
      action: "rewrite",
      phase: "http_response_headers_transform",
      action_parameters: { headers: { "x-added": { operation: "set", value: "1" } } },
    },
  ],
});
const SMALL = "body { color: rebeccapurple }\n".repeat(200);
const LARGE = randomBytes(100_000).toString("hex");
const CSS = { ...FRESH, "content-type": "text/css", etag: '"v1"' };
const DECODERS = { br: brotliDecompressSync, gzip: gunzipSync };
const ENCODERS = { br: brotliCompressSync, gzip: gzipSync };

async function read(page, accepted, more) {
  const response = await page.get({ ...(accepted && { "accept-encoding": accepted }), ...more });
  const coding = response.headers["content-encoding"];
  return { ...response, coding, text: String(coding ? DECODERS[coding](response.body) : response.body) };
}

test("small text is served in the coding that each client prefers, from one fetch", async () => {
  const page = site.page({ headers: CSS, body: SMALL });
  const clients = [
    ["gzip, br", "br"],
    ["gzip, br", "br"],
    ["gzip", "gzip"],
    ["br;q=0.1, gzip", "gzip"],
    ["zstd", undefined],
    ["*;q=0", undefined],
    ["", undefined],
  ];
  for (const [accepted, coding] of clients) {
    const response = await read(page, accepted);
    expect(response).toMatchObject({
      coding,
      text: SMALL,
      headers: { vary: "Accept-Encoding", etag: coding ? 'W/"v1"' : '"v1"' },
    });
  }
  expect((await read(page, "br", { "if-none-match": 'W/"v1"' })).status).toBe(304);
  expect(await read(page, "br", { range: "bytes=0-3" })).toMatchObject({
    status: 206,
    coding: undefined,
    text: "body",
  });
  expect(page.requests).toHaveLength(1);
});

describe.each(["gzip", "br"])("a response precompressed with %s", (coding) => {
  test.each([
    ["small", SMALL, CSS],
    ["large", LARGE, CSS],
    ["uncacheable", SMALL, { "cache-control": "private" }],
  ])("takes one decoding, with a header added, on miss and hit (%s)", async (_, text, headers) => {
    const body = ENCODERS[coding](text);
    for (const order of [
      [coding, coding, ""],
      ["", "", coding],
    ]) {
      const page = site.page({ headers: { ...headers, "content-encoding": coding }, body });
      for (const accepted of order) {
        expect(await read(page, accepted)).toMatchObject({
          text,
          coding: accepted || undefined,
          headers: { "x-added": "1" },
        });
      }
    }
  });
});

test.each([
  ["large text", CSS, LARGE],
  ["an image", { ...FRESH, "content-type": "image/png" }, SMALL],
  ["no-transform", { ...CSS, "cache-control": "max-age=60, no-transform" }, SMALL],
])("%s is left as the origin sent it", async (_, headers, body) => {
  const page = site.page({ headers, body });
  for (let visit = 0; visit < 2; visit++)
    expect(await read(page, "br, gzip")).toMatchObject({ coding: undefined, text: body });
});

test("an empty body that is labelled gzip is passed on, on miss and hit", async () => {
  const headers = { ...FRESH, location: "/", "content-type": "text/html", "content-encoding": "gzip" };
  const page = site.page({ status: 302, headers, body: "" });
  for (const detail of ["cold", "memory"]) {
    expect(await page.get({ accept: "text/html" })).toMatchObject({ status: 302, text: "", detail });
  }
});

test("the origin is never offered zstd", async () => {
  const page = site.page({ headers: { "cache-control": "no-store" } });
  for (const method of ["GET", "GET", "POST"])
    await page.get({ "accept-encoding": "zstd, gzip" }, { method });
  expect(page.requests.map(({ headers }) => headers["accept-encoding"])).toEqual([
    "br, gzip",
    "gzip",
    "gzip",
  ]);
});

describe("a page that gets the beacon", () => {
  const html = (text) => `<!doctype html><html><head></head><body>${text}</body></html>`;
  const NAVIGATION = { accept: "text/html", "sec-fetch-dest": "document" };
  const gzipped = (headers, text) => ({
    headers: { ...headers, "content-type": "text/html", "content-encoding": "gzip" },
    body: gzipSync(html(text)),
  });

  test.each([
    ["small", FRESH, SMALL],
    ["large", FRESH, LARGE],
    ["uncacheable", { "cache-control": "private" }, SMALL],
  ])("gets it once, and stays compressed (%s)", async (_, headers, text) => {
    const page = site.page(gzipped(headers, text));
    for (const accepted of ["gzip", "gzip", ""]) {
      const response = await read(page, accepted, NAVIGATION);
      expect([
        response.coding,
        response.text.split("beacon.js").length,
        response.text.includes(text),
      ]).toEqual([accepted || undefined, 2, true]);
    }
  });

  test("has a weak ETag, is revalidated with the origin's own, and says how it was served", async () => {
    const page = site.page(({ count }) =>
      count === 1
        ? gzipped(EXPIRED, "hello")
        : { status: 304, headers: { ...FRESH, "content-type": "text/html" } },
    );
    const responses = [
      await read(page, "", NAVIGATION),
      await read(page, "", NAVIGATION),
      await read(page, "", NAVIGATION),
    ];
    expect(responses.map(({ headers }) => [headers.etag, headers["server-timing"]])).toEqual(
      ["miss", "revalidated", "hit"].map((outcome) => ['W/"v1"', `merlon-cache;desc=${outcome}`]),
    );
    expect(responses[2].text).toBe(responses[0].text);
    expect(page.requests[1].headers["if-none-match"]).toBe('"v1"');
  });
});

test("the origin's 304 for a private page that was given the beacon keeps the ETag weak", async () => {
  const body = "<body></body>";
  const headers = { "cache-control": "private, no-cache", "content-type": "text/html", etag: '"v1"' };
  const page = site.page((seen) =>
    seen.headers["if-none-match"] ? { status: 304, headers, body: undefined } : { headers, body },
  );
  expect((await read(page, "br")).headers.etag).toBe('W/"v1"');
  for (const etag of ['W/"v1"', '"v1"']) {
    expect(await page.get({ "if-none-match": etag })).toMatchObject({ status: 304, headers: { etag } });
  }
});

test("a private page that fits one packet gets the beacon and is not compressed", async () => {
  const headers = { "cache-control": "private", "content-type": "text/html" };
  for (const [text, coding] of [
    ["short", undefined],
    [SMALL, "br"],
  ]) {
    const response = await read(site.page({ headers, body: `<body>${text}</body>` }), "br");
    expect(response).toMatchObject({ coding, text: expect.stringContaining(`${text}<script`) });
  }
});

describe("what a client may write back", () => {
  test.each([
    ["private data", "private, no-cache", "application/json", false],
    ["a private style sheet", "private", "text/css", false],
    ["shared data", "max-age=60", "application/json", false],
    ["private data that the origin compresses", "private", "application/json", true],
    ["shared data that the origin compresses", "max-age=60", "application/json", true],
  ])("keeps the origin's ETag (%s)", async (_, directives, type, gzipped) => {
    const headers = { "cache-control": directives, "content-type": type, etag: '"v1"' };
    const page = site.page(
      gzipped
        ? { headers: { ...headers, "content-encoding": "gzip" }, body: gzipSync(SMALL) }
        : { headers, body: SMALL },
    );
    for (const accepted of ["", "gzip", "br", ""])
      expect(await read(page, accepted)).toMatchObject({ text: SMALL, headers: { etag: '"v1"' } });
  });

  test("is not asked for compressed on behalf of a client that takes no coding", async () => {
    const page = site.page({ headers: { "cache-control": "private" } });
    await page.get();
    expect(page.requests[0].headers["accept-encoding"]).toBe("identity");
  });

  test.each([
    [{ accept: "*/*", "sec-fetch-dest": "empty", "sec-fetch-mode": "cors" }, false],
    [{ accept: "*/*", authorization: "Basic YTpi" }, false],
    [{ accept: "application/octet-stream" }, false],
    [{ accept: "text/html", authorization: "Basic YTpi" }, true],
    [{ "sec-fetch-dest": "iframe" }, true],
    [{ "sec-fetch-dest": "empty", "sec-fetch-mode": "navigate" }, true],
  ])("HTML asked for with %j gets the beacon: %s", async (request, isPageView) => {
    for (const directives of ["private", "public, max-age=60"]) {
      const headers = { "cache-control": directives, "content-type": "text/html", etag: '"v1"' };
      const page = site.page({ headers, body: "<body></body>" });
      await page.get({ "sec-fetch-dest": "document" });
      const response = await page.get(request);
      expect([response.text.includes("beacon.js"), response.headers.etag]).toEqual([
        isPageView,
        isPageView ? 'W/"v1"' : '"v1"',
      ]);
    }
  });
});
