// The middleware in real Express, node:http, node:http2 and Hono servers.
import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect, createServer as createHttp2Server } from "node:http2";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { createAdaptorServer } from "@hono/node-server";
import express from "express";
import { Hono } from "hono";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { merlon as honoMerlon } from "../../../node/hono.ts";
import { merlon } from "../../../node/middleware.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";
import { rawRequest } from "../../support/serve.ts";

beforeEach(() => void captureLogs());

async function listening(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.closeAllConnections?.();
    server.close();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

/** Each answers with what its handler saw, and with the status that X-Status asks for. */
const APPS = {
  Express: (options) =>
    createServer(
      express()
        .use(merlon(options), express.text({ type: "*/*", limit: "10mb" }))
        .use(({ body = "", merlon: verdict, headers }, response) => {
          response.status(Number(headers["x-status"] ?? 200)).json({ body, verdict, key: headers["x-key"] });
        }),
    ),
  "node:http": (options) => {
    const firewall = merlon(options);
    return createServer((request, response) =>
      firewall(request, response, () => {
        const { merlon: verdict, headers } = request;
        const pieces = [];
        request.on("data", (piece) => pieces.push(piece));
        request.on("end", () => {
          response.writeHead(Number(headers["x-status"] ?? 200), { "x-powered-by": "node" });
          response.end(
            JSON.stringify({ body: Buffer.concat(pieces).toString(), verdict, key: headers["x-key"] }),
          );
        });
      }),
    );
  },
  Hono: (options) => {
    const app = new Hono().use(honoMerlon(options)).all("*", async (c) => {
      const seen = { body: await c.req.text(), verdict: c.get("merlon"), key: c.req.header("x-key") };
      return c.json(seen, Number(c.req.header("x-status") ?? 200), { "x-powered-by": "hono" });
    });
    return createAdaptorServer({ fetch: app.fetch, overrideGlobalObjects: false });
  },
};

const json = (body) => ({ method: "POST", headers: { "content-type": "application/json" }, body });
const ATTACK = JSON.stringify({ name: "<script>alert(document.cookie)</script>" });

describe.each(Object.keys(APPS))("in %s", (name) => {
  async function appWith(options) {
    const url = await listening(APPS[name](options));
    const send = (path, init) => rawRequest(url, path, init);
    return {
      url,
      send,
      status: async (path, init) => (await send(path, init)).status,
      seen: async (path, init) => JSON.parse((await send(path, init)).body),
    };
  }

  test("blocks by rule, by managed rule and by score, in a query and in a body", async () => {
    const app = await appWith({ rules: [rule("block", under("/admin"))] });
    const gzipped = { ...json(gzipSync(ATTACK)), headers: { "content-encoding": "gzip" } };
    const large = json(`${ATTACK}${" ".repeat(3_000_000)}`);
    const paths = [["/admin"], ["//admin"], ["http://other.example/admin"], ["/.env"], [SQL_INJECTION]];
    for (const [path, init] of [...paths, ["/", json(ATTACK)], ["/", gzipped], ["/", large]])
      expect(await app.status(path, init), path).toBe(403);
    expect(await app.status("/admin/..%2fpublic")).toBe(400);
  });

  test.each([0, 1, 5461, 20_000, 200_000])("leaves a body of %i sentences readable", async (sentences) => {
    const app = await appWith();
    const body = "The mug is a fine one.  ".repeat(sentences);
    for (const framing of [{}, { "transfer-encoding": "chunked" }]) {
      const seen = await app.seen("/", {
        method: "POST",
        headers: { "content-type": "text/plain", ...framing },
        body,
      });
      expect([seen.body === body, seen.verdict.blocked]).toEqual([true, false]);
    }
  });

  test.each([
    ["enforce", 408, undefined],
    ["observe", 200, "first, second"],
  ])("in %s mode a body that stalls gets %i, and loses no byte", async (mode, status, body) => {
    const { url } = await appWith({ mode, waf: { body_timeout_ms: 100 } });
    const sending = request(url, { method: "POST", headers: { "content-type": "text/plain" } });
    const answered = once(sending, "response");
    sending.on("error", () => {}).write("first, ");
    await sleep(400);
    sending.end("second");
    const [response] = await answered;
    const text = Buffer.concat(await response.toArray()).toString();
    expect([response.statusCode, body && JSON.parse(text).body]).toEqual([status, body]);
  });

  test("limits the socket's peer, whatever its headers claim, and counts the app's responses", async () => {
    const ratelimit = {
      period: 600,
      requests_per_period: 1,
      counting_expression: "http.response.code eq 401",
    };
    const app = await appWith({ rules: [{ ...rule("block", "true"), ratelimit }] });
    const statuses = [];
    for (const [at, status] of [200, 200, 401, 401, 200].entries()) {
      const claim = `192.0.2.${at}`;
      statuses.push(
        await app.status("/", {
          headers: { "x-status": status, "cf-connecting-ip": claim, "x-forwarded-for": claim },
        }),
      );
      // A response is counted just after it is sent.
      await sleep(50);
    }
    expect(statuses).toEqual([200, 200, 401, 401, 429]);
    expect(await app.status("/", { localAddress: "127.0.0.2" })).toBe(200);
  });

  test("believes a trusted proxy", async () => {
    const app = await appWith({
      trusted_proxies: ["127.0.0.1"],
      rules: [rule("block", "ip.src eq 192.0.2.7")],
    });
    const from = (client) => app.status("/", { headers: { "x-forwarded-for": client } });
    expect([await from("192.0.2.7"), await from("192.0.2.8")]).toEqual([403, 200]);
  });

  test("edits headers both ways with a secret from the environment, and answers by rule", async () => {
    const edits = (phase, headers) => rule("rewrite", "true", { headers }, { phase });
    const rules = [
      edits("http_request_late_transform", { "x-key": { operation: "set", secret: "APP_KEY" } }),
      edits("http_response_headers_transform", {
        "x-powered-by": { operation: "remove" },
        "x-a": { operation: "set", value: "b" },
      }),
      rule("respond", under("/robots.txt"), { content: "User-agent: *" }),
    ];
    expect(() => APPS[name]({ rules })).toThrow("the variable APP_KEY is not set");
    vi.stubEnv("APP_KEY", "k1");
    onTestFinished(() => vi.unstubAllEnvs());
    const app = await appWith({ rules });
    const { headers, body } = await app.send("/", { headers: { "X-Key": "forged" } });
    expect([JSON.parse(body).key, headers["x-powered-by"], headers["x-a"]]).toEqual(["k1", undefined, "b"]);
    expect((await app.send("/robots.txt")).body.toString()).toBe("User-agent: *");
  });
});

test("onBlock may answer, or only watch", async () => {
  const onBlock = (request, response, { events }) =>
    request.url.includes("own") && response.status(418).send(events[0].rule);
  const url = await listening(APPS.Express({ onBlock }));
  expect(await (await fetch(`${url}${SQL_INJECTION}&own`)).text()).toBe("attack-score");
  expect((await fetch(url + SQL_INJECTION)).status).toBe(403);
});

test("under a mount point, rules see the whole path, and Express parses forms and JSON after it", async () => {
  const app = express()
    .use("/api", merlon({ rules: [rule("block", under("/api/admin"))] }))
    .use(express.json(), express.urlencoded(), ({ body }, response) => response.json(body));
  const url = await listening(createServer(app));
  expect((await fetch(`${url}/api/admin`)).status).toBe(403);
  for (const init of [json('{"a":"1"}'), { method: "POST", body: new URLSearchParams({ a: "1" }) }])
    expect(await (await fetch(`${url}/api/posts`, init)).json()).toEqual({ a: "1" });
});

test("after a body parser it fails with the cause, and lets nothing through unread", async () => {
  const app = express()
    .use(express.json(), merlon(), (_, response) => response.send("unchecked"))
    .use((error, _, response, _next) => response.status(500).send(error.message));
  const response = await fetch(await listening(createServer(app)), json(ATTACK));
  expect([response.status, await response.text()]).toEqual([
    500,
    expect.stringContaining("must come before"),
  ]);
});

test("it inspects HTTP/2 bodies, which announce no length", async () => {
  const firewall = merlon();
  const echo = (request, response) => firewall(request, response, () => request.pipe(response));
  const session = connect(await listening(createHttp2Server(echo)));
  onTestFinished(() => session.destroy());
  async function post(body) {
    const stream = session
      .request({ ":method": "POST", ":path": "/", "content-type": "application/json" })
      .end(body);
    const [headers] = await once(stream, "response");
    return [headers[":status"], Buffer.concat(await stream.toArray()).toString()];
  }
  expect(await post('{"a":1}')).toEqual([200, '{"a":1}']);
  expect((await post(ATTACK))[0]).toBe(403);
});
