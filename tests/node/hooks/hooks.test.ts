// Hooks under `merlon serve` and the offline tools. install.test.ts runs them through wrangler's build.
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ENTRY } from "../../../cli/init/entry.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { examplesIn } from "../../support/docs.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const PAGE = `<p>Hello, guest.</p>${"<p>Mugs and teapots.</p>".repeat(50)}`;
const FILM = { "content-type": "video/mp4", "cache-control": "max-age=600", "content-length": 10 };
const HOOKS = `
  import type { Hooks } from "merlon";
  import { nameOf } from "./lib/names.ts";
  export default {
    onRequest(request, { env, waitUntil }) {
      if (request.url.endsWith("/fetched")) return fetch(String(env.OTHER), request);
      if (request.url.endsWith("/later")) waitUntil(Promise.reject(new Error("no queue")));
      if (request.url.endsWith("/broken")) throw new Error("no database");
      if (request.url.endsWith("/private")) return new Response("Sign in", { status: 401 });
    },
    onOriginRequest(request, { env }) {
      request.headers.set("x-key", String(env.ORIGIN_KEY));
    },
    async onResponse(response, { request, cache }) {
      response.headers.set("x-outcome", cache?.outcome ?? "none");
      const name = nameOf(request);
      if (name) return new Response((await response.text()).replace("guest", name), response);
    },
  } satisfies Hooks;`;
const FILES = {
  "hooks.ts": HOOKS,
  "lib/names.ts": 'export const nameOf = (request: Request) => request.headers.get("x-name");',
};

describe("under merlon serve", () => {
  let origin, server;
  beforeAll(async () => {
    origin = await startOrigin(({ url, headers }, response) => {
      if (url === "/echo") return response.end(JSON.stringify(headers));
      if (url === "/film") return response.writeHead(200, FILM).end("0123456789");
      const type = {
        "content-type": "text/html",
        "content-encoding": "gzip",
        "cache-control": "max-age=600",
      };
      response.writeHead(200, type).end(gzipSync(PAGE));
    });
    server = await serve(
      { origin: origin.url, hooks: "hooks.ts" },
      { files: FILES, env: { ORIGIN_KEY: "k1", OTHER: origin.url } },
    );
  });
  afterAll(() => Promise.all([server.stop(), origin.close()]));

  test("each hook runs, with the environment's variables, and the origin keeps the visitor's Host", async () => {
    expect((await server.fetch("/private")).status).toBe(401);
    const { headers, body } = await server.raw("/echo", { headers: { host: "shop.example" } });
    expect(JSON.parse(body)).toMatchObject({ "x-key": "k1", host: "shop.example" });
    expect(headers["x-outcome"]).toBe("dynamic");
  });

  test("a compressed page is read as text, and sent compressed once, changed or not", async () => {
    const get = (headers) => server.raw("/page", { headers: { "accept-encoding": "gzip", ...headers } });
    for (const name of ["Ada", undefined, "Bo", undefined]) {
      const { headers, body } = await get(name && { "x-name": name });
      expect([headers["content-encoding"], gunzipSync(body).toString()]).toEqual([
        "gzip",
        PAGE.replace("guest", name ?? "guest"),
      ]);
      expect(Number(headers["content-length"] ?? body.length)).toBe(body.length);
    }
    expect((await get()).headers["x-outcome"]).toBe("hit");
    expect((await server.raw("/page", { headers: { "x-name": "Cy" } })).body.toString()).toBe(
      PAGE.replace("guest", "Cy"),
    );
  });

  test("a compressed answer that onRequest fetched arrives intact", async () => {
    for (const headers of [{}, { "x-name": "Ada" }])
      expect(await (await server.fetch("/fetched", { headers })).text()).toBe(
        PAGE.replace("guest", headers["x-name"] ?? "guest"),
      );
  });

  test("a range cannot take a text past onResponse, and a film can still be sought", async () => {
    for (const path of ["/ranged", "/film"]) await server.raw(path);
    const page = await server.raw("/ranged", { headers: { range: "bytes=3-20", "x-name": "Ada" } });
    expect([page.status, page.body.toString()]).toEqual([200, PAGE.replace("guest", "Ada")]);
    const film = await server.raw("/film", { headers: { range: "bytes=3-5" } });
    expect([film.status, film.body.toString()]).toEqual([206, "345"]);
    expect((await server.raw("/film", { headers: { range: "bytes=3-5", "x-name": "Ada" } })).status).toBe(
      500,
    );
  });

  test("background work that fails is logged", async () => {
    expect((await server.fetch("/later")).status).toBe(200);
    expect(await until(() => server.logs().find(({ hook }) => hook === "waitUntil"))).toMatchObject({
      cause: "no queue",
    });
  });

  test("a hook that throws gives 500 and a log line", async () => {
    expect((await server.fetch("/broken")).status).toBe(500);
    const line = await until(() => server.logs().find(({ hook }) => hook === "onRequest"));
    expect(line).toMatchObject({
      merlon: "hook-failed",
      path: "/broken",
      cause: "no database",
      stack: expect.stringContaining("onRequest"),
    });
  });
});

test.each(examplesIn("docs/hooks.md", "ts"))("the hooks at $where start", async ({ code }) => {
  const server = await serve({ origin: "none", hooks: "hooks.ts" }, { files: { "hooks.ts": code } });
  onTestFinished(() => server.stop());
  expect((await server.fetch("/")).status).toBe(404);
});

test.each([
  ["as init writes it", ENTRY, false],
  [
    "from before hooks, reformatted",
    ENTRY.replace(/import hooks.*|, hooks|;/g, "").replaceAll('"', "'"),
    false,
  ],
  ["of another program", "export const app = 1;", false],
  [
    "with a login check",
    ENTRY.replace(/export default (.*);/, "const edge = $1;\nexport default guard(edge);"),
    true,
  ],
  ["with hooks of its own", ENTRY.replace("./.merlon/config.hooks", "./auth.ts"), true],
])("serve, beside an index.ts %s, warns: %#", async (_, code, warns) => {
  // With no origin it stops after its warnings.
  const { stderr } = await merlon(["serve"], { cwd: folderWith({ "merlon.toml": "", "index.ts": code }) });
  expect(stderr).toContain("names no origin");
  expect(stderr.includes("index.ts: warning: this file does more")).toBe(warns);
});

test.each([
  [{}, /merlon\.toml:1: error: hooks: there is no file .*hooks\.ts/],
  [{ "hooks.ts": "export default {\n  onRequest( {" }, /hooks\.ts:2: error: /],
  [{ "hooks.ts": "export function onRequest() {}" }, /hooks\.ts: error: it needs a default export/],
  [
    { "hooks.ts": "export function onRequest() {}\nexport default {};" },
    /default export that holds every hook/,
  ],
  [{ "hooks.ts": "export default { onrequest() {} };" }, /hooks\.ts: error: .*Did you mean "onRequest"/s],
  [{ "hooks.ts": 'import x from "./gone.ts";\nexport default x;' }, /hooks\.ts:1: error: Could not resolve/],
])("check refuses the hooks in %j", async (files, cause) => {
  const cwd = folderWith({ "merlon.toml": 'hooks = "hooks.ts"', ...files });
  expect(await merlon(["check"], { cwd })).toMatchObject({ status: 1, stderr: expect.stringMatching(cause) });
});

describe("the offline tools", () => {
  const tests = '[[tests]]\nurl = "/private"\nexpect = { outcome = "respond", status = 401 }';
  const cwd = folderWith({ "merlon.toml": 'hooks = "hooks.ts"', "merlon.test.toml": tests, ...FILES });
  const trace = async (...args) => JSON.parse((await merlon(["trace", "--json", ...args], { cwd })).stdout);

  test("trace says that there are hooks, and whether it ran them", async () => {
    expect(await trace("/private")).toMatchObject({
      outcome: "allow",
      hooks: { file: "hooks.ts", ran: false },
    });
    expect(await trace("/private", "--hooks")).toMatchObject({
      outcome: "respond",
      status: 401,
      hooks: { ran: true },
    });
    expect(await trace("/broken", "--hooks")).toMatchObject({ status: 500, reason: "A hook failed." });
    expect((await merlon(["trace", "/"], { cwd })).stdout).toMatch(/^Hooks +hooks\.ts: not run$/m);
  });

  test("test runs them only when asked, and says so", async () => {
    expect(await merlon(["test"], { cwd })).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("not run here"),
    });
    expect(await merlon(["test", "--hooks"], { cwd })).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("1 passed"),
    });
  });
});
