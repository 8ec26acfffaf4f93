import { brotliCompressSync, brotliDecompressSync, gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const PAGE = `<!doctype html><html><body>${"<p>Some text.</p>".repeat(200)}</body></html>`;
const TAG = '<script async src="/_merlon/beacon.js"></script>';
const INJECTED = PAGE.replace("</body>", `${TAG}</body>`);
const CODINGS = {
  identity: [Buffer.from, Buffer.from],
  gzip: [gzipSync, gunzipSync],
  br: [brotliCompressSync, brotliDecompressSync],
};

let origin;
let server;

beforeAll(async () => {
  origin = await startOrigin((request, response) => {
    const query = new URL(request.url, "http://origin").searchParams;
    const coding = query.get("coding") ?? "identity";
    const body = CODINGS[coding][0](PAGE);
    const headers = {
      etag: '"page"',
      "cache-control": query.get("cache") ?? "max-age=60",
      "content-type": query.get("type") ?? "text/html",
    };
    if (request.headers["if-none-match"]?.includes('"page"')) return response.writeHead(304, headers).end();
    response
      .writeHead(200, {
        ...headers,
        "content-length": body.length,
        ...(coding !== "identity" && { "content-encoding": coding }),
      })
      .end(body);
  });
  server = await serve({
    origin: origin.url,
    beacon: { enabled: true, inject: 'not any(http.request.headers.names[*] eq "x-plain")' },
  });
});

afterAll(() => Promise.all([server?.stop(), origin?.close()]));

async function get(path, headers = {}, method = "GET") {
  const answer = await server.raw(path, { method, headers: { "accept-encoding": "gzip, br", ...headers } });
  const length = answer.headers["content-length"];
  if (length !== undefined && answer.body.length > 0) expect(Number(length)).toBe(answer.body.length);
  return {
    ...answer,
    text:
      answer.body.length > 0
        ? CODINGS[answer.headers["content-encoding"] ?? "identity"][1](answer.body).toString()
        : "",
  };
}
const untilHit = (path, headers) =>
  until(async () => {
    const answer = await get(path, headers);
    return /\bhit\b/.test(answer.headers["cache-status"]) && answer;
  });

describe("injection", () => {
  test.each(Object.keys(CODINGS))(
    "a page in %s gets the tag once, fresh and cached, and no strong validator",
    async (coding) => {
      const path = `/page?coding=${coding}`;
      for (const answer of [
        await get(path),
        await untilHit(path),
        await get(path, { "accept-encoding": "identity" }),
      ]) {
        expect(answer.text).toBe(INJECTED);
        expect(answer.headers.etag).toMatch(/^W\//);
      }
      expect((await get(path, { "if-none-match": (await get(path)).headers.etag })).status).toBe(304);
    },
  );

  test("a revalidated page still has it once", async () => {
    for (let visit = 0; visit < 3; visit++)
      expect((await get("/stale?cache=max-age=0,must-revalidate")).text).toBe(INJECTED);
  });

  test("a HEAD or a range never describes the page without it", async () => {
    const plain = { "accept-encoding": "identity" };
    const lengthOf = async (path) => (await get(path, plain, "HEAD")).headers["content-length"];
    expect([undefined, String(INJECTED.length)]).toContain(await lengthOf("/head?cache=private"));
    await untilHit("/head", plain);
    expect([undefined, String(INJECTED.length)]).toContain(await lengthOf("/head"));
    const part = await get("/head", { ...plain, range: "bytes=-40" });
    expect(part.text).toBe(part.status === 206 ? INJECTED.slice(-40) : INJECTED);
  });

  test("requests that the expression leaves out get their own copy", async () => {
    await untilHit("/both");
    expect((await untilHit("/both", { "x-plain": "1" })).text).toBe(PAGE);
    expect((await get("/both")).text).toBe(INJECTED);
  });

  test.each(["cache=no-transform", "type=text/plain", "type=application/xhtml%2Bxml"])(
    "a response with %s is left alone",
    async (query) => {
      expect((await get(`/other?${query}`)).text).toBe(PAGE);
    },
  );
});

test.each([
  [true, 7500],
  [false, 5000],
])("with attribution = %s the beacon is at most %i bytes on the wire", async (attribution, limit) => {
  const collector = await serve({ origin: "none", beacon: { enabled: true, attribution } });
  onTestFinished(() => collector.stop());
  const { headers, body } = await collector.raw("/_merlon/beacon.js", {
    headers: { "accept-encoding": "gzip" },
  });
  expect(headers["content-encoding"]).toBe("gzip");
  expect(gunzipSync(body).toString()).toContain("first-input");
  expect(body.length).toBeLessThanOrEqual(limit);
});

test("a clean shutdown loses nothing, and a crash loses nothing that was flushed", async () => {
  const config = { origin: "none" };
  const countOn = async (running) => (await (await running.api("/analytics/requests")).json()).total;
  const first = await serve(config);
  // More paths than one batch holds.
  await Promise.all(
    Array.from({ length: 10 }, async (_, lane) => {
      for (let index = 0; index < 110; index++) await (await first.fetch(`/${lane}/${index}`)).arrayBuffer();
    }),
  );
  await first.stop();

  const second = await serve(config, { folder: first.folder });
  onTestFinished(() => second.stop());
  await (await second.fetch("/")).arrayBuffer();
  expect(await countOn(second)).toMatchObject({ count: 1101, samples: 1101 });
  await second.stop("SIGKILL");

  const third = await serve(config, { folder: first.folder });
  onTestFinished(() => third.stop());
  expect((await countOn(third)).count).toBe(1101);
});
