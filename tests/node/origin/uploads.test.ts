import { once } from "node:events";
import { connect } from "node:net";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

/** Longer than the firewall reads, so that the rest streams. */
const PART = "a".repeat(400_000);
const FRAMINGS = {
  sized: `content-length: ${PART.length * 2}\r\n\r\n${PART}`,
  chunked: `transfer-encoding: chunked\r\n\r\n${PART.length.toString(16)}\r\n${PART}\r\n`,
};

describe.each([
  ["on", {}],
  ["off", { action: "off", managed: false }],
])("with the WAF %s", (_, waf) => {
  let main;
  let standby;
  let merlon;

  beforeAll(async () => {
    const respond = (request, response, seen) => {
      if (request.url === "/refused") {
        const headers = { connection: "close", "content-encoding": "gzip" };
        return response.writeHead(413, headers).end(gzipSync("too large"));
      }
      if (request.url === "/cut")
        return request.socket.end(
          "HTTP/1.1 413 Too Large\r\nconnection: close\r\ncontent-length: 9\r\n\r\ntoo",
        );
      if (request.url === "/patient") response.writeHead(400).flushHeaders();
      Object.assign(seen, { response, bytes: 0 });
      request.on("data", ({ length }) => {
        seen.bytes += length;
      });
      request.on("end", () => response.end("main"));
      request.on("close", () => {
        seen.whole = request.complete;
      });
    };
    main = await startOrigin(respond, { streaming: true });
    standby = await startOrigin((_, response) => response.end("standby"));
    const dead = await startOrigin();
    await dead.close();
    const pool = ({ url }) => ({ urls: [url], fallback_urls: [standby.url], max_failures: 1, cooldown: 600 });
    merlon = await serve({
      origin: "main",
      origins: { main: pool(main), sized: pool(dead), chunked: pool(dead) },
      routes: Object.keys(FRAMINGS).map((origin) => ({
        expression: `http.request.uri.path eq "/dead/${origin}"`,
        origin,
      })),
      waf,
    });
  });
  afterAll(async () => {
    await Promise.all([main.close(), standby.close()]);
    await merlon.stop();
  });

  function send(path, framing) {
    const socket = connect(merlon.port, "127.0.0.1").resume();
    // A refused upload may end in a reset.
    socket.on("error", () => socket.destroy());
    socket.write(`POST ${path} HTTP/1.1\r\nhost: shop.example\r\n${FRAMINGS[framing]}`);
    return socket;
  }

  /** Sends the first part of an upload, and waits until the origin has it. */
  async function start(path, framing) {
    const socket = send(path, framing);
    const seen = await until(() =>
      main.requests.find(({ url, bytes }) => url === path && bytes === PART.length),
    );
    return Object.assign(seen, { socket });
  }

  test.each(Object.keys(FRAMINGS))(
    "a %s upload that the client abandons is not passed as whole, and takes no server out",
    async (framing) => {
      const seen = await start(`/${framing}`, framing);
      await once(seen.socket.end(), "close");
      await until(() => seen.whole !== undefined);
      expect([seen.whole, String((await merlon.raw("/")).body)]).toEqual([false, "main"]);
    },
  );

  test.each(Object.keys(FRAMINGS))(
    "an answer that comes before a %s upload ends is whole",
    async (framing) => {
      const client = await start(`/early/${framing}`, framing);
      let answer = "";
      client.socket.on("data", (text) => {
        answer += text;
      });
      client.response.writeHead(413, { "content-length": "9" }).write("too ");
      await until(() => answer.endsWith("too "));
      client.response.end("large");
      await until(() => answer.endsWith("too large"));
      client.socket.destroy();
    },
  );

  test("a server that refuses an upload unread and hangs up is heard every time, and stays in", async () => {
    const body = Buffer.alloc(8_000_000, "x");
    for (let tries = 0; tries < 6; tries++) {
      const { status, body: text } = await merlon.raw("/refused", {
        method: "POST",
        headers: { "accept-encoding": "gzip" },
        body,
      });
      expect([status, String(gunzipSync(text))]).toEqual([413, "too large"]);
    }
    expect(String((await merlon.raw("/")).body)).toBe("main");
  });

  test("a refusal whose text is lost with its connection keeps its status", async () => {
    for (const body of ["a=1", PART]) {
      const answer = await merlon.raw("/cut", { method: "POST", body });
      expect([answer.status, answer.body.length]).toEqual([413, 0]);
    }
  });

  test("a server that starts a refusal and then waits for the body gets it", async () => {
    const { status, body } = await merlon.raw("/patient", { method: "POST", body: PART });
    expect([status, String(body)]).toEqual([400, "main"]);
  });

  test.each(Object.keys(FRAMINGS))("a %s upload to a dead server takes it out", async (framing) => {
    const socket = send(`/dead/${framing}`, framing);
    await until(() => merlon.logs().some((line) => line.merlon === "origin-down" && line.pool === framing));
    socket.destroy();
  });
});

describe("with more uploads than the firewall has room for", () => {
  let origin;
  let merlon;

  beforeAll(async () => {
    origin = await startOrigin((_, response) => response.end("ok"));
    merlon = await serve({ origin: origin.url });
  });
  afterAll(async () => {
    await origin.close();
    await merlon.stop();
  });

  /** 250 uploads of which `bytes` arrive: more than 24 MB in all. */
  async function startUploads(bytes, then) {
    const sockets = [];
    while (sockets.length < 250) {
      const socket = connect(merlon.port, "127.0.0.1").resume();
      socket.on("error", () => socket.destroy());
      socket.write(
        "POST /photo HTTP/1.1\r\nhost: a.example\r\ncontent-type: image/jpeg\r\ncontent-length: 200000\r\n\r\n",
      );
      await new Promise((resolve) => socket.write(Buffer.alloc(bytes, 255), resolve));
      sockets.push(socket);
      if (sockets.length % 25 === 0) expect(await logIn()).toBe(200);
      then?.(socket);
    }
    return sockets;
  }
  const logIn = async () =>
    (await merlon.raw("/login", { method: "POST", body: `a=${"b".repeat(100_000)}` })).status;

  test("that stall after the part which it reads, all are taken and so is a login", async () => {
    const sockets = await startUploads(150_000);
    await until(() => origin.requests.filter(({ url }) => url === "/photo").length === sockets.length);
    expect(await logIn()).toBe(200);
    for (const socket of sockets) socket.destroy();
  });

  test("that stall within that part, a login is taken", async () => {
    const sockets = await startUploads(120_000);
    expect(await logIn()).toBe(200);
    for (const socket of sockets) socket.destroy();
  });

  test("that lose their connections, a login is taken, and soon an upload too", async () => {
    await startUploads(120_000, (socket) => setTimeout(() => socket.resetAndDestroy(), 20));
    expect(await logIn()).toBe(200);
    const upload = () => merlon.raw("/photo", { method: "POST", body: PART }).catch(() => ({}));
    await until(async () => (await upload()).status === 200, { timeout: 10_000 });
  });
});
