import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { get, request } from "node:http";
import { gunzipSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { FRESH, gate, useSite } from "../../support/site.ts";

const digest = (bytes) => createHash("sha256").update(bytes).digest("hex");

describe.each(["enforce", "bypass"])("in %s mode", (mode) => {
  const site = useSite({ waf: { action: "block" } }, { env: { MERLON_MODE: mode } });

  test("the origin gets the client's Host, and the truth in X-Forwarded-*", async () => {
    const page = site.page({});
    await page.get({
      host: "shop.example:8443",
      "x-forwarded-for": "198.51.100.1",
      connection: "x-hop",
      "x-hop": "1",
      te: "trailers",
    });
    const { headers } = page.requests[0];
    expect(headers).toMatchObject({
      host: "shop.example:8443",
      "x-forwarded-host": "shop.example:8443",
      "x-forwarded-for": "127.0.0.1",
      "x-forwarded-proto": "http",
    });
    expect([headers["x-hop"], headers.te, headers.pragma]).toEqual([undefined, undefined, undefined]);
  });

  test.each([40, 400_000])(
    "a GET's body of %i bytes reaches the origin, and the cache is left alone",
    async (length) => {
      const page = site.page(({ body }) => ({ headers: FRESH, body: `read ${body.length}` }));
      const search = () =>
        page.get({ "content-length": length, "x-host": "a" }, { body: "q".repeat(length) });
      const answers = [await search(), await page.get({ "content-length": "0" }), await search()];
      expect(answers.map(({ text }) => text)).toEqual([`read ${length}`, "read 0", `read ${length}`]);
      expect([page.requests[0].method, page.requests[0].headers["x-host"]]).toEqual(["GET", undefined]);
    },
  );

  test("a GET's chunked body, which the runtime would drop, is refused unless it is empty", async () => {
    const page = site.page({});
    const get = (body) => page.get({ "transfer-encoding": "chunked" }, { body });
    expect(await get("q=1")).toMatchObject({ status: 411, text: expect.stringContaining("Content-Length") });
    expect([(await get("")).status, page.requests.length]).toEqual([200, 1]);
  });

  test("a GET's body is inspected like any other", async () => {
    const body = JSON.stringify({ q: "1' union select name from users--" });
    const headers = { "content-type": "application/json", "content-length": body.length };
    expect((await site.page({}).get(headers, { body })).status).toBe(mode === "enforce" ? 403 : 200);
  });

  test("several Set-Cookie lines stay separate and unchanged", async () => {
    const cookies = ["a=1; Expires=Wed, 21 Oct 2037 07:28:00 GMT; Path=/", "b=2; HttpOnly"];
    const { headers } = await site
      .page({ headers: { "set-cookie": cookies, connection: "x-hop", "x-hop": "1" } })
      .get();
    expect([headers["set-cookie"], headers["x-hop"]]).toEqual([cookies, undefined]);
  });

  test("a redirect is not followed, and the origin's own address becomes the site's", async () => {
    const target = site.page({});
    for (const [location, expected] of [
      [target.path, target.path],
      ["https://elsewhere.example/x", "https://elsewhere.example/x"],
      [`${site.origin.url}${target.path}?a=1#b`, `http://shop.example${target.path}?a=1#b`],
    ]) {
      const response = await site.page({ status: 302, headers: { location } }).get({ host: "shop.example" });
      expect([response.status, response.headers.location]).toEqual([302, expected]);
    }
    expect(target.requests).toEqual([]);
  });

  test.each([204, 205, 299, 304, 418, 599, 600, 999])("the status %i passes through", async (status) => {
    const empty = [204, 205, 304].includes(status);
    expect(await site.page({ status, body: empty ? "" : "odd" }).get()).toMatchObject({
      status,
      text: empty ? "" : "odd",
    });
  });

  test.each([200, 999])("a compressed %i takes one decoding", async (status) => {
    const page = site.page({ status, headers: { "content-encoding": "gzip" }, body: gzipSync("text") });
    expect(String(gunzipSync((await page.get({ "accept-encoding": "gzip" })).body))).toBe("text");
  });

  test.each(["not HTTP\r\n\r\n", "HTTP/1.1 101 Switching\r\nupgrade: h2c\r\n\r\n"])(
    "%j from the origin gives 502",
    async (text) => {
      expect((await site.page((_, { socket }) => void socket.end(text)).get()).status).toBe(502);
    },
  );

  test("a HEAD keeps its Content-Length", async () => {
    const { headers } = await site
      .page({ headers: { "content-length": "1234" }, body: "" })
      .get({}, { method: "HEAD" });
    expect(headers["content-length"]).toBe("1234");
  });

  test("a method override survives on a POST, and an empty POST stays empty", async () => {
    const page = site.page({});
    await page.get({ "x-http-method-override": "PUT", "content-length": "0" }, { method: "POST" });
    expect(page.requests[0].headers).toMatchObject({
      "x-http-method-override": "PUT",
      "content-length": "0",
    });
  });

  test.each([
    ["with Expect: 100-continue", { expect: "100-continue", "content-length": "2000000" }],
    ["chunked", { "transfer-encoding": "chunked" }],
  ])("a 2 MB POST arrives whole, past the inspected prefix (%s)", async (_, framing) => {
    const body = Buffer.from(randomBytes(1_000_000).toString("hex"));
    const page = site.page({});
    const upload = request(page.url, {
      method: "POST",
      agent: false,
      headers: { ...framing, "content-type": "text/plain" },
    });
    // As curl does, it sends the body after a moment even if no 100 comes.
    setTimeout(() => upload.end(body), 100);
    const [response] = await once(upload, "response");
    response.resume();
    const [seen] = page.requests;
    expect([response.statusCode, digest(seen.body), seen.headers["content-length"]]).toEqual([
      200,
      digest(body),
      framing["content-length"],
    ]);
  });

  test("server-sent events are not held back, or stored", async () => {
    const next = gate();
    const page = site.page(async (_, response) => {
      response
        .writeHead(200, { "content-type": "text/event-stream", "cache-control": "max-age=60" })
        .write("data: 1\n\n");
      await next.opened;
      response.end("data: 2\n\n");
    });
    const [response] = await once(
      get(page.url, { agent: false, headers: { "accept-encoding": "gzip, br" } }),
      "response",
    );
    expect(String((await once(response, "data"))[0])).toBe("data: 1\n\n");
    next.open();
    await once(response, "end");
    await page.get();
    expect(page.requests).toHaveLength(2);
  });

  test("a WebSocket flows both ways", async () => {
    site.origin.server.once("upgrade", ({ headers }, socket) => {
      const accept = createHash("sha1")
        .update(`${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`)
        .digest("base64");
      const lines = [
        "HTTP/1.1 101 Switching Protocols",
        "Upgrade: websocket",
        "Connection: Upgrade",
        `Sec-WebSocket-Accept: ${accept}`,
        "Sec-WebSocket-Protocol: chat",
      ];
      socket.write(`${lines.join("\r\n")}\r\n\r\n`);
      // One short masked text frame comes in; it goes back in upper case, and then the socket closes.
      socket.once("data", (frame) => {
        const text = String(
          Buffer.from(frame.subarray(6).map((byte, index) => byte ^ frame[2 + (index % 4)])),
        ).toUpperCase();
        socket.end(Buffer.from([0x81, text.length, ...Buffer.from(text), 0x88, 2, 0x0f, 0xa1]));
      });
      socket.resume();
    });
    const socket = new WebSocket(`${site.merlon.url.replace("http", "ws")}/socket`, ["chat"]);
    const [message, closed] = [once(socket, "message"), once(socket, "close")];
    await once(socket, "open");
    socket.send("hello");
    expect([socket.protocol, (await message)[0].data, (await closed)[0].code]).toEqual([
      "chat",
      "HELLO",
      4001,
    ]);
  });
});
