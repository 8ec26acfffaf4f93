// The proxy's production branches, behind the stand-in for Cloudflare's network.
import express from "express";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { cloudflare, SITE } from "../../support/cloudflare.ts";
import { echo, startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";
import { FRESH } from "../../support/site.ts";
import { until } from "../../support/wait.ts";

const HOOKS = `export default {
  onOriginRequest(request) {
    const headers = new Headers(request.headers);
    headers.set("x-hook", String(headers.get("cache-control")));
    return new Request(request, { headers });
  },
};`;

const route = (path, action_parameters) => ({ ...rule("route", under(path)), action_parameters });
const pooled = (name) => ({ expression: under(`/${name}`), origin: name });

describe.each([
  ["without hooks", undefined],
  ["with onOriginRequest", HOOKS],
])("%s", (_, hooks) => {
  const statuses = [];
  let [zone, standby, network] = [];

  beforeAll(async () => {
    const app = express()
      .use((_request, response, next) => {
        response.on("finish", () => statuses.push(response.statusCode));
        next();
      })
      .get("/express/shared", (_request, response) => response.set("cache-control", "no-cache").send("page"))
      .get("/express/own", (_request, response) => response.set("cache-control", "private").send("page"));
    zone = await startOrigin((request, response, seen) => {
      if (seen.url.startsWith("/express/")) app(request, response);
      else if (seen.url.startsWith("/stale")) response.writeHead(200, FRESH).end("old");
      else if (seen.url === "/app.css") response.end(String(zone.requests.length));
      else echo(request, response, seen);
    });
    standby = await startOrigin((_request, response, { headers }) =>
      response.end(`standby for ${headers.host}`),
    );
    const dead = await startOrigin();
    await dead.close();
    const pool = (host, more) => ({
      urls: [`https://${host}`],
      fallback_urls: ["https://standby.example"],
      ...more,
    });
    const config = {
      ...(hooks && { hooks: "hooks.js" }),
      analytics: { enabled: false },
      origins: {
        refused: pool("dead.example", { max_failures: 2, cooldown: 600 }),
        upload: pool("dead.example", { max_failures: 1, cooldown: 600 }),
        unknown: pool("unknown.example"),
        other: { urls: ["https://other.example"] },
      },
      routes: ["refused", "upload", "unknown", "other"].map(pooled),
      rules: [
        rule("set_cache_settings", under("/uncached"), { cache: false }),
        route("/renamed", { host_header: `app.${SITE}` }),
        route("/moved", { origin: { host: `eu.${SITE}` } }),
        route("/resolved", { origin: { host: `eu.${SITE}` }, resolve_override: true }),
        route("/both", {
          origin: { host: `eu.${SITE}` },
          host_header: `app.${SITE}`,
          resolve_override: true,
        }),
        {
          ...rule("rewrite", under("/country")),
          phase: "http_request_late_transform",
          action_parameters: { headers: { "x-country": { operation: "set", expression: "ip.src.country" } } },
        },
      ],
    };
    const dns = {
      "dead.example": dead.url,
      "standby.example": standby.url,
      "other.example": zone.url,
      [`eu.${SITE}`]: standby.url,
    };
    network = await cloudflare(config, {
      origin: zone.url,
      dns,
      hooks,
      otherZones: ["other.example"],
      isolates: ["FRA"],
    });
  });
  afterAll(() => Promise.all([network?.stop(), zone.close(), standby.close()]));

  const sent = async (path, init) => JSON.parse((await network.request(path, init)).text);
  async function failWith(status) {
    await network.set({ errors: { [SITE]: status } });
    onTestFinished(() => network.set({ errors: {} }));
  }

  test("a dead server fails over, and is then left out", async () => {
    for (const path of ["/refused", "/refused", "/refused", "/unknown"])
      expect((await network.request(path)).text).toBe("standby for standby.example");
    const { origins } = (await network.api("/status")).json;
    expect(origins.find(({ pool }) => pool === "refused")).toMatchObject({
      state: "down",
      requests: 2,
      failures: 2,
    });
    await until(() =>
      network.logs().some(({ merlon, cause }) => merlon === "origin-down" && /^status 521/.test(cause)),
    );
  });

  test("an upload to a dead server takes it out", async () => {
    const upload = () => network.request("/upload", { method: "POST", body: "a".repeat(140_000) });
    expect([(await upload()).status, (await upload()).status]).toEqual([502, 200]);
  });

  test.each([520, 522, 526, 530])(
    "a stale copy stands in for a %i, and with none the visitor gets a gateway error",
    async (status) => {
      await network.request(`/stale/${status}`);
      await network.settle();
      await network.idle(3_601_000);
      await failWith(status);
      const { text, headers } = await network.request(`/stale/${status}`);
      expect([text, headers["cache-status"]]).toEqual(["old", expect.stringContaining("origin-unreachable")]);
      expect(await network.request(`/new/${status}`)).toMatchObject({
        status: status === 522 ? 504 : 502,
        text: expect.stringContaining(`error ${status}`),
      });
    },
  );

  test.each(["shared", "own"])("Express answers 304 for a %s page", async (page) => {
    const { etag } = (await network.request(`/express/${page}`)).headers;
    await network.settle();
    const { status } = await network.request(`/express/${page}`, { headers: { "if-none-match": etag } });
    expect([status, statuses.at(-1)]).toEqual([304, 304]);
  });

  test("the origin is told no-cache only by the client", async () => {
    const { headers } = await sent("/echo");
    expect([headers["cache-control"], headers.pragma, headers["x-hook"]]).toEqual([
      "min-fresh=0",
      "merlon",
      hooks && "null",
    ]);
    const written = await sent("/echo", { method: "PUT", body: "a" });
    expect([written.headers["cache-control"], written.headers.pragma]).toEqual([undefined, undefined]);
    const reload = { "cache-control": "no-cache" };
    expect((await sent("/uncached", { headers: reload })).headers["cache-control"]).toBe("no-cache");
  });

  test("the zone's own cache keeps nothing, so a purge reaches the origin", async () => {
    const before = await network.request("/app.css");
    await network.settle();
    await network.request("/app.css", { method: "POST" });
    await network.settle();
    expect(Number((await network.request("/app.css")).text)).toBeGreaterThan(Number(before.text));
  });

  test("a GET's body is sent on", async () => {
    const init = { headers: { "content-length": "3" }, body: "q=1" };
    expect(await sent("/echo", init)).toMatchObject({ method: "GET", body: "q=1" });
  });

  test("a route rule chooses the Host and the server apart", async () => {
    expect((await sent("/renamed")).headers.host).toBe(`app.${SITE}`);
    const answers = await Promise.all(["/moved", "/resolved", "/both"].map((path) => network.request(path)));
    expect(answers.map(({ text }) => text)).toEqual(
      [`eu.${SITE}`, SITE, `app.${SITE}`].map((host) => `standby for ${host}`),
    );
  });

  test("what the network removes still reaches the origin in other headers", async () => {
    expect((await sent("/country")).headers["x-country"]).toBe("DE");
    expect((await sent("/other", { ip: "198.51.100.4" })).headers["x-forwarded-for"]).toBe("198.51.100.4");
  });
});
