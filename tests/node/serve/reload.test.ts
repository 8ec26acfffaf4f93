import { hash } from "node:crypto";
import { once } from "node:events";
import {
  existsSync,
  globSync,
  readFileSync,
  readlinkSync,
  renameSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { Agent, get } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { echo, startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";
import { ADMIN_TOKEN, serve, workerdsOf } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

let origin;
const open = new Map();
let version = 0;

beforeAll(async () => {
  origin = await startOrigin((request, response, seen) => {
    if (request.url.startsWith("/events")) {
      open.set(request.url, response.writeHead(200, { "content-type": "text/event-stream" }));
      response.write("first;");
    } else if (request.url === "/download.bin") {
      open.set(request.url, response.writeHead(200, { "cache-control": "max-age=600" }));
      response.write(Buffer.alloc(3 * 2 ** 20));
    } else if (request.url.endsWith(".css")) {
      response
        .writeHead(200, { "cache-control": "max-age=600", "content-type": "text/css" })
        .end(`v${version}`);
    } else echo(request, response, seen);
  });
  origin.server.on("upgrade", ({ headers }, socket) => {
    socket.on("error", () => {});
    socket.write(`HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n`);
    open.set("upgrade", socket);
    const key = `${headers["sec-websocket-key"]}258EAFA5-E914-47DA-95CA-C5AB0DC85B11`;
    const accept = hash("sha1", key, "base64");
    socket.write(`Sec-WebSocket-Accept: ${accept}\r\n\r\n`);
  });
});
afterAll(() => origin.close());

const statusOf = async (server, path) => (await server.raw(path)).status;
const textOf = async (server, path) => String((await server.raw(path)).body);
const write = (server, name, content) =>
  writeFileSync(join(server.site, name), typeof content === "string" ? content : stringify(content));

/** Clients that send one request after another on kept connections, and never try one again. */
function load(server, paths) {
  const agent = new Agent({ keepAlive: true });
  const outcomes = {};
  let running = true;
  const clients = [...paths, ...paths, ...paths].map(async (path) => {
    while (running) {
      const outcome = await server.raw(path, { agent }).then(
        ({ status }) => status,
        ({ code }) => code,
      );
      outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
    }
  });
  return async () => {
    running = false;
    await Promise.all(clients);
    agent.destroy();
    return outcomes;
  };
}

describe("SIGHUP", () => {
  const SECRET = "a-secret-that-no-file-may-hold";
  const limit = (path, requests_per_period) => ({
    id: path.slice(1),
    ...rule("block", under(path)),
    ratelimit: { period: 600, requests_per_period },
  });
  const config = (...rules) => ({
    origin: origin.url,
    hooks: "hooks.ts",
    lists: { closed: { file: "closed.txt" } },
    rules: [
      limit("/limited", 3),
      limit("/counted", 1e6),
      sendsSecret("ORIGIN_KEY"),
      rule("block", "http.request.uri.path in $closed"),
      ...rules,
    ],
  });
  const hooks = (word) =>
    `export default { onRequest: ({ url }, { env }) => url.endsWith("/hook") ? new Response("${word} " + env.GREETING) : undefined }`;
  const sendsSecret = (secret) =>
    rule(
      "rewrite",
      "true",
      { headers: { "x-key": { operation: "set", secret } } },
      { phase: "http_request_late_transform" },
    );
  let server;
  beforeAll(async () => {
    server = await serve(config(), {
      files: { "hooks.ts": hooks("one"), "closed.txt": "/old" },
      env: { GREETING: "hello", ORIGIN_KEY: SECRET },
    });
  });
  afterAll(() => server.stop());

  test("under load no request fails, open streams go on, and every request is counted once", async () => {
    const events = await server.fetch("/events");
    const download = await server.fetch("/download.bin");
    const socket = new WebSocket(`${server.url.replace("http", "ws")}/socket`);
    await once(socket, "open");
    const stop = load(server, ["/page", "/style.css", "/counted"]);
    for (let round = 0; round < 3; round++) expect(await server.reload()).toContain("reloaded");
    const outcomes = await stop();
    expect(outcomes).toEqual({ 200: expect.any(Number) });

    const edges = workerdsOf(server, "edge");
    expect(edges.length).toBeGreaterThan(1);
    if (existsSync("/proc/self/fd")) {
      const hasObjects = (pid) =>
        globSync(`/proc/${pid}/fd/*`).some(
          (fd) => existsSync(fd) && readlinkSync(fd).includes("RateLimiter"),
        );
      expect([...edges, ...workerdsOf(server, "objects")].filter(hasObjects)).toEqual(
        workerdsOf(server, "objects"),
      );
    }

    open.get("/events").end("last");
    open.get("/download.bin").end("!");
    open.get("upgrade").write(Buffer.from([0x81, 2, ...Buffer.from("hi")]));
    expect((await once(socket, "message"))[0].data).toBe("hi");
    open.get("upgrade").destroy();
    expect(await events.text()).toBe("first;last");
    expect((await download.arrayBuffer()).byteLength).toBe(3 * 2 ** 20 + 1);
    await until(() => workerdsOf(server, "edge").length === 1);
    const { total } = await (await server.api("/analytics/requests")).json();
    expect(total.count).toBe(outcomes[200] + 3);
    expect(server.logs().filter(({ merlon }) => merlon === "degraded")).toEqual([]);
  });

  test("new rules, lists and hooks apply, and limits, copies, purges and secrets outlast it", async () => {
    for (const path of ["/limited", "/limited", "/kept.css", "/purged.css"]) await server.raw(path);
    expect([await statusOf(server, "/old"), await textOf(server, "/hook")]).toEqual([403, "one hello"]);
    await server.api("/purge", {
      method: "POST",
      body: JSON.stringify({ files: [`${server.url}/purged.css`] }),
    });
    version++;
    write(server, "merlon.toml", config(rule("block", under("/ruled"))));
    write(server, "closed.txt", "/new");
    write(server, "hooks.ts", hooks("two"));
    await server.reload();

    const statuses = [];
    for (const path of ["/old", "/new", "/ruled", "/limited", "/limited"])
      statuses.push(await statusOf(server, path));
    expect(statuses).toEqual([200, 403, 403, 200, 429]);
    expect(await textOf(server, "/hook")).toBe("two hello");
    expect([await textOf(server, "/kept.css"), await textOf(server, "/purged.css")]).toEqual(["v0", "v1"]);
    expect(JSON.parse(await textOf(server, "/page")).headers["x-key"]).toBe(SECRET);
    const files = globSync(join(server.folder, "**")).filter((path) => statSync(path).isFile());
    expect(files.length).toBeGreaterThan(5);
    expect(files.filter((path) => readFileSync(path).includes(SECRET))).toEqual([]);
    expect(server.running.stdout + server.running.stderr).not.toContain(SECRET);
  });

  test.each([
    ["merlon.toml", () => "mode = ", /merlon\.toml:1: error/],
    ["merlon.toml", () => config(sendsSecret("UNSET")), /merlon\.toml:\d+: error: .*UNSET is not set/],
    ["hooks.ts", () => "export default {", /hooks\.ts:1: error/],
    ["hooks.ts", () => 'throw new Error("no database"); export default {}', /no database/],
  ])("a bad %s is reported, and the old one goes on (%#)", async (name, content, report) => {
    const good = readFileSync(join(server.site, name), "utf8");
    onTestFinished(() => write(server, name, good));
    const greeting = await textOf(server, "/hook");
    write(server, name, content());
    const stop = load(server, ["/page"]);
    const said = await server.reload();
    expect(await stop()).toEqual({ 200: expect.any(Number) });
    expect(said).toMatch(report);
    expect(said).not.toContain("Durable Object");
    expect(said).toContain("the old config goes on");
    expect(await textOf(server, "/hook")).toBe(greeting);
  });

  test("a change that reaches the old process too late is refused, and not lost in silence", async () => {
    const early = connect(server.port, "127.0.0.1");
    await once(early, "connect");
    early.write("POST /_merlon/api/purge HTTP/1.1\r\n");
    await server.reload();
    const body = '{"purge_everything":true}';
    early.write(
      `Host: a\r\nAuthorization: Bearer ${ADMIN_TOKEN}\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
    );
    expect(Buffer.concat(await early.toArray()).toString()).toMatch(/^HTTP\/1.1 503/);
  });

  test.each(["edge", "objects"])("a dead workerd (%s) is restarted with what last worked", async (kind) => {
    write(server, "hooks.ts", "not code");
    await until(() => workerdsOf(server, kind).length === 1);
    for (let round = 0; round < 4; round++) await server.raw("/limited");
    const greeting = await textOf(server, "/hook");
    process.kill(workerdsOf(server, kind)[0], "SIGKILL");
    await until(() => server.running.stderr.includes(`workerd (${kind}) ended by itself (SIGKILL)`));
    // The connection waits for the new process.
    expect(await textOf(server, "/hook")).toBe(greeting);
    const purge = () => server.api("/purge", { method: "POST", body: '{"purge_everything":true}' });
    await until(async () => (await purge()).ok);
    expect(await statusOf(server, "/limited")).toBe(429);
  });
});

test("--watch follows a saved file, a list that did not exist yet, and what hooks import", async () => {
  const files = {
    "hooks.ts": 'import word from "./word.ts"; export default { onRequest: () => new Response(word) }',
    "word.ts": 'export default "one"',
  };
  const base = { origin: "none", hooks: "hooks.ts" };
  const server = await serve(base, { files, args: ["--watch"] });
  onTestFinished(() => server.stop());

  await server.reload(() => write(server, "word.ts", 'export default "two"'));
  expect(await textOf(server, "/")).toBe("two");
  const said = await server.reload(() => {
    const lists = { closed: { file: "closed.txt" } };
    write(server, "saved", { ...base, lists, rules: [rule("block", "ip.src in $closed")] });
    renameSync(join(server.site, "saved"), join(server.site, "merlon.toml"));
  });
  expect(said).toContain("closed.txt: there is no such file");
  await server.reload(() => write(server, "closed.txt", "127.0.0.1"));
  expect(await statusOf(server, "/")).toBe(403);
  expect(server.running.stderr.match(/reloaded|reload failed/g)).toHaveLength(3);
});

test("after a reload the upper tier works on, from files of its own, and still hears of purges", async () => {
  const server = await serve({ origin: origin.url, cache: { tiered: "regional" } });
  onTestFinished(() => server.stop());
  const tiersIn = (folder) => globSync(join(server.folder, folder, "UpperTier/*.sqlite")).length;
  const stored = await textOf(server, "/tiered.css");
  await server.reload();
  version++;
  expect(await textOf(server, "/tiered.css")).toBe(stored);
  for (let round = 0; round < 2; round++) {
    version++;
    await server.api("/purge", { method: "POST", body: '{"purge_everything":true}' });
    expect(await textOf(server, "/tiered.css")).toBe(`v${version}`);
  }
  expect([tiersIn("objects"), tiersIn("runtime/tier-*")]).not.toContain(0);
  expect(server.logs().filter(({ merlon }) => merlon === "degraded")).toEqual([]);
});

test("while it drains, a new connection is refused and an open stream goes on, until --drain ends it", async () => {
  const server = await serve({ origin: origin.url }, { args: ["--drain", "3"] });
  const [events] = await once(get(`${server.url}/events?drain`), "response");
  let received = "";
  events.on("data", (text) => (received += text)).on("error", () => {});
  const stopped = server.stop();
  const refusal = await until(() =>
    server.raw("/").then(
      () => undefined,
      (error) => error,
    ),
  );
  expect(refusal.code).toBeOneOf(["ECONNRESET", "EPIPE"]);
  open.get("/events?drain").write("more");
  await until(() => received === "first;more");
  expect((await stopped).status).toBe(0);
});
