// Components under `merlon serve`, from a page in Chromium to a collector on loopback, and on to the dashboard.
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { openDashboard, panel } from "../../support/dashboard.ts";
import { examplesIn } from "../../support/docs.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const HOOKS = `
import { hostComponents } from "merlon/components";
import broken from "./broken.cjs";

function tally(manager, { tool }) {
  const pixel = manager.route("/pixel", () => (manager.fetch("https://vendor.invalid/pixel"), new Response("")));
  function send({ type, name, payload, client }) {
    const id = client.get("id") ?? crypto.randomUUID();
    client.set("id", id);
    const body = JSON.stringify({ tool, id, type, name, payload, path: client.url.pathname, referer: client.referer });
    fetch("https://vendor.invalid/collect", { method: "POST", body });
  }
  for (const type of ["pageview", "event", "ecommerce"]) manager.addEventListener(type, send);
  manager.createEventListener("pageHide", send);
  manager.addEventListener("pageview", ({ client }) => client.attachEvent("pageHide"));
  manager.addEventListener("greet", async ({ client }) => {
    client.fetch(pixel);
    client.execute("document.title = 'Greeted'");
    await manager.set("greetings", ((await manager.get("greetings")) ?? 0) + 1);
    client.return(await manager.get("greetings"));
  });
}

const permissions = ["access_client_kv", "server_network_requests", "client_network_requests", "execute_unsafe_scripts", "provide_server_functionality"];

export default {
  components: hostComponents(
    {
      tally: { component: tally, settings: { tool: "tally" }, permissions },
      ads: { component: tally, settings: { tool: "ads" }, permissions, consent: "ads" },
      broken: { component: broken },
    },
    {
      waitMs: 10000,
      onOutgoing: (request, { from, env }) =>
        from === "edge" ? new Request(env.COLLECTOR + new URL(request.url).pathname, request) : undefined,
    },
  ),
};`;

/** Components are built as CommonJS, and some use Node's modules. */
const BROKEN = `const { format } = require("util");
exports.default = (manager) =>
  manager.addEventListener("pageview", () => void Promise.reject(new Error(format("<b>%s</b>", "no such account"))));`;

const PAGE = `<!doctype html><title>Shop</title><link rel="icon" href="data:,"><body>
<script nonce="abc">(window.merlon ||= []).push(["set", "plan", "pro"], ["track", "early"])</script></body>`;

let origin;
let collector;
let server;
let browser;

beforeAll(async () => {
  origin = await startOrigin((_, response) => {
    const policy = "default-src 'self' data:; script-src 'nonce-abc'";
    response.writeHead(200, { "content-type": "text/html", "content-security-policy": policy }).end(PAGE);
  });
  collector = await startOrigin();
  [server, browser] = await Promise.all([
    serve(
      { origin: origin.url, hooks: "hooks.js" },
      { files: { "hooks.js": HOOKS, "broken.cjs": BROKEN }, env: { COLLECTOR: collector.url } },
    ),
    launchBrowser(),
  ]);
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin.close(), collector.close()]));

async function visit(path) {
  const context = await browser.createBrowserContext();
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const requests = [];
  page.on("request", (request) => requests.push(request.url()));
  const from = collector.requests.length;
  const hits = (tool) =>
    collector.requests
      .slice(from)
      .flatMap(({ body }) => (body.length > 0 ? JSON.parse(body) : []))
      .filter((hit) => hit.tool === tool);
  await page.goto(server.url + path);
  return {
    page,
    requests,
    hits,
    arrived: (tool, count) => until(() => hits(tool).length >= count && hits(tool)),
  };
}

test("the script is at most 2 KB gzip", async () => {
  const script = await (await server.fetch("/_merlon/components.js")).text();
  expect(script).toContain("ecommerce");
  expect(gzipSync(script).length).toBeLessThanOrEqual(2000);
});

test("a page's events reach the collector under one id, and no request leaves the site's origin", async () => {
  const { page, requests, arrived, hits } = await visit("/shop");
  await page.evaluate(() => {
    zaraz.set("step", 1, { scope: "page" });
    return zaraz.ecommerce("Order Completed", { total: 30 });
  });
  const circular = 'const payload = {}; payload.self = payload; zaraz.track("loop", payload)';
  expect(await page.evaluate(circular)).toBeUndefined();
  expect(await page.evaluate(() => zaraz.track("greet"))).toEqual({ tally: 1 });
  expect(await page.title()).toBe("Greeted");
  await until(() => collector.requests.some(({ url }) => url === "/pixel"));
  await page.evaluate(() => history.pushState(null, "", "/cart"));
  await arrived("tally", 4);
  await page.evaluate(() => {
    zaraz.set("plan", undefined);
    zaraz.track("first");
    zaraz.track("last");
    location.assign("/next");
  });

  const all = await arrived("tally", 9);
  const named = Object.fromEntries(all.map((hit) => [`${hit.path} ${hit.name ?? hit.type}`, hit]));
  expect(all).toHaveLength(9);
  expect(named).toMatchObject({
    "/shop pageview": { payload: { plan: "pro" } },
    "/shop early": { type: "event" },
    "/shop Order Completed": { payload: { ecommerce: { plan: "pro", step: 1, total: 30 } } },
    "/cart pageview": { referer: `${server.url}/shop` },
    "/cart first": {},
    "/cart last": {},
    "/cart pageHide": {},
    "/next pageview": {},
    "/next early": {},
  });
  expect([named["/cart last"].payload, named["/next early"].payload]).toEqual([{ step: 1 }, { plan: "pro" }]);
  expect(new Set(all.map(({ id }) => id)).size).toBe(1);
  expect(hits("ads")).toEqual([]);
  expect(new Set(requests.filter((url) => url !== "data:,").map((url) => new URL(url).origin))).toEqual(
    new Set([server.url]),
  );
  expect(origin.requests.filter(({ headers }) => headers.cookie)).toEqual([]);
});

test("consent brings the page's view once, lasts to the next page, and can be withdrawn", async () => {
  const { page, arrived, hits } = await visit("/a");
  await page.evaluate(() => zaraz.consent.set({ ads: true }).then(() => zaraz.consent.set({ ads: true })));
  expect(await arrived("ads", 1)).toMatchObject([{ type: "pageview", path: "/a" }]);
  await page.goto(`${server.url}/b`);
  await arrived("ads", 4);
  await page.evaluate(() => zaraz.consent.set({ ads: false }).then(() => zaraz.track("after")));
  await until(() => hits("tally").some(({ name }) => name === "after"));
  expect(
    hits("ads")
      .map(({ name, type }) => name ?? type)
      .toSorted(),
  ).toEqual(["early", "pageHide", "pageview", "pageview"]);
  const cookies = await page.browserContext().cookies();
  expect(cookies.map(({ name }) => name).toSorted()).toEqual(["mc.tally", "mc.tally.id"]);
});

test("the dashboard shows each component's events and failures", async () => {
  await (await visit("/")).arrived("tally", 2);
  await until(
    async () => (await (await server.api("/analytics/components?group=outcome")).json()).rows.length === 3,
  );
  const dashboard = await openDashboard(browser, server, { view: "components" });
  for (const name of ["tally", "ads", "broken"]) await dashboard.shows(panel("Components"), name);
  for (const cause of ["<b>no such account</b>", "no consent to ads"])
    await dashboard.shows(panel("Failures and refusals"), cause);
  await dashboard.shows(panel("Events by name"), "early");
  expect(dashboard.problems).toEqual([]);
});

test("`merlon check` names a mistake in the list", async () => {
  const hooks = HOOKS.replace('"access_client_kv"', '"client_kv"');
  const cwd = folderWith({
    "merlon.toml": 'origin = "none"\nhooks = "hooks.js"',
    "hooks.js": hooks,
    "broken.cjs": BROKEN,
  });
  const { stderr } = await merlon(["check"], { cwd });
  expect(stderr).toContain(
    'hooks.js: error: hostComponents: tally.permissions.0: there is no permission "client_kv"',
  );
});

test.each(examplesIn("docs/components.md", "ts"))("the hooks at $where load", async ({ code }) => {
  const hooks = code.replace(/\.\/[\w-]+\/src\/index\.ts/g, "./broken.cjs");
  const cwd = folderWith({
    "merlon.toml": 'origin = "none"\nhooks = "hooks.ts"',
    "hooks.ts": hooks,
    "broken.cjs": BROKEN,
  });
  expect(await merlon(["check"], { cwd })).toMatchObject({ status: 0 });
});
