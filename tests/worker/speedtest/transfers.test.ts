import { brotliCompressSync, constants, gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { edgeWith } from "../../support/edge.ts";

const DOWN = "/_merlon/speed/__down";
const UP = "/_merlon/speed/__up";
const PING = "/_merlon/speed/__ping";

const siteWith = (speedtest = {}, config = {}, options = {}) =>
  edgeWith({ speedtest: { enabled: true, ...speedtest }, ...config }, options);
const sized = (size) => ({
  method: "POST",
  body: new Uint8Array(size),
  headers: { "content-length": `${size}` },
});

test.each(["/_merlon/speed/", `${DOWN}?bytes=1`, "/_merlon/networks.js"])(
  "%s is off by default",
  async (path) => {
    expect(await edgeWith().status(path)).toBe(404);
  },
);

describe("__down", () => {
  test.each([0, 1, 65_536, 65_537, 1_000_000])("sends exactly %d bytes", async (size) => {
    const response = await siteWith().fetch(`${DOWN}?measId=1&bytes=${size}`);
    expect((await response.arrayBuffer()).byteLength).toBe(size);
  });

  test("may be timed from any site, and is never stored or transformed", async () => {
    const { headers } = await siteWith().fetch(`${DOWN}?bytes=0`, {
      headers: { "accept-encoding": "gzip, br" },
    });
    expect(Object.fromEntries(headers)).toMatchObject({
      "access-control-allow-origin": "*",
      "access-control-expose-headers": expect.stringContaining("server-timing"),
      "timing-allow-origin": "*",
      "cache-control": "no-store, no-transform",
      "server-timing": expect.stringMatching(/^cfRequestDuration;dur=\d+$/),
    });
    expect(headers.has("content-encoding")).toBe(false);
  });

  test("cannot be compressed", async () => {
    const body = new Uint8Array(await (await siteWith().fetch(`${DOWN}?bytes=10000000`)).arrayBuffer());
    const brotli = brotliCompressSync(body, { params: { [constants.BROTLI_PARAM_QUALITY]: 4 } });
    expect(Math.min(gzipSync(body, { level: 1 }).length, brotli.length)).toBeGreaterThanOrEqual(body.length);
  });

  test.each([
    "",
    "bytes=",
    "bytes=-1",
    "bytes=1.5",
    "bytes=1e3",
    "bytes=0x10",
    "bytes=%201",
    "bytes=250000001",
    "bytes=1&bytes=2",
  ])("refuses ?%s", async (query) => {
    const response = await siteWith().fetch(`${DOWN}?${query}`);
    expect(response.status).toBe(400);
    expect((await response.json()).error).toContain("from 0 to 250000000");
  });

  test("refuses any size that is not digits", async () => {
    const site = siteWith({}, { waf: { action: "off", managed: false } });
    const garbage = fc.string().filter((text) => !/^\d+$/.test(text));
    const refused = async (text) => (await site.status(`${DOWN}?bytes=${encodeURIComponent(text)}`)) === 400;
    await fc.assert(fc.asyncProperty(garbage, refused), { seed: 8 });
  });
});

describe("__up", () => {
  test("answers only after the last byte, and says when the bytes came", async () => {
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    let answered = false;
    const answer = siteWith()
      .fetch(`${UP}?bytes=3000&arrivals`, { method: "POST", body: readable })
      .finally(() => {
        answered = true;
      });
    for (const size of [1000, 2000]) {
      await writer.write(new Uint8Array(size));
      await scheduler.wait(50);
    }
    expect(answered).toBe(false);
    await writer.close();
    const { bytes, arrivals } = await (await answer).json();
    expect([bytes, arrivals.map(([, size]) => size)]).toEqual([3000, [1000, 2000]]);
    expect(arrivals[1][0]).toBeGreaterThan(arrivals[0][0]);
  });

  test.each([0, 10, 3_000_000])("counts %d bytes, whatever the query claims", async (size) => {
    expect(await (await siteWith().fetch(`${UP}?bytes=5`, sized(size))).json()).toEqual({ bytes: size });
  });

  test("counts the whole body when a rule reads its start, and never scores it", async () => {
    const rules = [{ expression: 'http.request.body.raw contains "forbidden"', action: "block" }];
    const body = "' or 1=1 union select password from users --".repeat(20_000);
    expect(await (await siteWith({}, { rules }).fetch(UP, { method: "POST", body })).json()).toEqual({
      bytes: body.length,
    });
  });

  test.each([
    ["a bad size", "?bytes=many", sized(1), 400],
    ["a size past the cap", "?bytes=100000001", sized(1), 400],
    ["a length past the cap", "", { ...sized(1), headers: { "content-length": "100000001" } }, 413],
    ["a stream longer than it said", "?bytes=10", { ...sized(11), headers: {} }, 413],
  ])("refuses %s", async (_, query, init, status) =>
    expect(await siteWith().status(UP + query, init)).toBe(status),
  );

  test("allows a preflight", async () => {
    const { status, headers } = await siteWith().fetch(UP, { method: "OPTIONS" });
    expect([status, headers.get("access-control-allow-methods")]).toEqual([204, "GET, POST"]);
  });
});

describe("the allowance", () => {
  test("covers both directions of one client, and leaves pings and other clients alone", async () => {
    const site = siteWith({ megabytes_per_minute: 1 });
    expect(await site.status(`${DOWN}?bytes=600000`)).toBe(200);
    expect(await site.status(UP, sized(400_000))).toBe(200);
    const refused = await site.fetch(`${DOWN}?bytes=1`);
    expect([refused.status, refused.headers.get("access-control-allow-origin")]).toEqual([429, "*"]);
    expect(Number(refused.headers.get("retry-after"))).toBeGreaterThan(0);
    expect(await site.status(UP, sized(1))).toBe(429);
    expect(await site.status(`${DOWN}?bytes=0`)).toBe(200);
    expect(await site.status(`${DOWN}?bytes=1`, { ip: "203.0.113.10" })).toBe(200);
  });

  test("names a wait after which a whole test fits, and not only the request that was refused", async () => {
    const site = siteWith({ megabytes_per_minute: 1 });
    const start = Date.now();
    onTestFinished(() => vi.useRealTimers());
    const statusAt = (seconds, bytes) => {
      vi.setSystemTime(start + seconds * 1000);
      return site.fetch(`${DOWN}?bytes=${bytes}`);
    };
    expect((await statusAt(0, 100_000)).headers.get("merlon-allowance")).toBe("1000000");
    expect((await statusAt(50, 900_000)).status).toBe(200);
    const wait = Number((await statusAt(50, 100_000)).headers.get("retry-after"));
    expect((await statusAt(50 + wait, 1_000_000)).status).toBe(200);
  });

  test("holds across isolates, and across one IPv6 network", async () => {
    const first = siteWith({ megabytes_per_minute: 1 });
    const second = siteWith({ megabytes_per_minute: 1 }, {}, { site: first.site });
    expect(await first.status(`${DOWN}?bytes=900000`, { ip: "2001:db8::1" })).toBe(200);
    expect(await second.status(`${DOWN}?bytes=900000`, { ip: "2001:db8::2" })).toBe(429);
  });

  test("refuses one request that is larger than all of it", async () => {
    expect(await siteWith({ megabytes_per_minute: 1 }).status(`${DOWN}?bytes=1000001`)).toBe(429);
  });

  test("is 3,000 MB by default", async () => {
    const site = siteWith();
    const statuses = [];
    while (statuses.length < 13) {
      const { status, body } = await site.fetch(`${DOWN}?bytes=250000000`);
      statuses.push(status);
      await body.cancel();
    }
    expect(statuses).toEqual([...Array(12).fill(200), 429]);
  });
});

describe("__ping", () => {
  const next = (socket, type) =>
    new Promise((resolve) => socket.addEventListener(type, resolve, { once: true }));

  test("echoes a short message, and closes on a long one", async () => {
    const { webSocket } = await siteWith().fetch(PING, { headers: { upgrade: "websocket" } });
    webSocket.accept();
    webSocket.send("7");
    expect((await next(webSocket, "message")).data).toBe("7");
    webSocket.send("7".repeat(33));
    expect((await next(webSocket, "close")).code).toBe(1008);
  });

  test("needs a WebSocket", async () => expect(await siteWith().status(PING)).toBe(426));
});
