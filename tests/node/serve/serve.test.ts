import { connect } from "node:net";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { folderWith, merlon, start } from "../../support/cli.ts";
import { echo, startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const isListening = (url) =>
  fetch(`${url}/_merlon/health`, { signal: AbortSignal.timeout(1000) }).then(
    ({ ok }) => ok,
    () => false,
  );
let origin;
let held;

beforeAll(async () => {
  origin = await startOrigin((request, response, seen) => {
    if (request.url === "/held") held = response;
    else echo(request, response, seen);
  });
});
afterAll(() => origin.close());

describe("requests as they arrive on a socket", () => {
  let server;
  beforeAll(async () => {
    server = await serve({
      origin: origin.url,
      rules: [{ id: "admin", ...rule("block", `${under("/admin")} and not ip.src eq 192.0.2.1`) }],
    });
  });
  afterAll(() => server.stop());

  async function statusOf(head) {
    const socket = connect(server.port, "127.0.0.1");
    socket.write(`${head}\r\nConnection: close\r\n\r\n`);
    for await (const chunk of socket) return Number(chunk.toString().split(" ")[1]);
  }

  test.each([
    "/admin",
    "/x/../admin",
    "/x/%2e%2e/admin",
    "/x\\..\\admin",
    "//admin",
    "/%61dmin",
    "/x/..%2fadmin",
    "/admin#/../x",
    "http://a.example/admin",
  ])("%s does not slip past a rule on /admin", async (target) =>
    expect(await statusOf(`GET ${target} HTTP/1.1\r\nHost: a.example`)).toBe(403),
  );

  test.each(["/admin/%2e%2e/ok", "/admin\\..\\ok", "/admin/..%2fok"])(
    "for %s the origin gets the path that the rules saw",
    async (path) => {
      expect(JSON.parse((await server.raw(path)).body).url).toBe("/ok");
    },
  );

  test.each([
    "a.example/public?",
    "a b",
    "user@a.example",
    "a.example:99999",
    "",
    "a.example\r\nHost: b.example",
  ])("the Host %j gets 400", async (host) =>
    expect(await statusOf(`GET /admin HTTP/1.1\r\nHost: ${host}`)).toBe(400),
  );

  test.each([".evil.example/admin", "@evil.example/", "?a=/b"])(
    "the target %j, which is no path, gets 400",
    async (target) => {
      expect(await statusOf(`GET ${target} HTTP/1.1\r\nHost: a.example`)).toBe(400);
    },
  );

  test("no header can forge the client's address, and `merlon explain` reads the block's id", async () => {
    const headers = Object.fromEntries(
      ["cf-connecting-ip", "x-forwarded-for", "x-real-ip", "true-client-ip"].map((name) => [
        name,
        "192.0.2.1",
      ]),
    );
    const id = (await server.fetch("/admin", { headers })).headers.get("merlon-request-id");
    expect(await until(() => server.logs().find((line) => line.request_id === id))).toMatchObject({
      rule: "admin",
      ip: "127.0.0.1",
    });
    const cwd = folderWith({
      "merlon.toml": '[[rules]]\nid = "admin"\naction = "block"\nexpression = "ssl"',
    });
    expect(JSON.parse((await merlon(["explain", id, "--json"], { cwd })).stdout).rule).toBe("admin");
  });

  test.each(["/admin", "/_merlon/nothing", "/_merlon/api/purge"])(
    "a client that is still uploading to %s gets its refusal",
    async (path) => {
      const body = Buffer.alloc(4 * 2 ** 20, "a");
      for (let round = 0; round < 5; round++)
        expect((await server.fetch(path, { method: "POST", body })).status).toBeOneOf([401, 403, 404]);
      expect(server.running.stderr).not.toMatch(/error/i);
    },
  );

  test("a second server is refused its port and its data", async () => {
    const cwd = folderWith({ "merlon.toml": 'origin = "none"' });
    expect(await merlon(["serve", "--port", String(server.port)], { cwd })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("the port is in use"),
    });
    expect(await merlon(["serve", "--port", "0", "--data", server.folder], { cwd })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("another `merlon serve`"),
    });
  });
});

test("behind a trusted proxy the client is the one that it names", async () => {
  const server = await serve({
    origin: origin.url,
    trusted_proxies: ["127.0.0.0/8"],
    rules: [rule("block", "ip.src eq 192.0.2.1")],
  });
  onTestFinished(() => server.stop());
  const statusFor = async (hops) =>
    (await server.fetch("/", { headers: { "x-forwarded-for": hops } })).status;
  expect([await statusFor("192.0.2.7, 192.0.2.1"), await statusFor("192.0.2.1, 192.0.2.7")]).toEqual([
    403, 200,
  ]);
});

test("SIGTERM lets a request in flight finish, and rate limits outlast the restart", async () => {
  const config = {
    origin: origin.url,
    rules: [{ ...rule("block", "true"), ratelimit: { period: 600, requests_per_period: 1 } }],
  };
  const server = await serve(config);
  const inFlight = server.fetch("/held");
  await until(() => held);
  const stopped = server.stop();
  await until(async () => !(await isListening(server.url)));
  held.end("finished");
  expect(await (await inFlight).text()).toBe("finished");
  expect((await stopped).status).toBe(0);

  const again = await serve(config, { folder: server.folder });
  onTestFinished(() => again.stop());
  expect((await again.fetch("/")).status).toBe(429);
});

// `done` waits for the output pipes to close, which they do only when every process that holds them has gone.
test("after kill -9 nothing is left running, and the data can be used again", async () => {
  const server = await serve({ origin: "none" });
  await server.stop("SIGKILL");
  expect(await isListening(server.url)).toBe(false);
  expect((await (await serve({ origin: "none" }, { folder: server.folder })).stop()).status).toBe(0);
});

test.each(["SIGTERM", "SIGKILL"])(
  "through npm it serves the demo, and %s to npm alone stops it",
  async (signal) => {
    const running = start("npm", [
      "run",
      "-s",
      "merlon",
      "--",
      "serve",
      "--port",
      "0",
      "--data",
      folderWith(),
    ]);
    const [url] = await until(() => /http:\S+/.exec(running.stderr), { timeout: 60_000 });
    expect(await (await fetch(url)).text()).toContain("Kiln &amp; Clay");
    expect((await fetch(url)).headers.get("cache-status")).toContain("hit");
    running.child.kill(signal);
    await running.done;
    expect(await isListening(url)).toBe(false);
  },
);

test.each([
  ["", {}, "names no origin"],
  ['origin = "none"', { MERLON_MODE: "off" }, "MERLON_MODE must be one of"],
  ['origin = "app"\n[origins.app]\nservice = "APP"', {}, "merlon.toml:3: error: origins.app.service"],
  [
    `origin = "none"
    [[rules]]
    phase = "http_request_late_transform"
    expression = "true"
    action = "rewrite"
    action_parameters.headers.x-key = { operation = "set", secret = "UNSET_KEY" }`,
    {},
    "UNSET_KEY is not set",
  ],
  ['origin = "none"\nmode = 1', {}, "merlon.toml:2: error"],
])("%j with %j does not start", async (toml, env, cause) => {
  const { status, stderr } = await merlon(["serve", "--port", "0"], {
    cwd: folderWith({ "merlon.toml": toml }),
    env,
  });
  expect([status, stderr]).toEqual([1, expect.stringContaining(cause)]);
});
