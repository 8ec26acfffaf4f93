import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { openDashboard, panel } from "../../support/dashboard.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";
import { XSS } from "./site.ts";

const onPath = (path) => `http.request.uri.path eq "${path}"`;
const RULES = [
  {
    id: "limit",
    expression: onPath("/limited"),
    action: "block",
    ratelimit: { period: 3600, requests_per_period: 1, mitigation_timeout: 3600 },
  },
  { id: "first-tag", expression: 'any(http.request.headers["x-tag"][*] contains "first")', action: "block" },
  { id: "members", expression: onPath("/members"), action: "managed_challenge" },
];
const TRACE = panel("Trace");

let origin;
let server;
let browser;
let ui;

beforeAll(async () => {
  origin = await startOrigin();
  [server, browser] = await Promise.all([serve({ origin: origin.url, rules: RULES }), launchBrowser()]);
  await until(async () => (await server.raw("/limited")).status === 429);
  await server.raw("/", { headers: { cookie: `cart=${XSS}` } });
  await server.raw("/members");
  await server.raw("/agent", { headers: { "user-agent": XSS } });
  ui = await openDashboard(browser, server);
});
afterEach(() => expect(ui.problems).toEqual([]));
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin.close()]));

const fill = (name, text) => ui.page.locator(`[name=${name}]`).fill(text);

test("a challenge is one filter, whether it is picked in Rules or in Firewall", async () => {
  await ui.go({ view: "rules" });
  await ui.click(panel("Rules in force"), "managed_challenge");
  expect(ui.place().action).toBe("challenge");
  expect(await ui.csv("Rules in force")).toMatchObject([{ Rule: "members", Hits: "1" }]);
  expect(await ui.text(panel("Rules in force"))).toContain("A hit is a request that matched");
  await ui.click(".views", "Firewall");
  expect(await ui.rows("Events by rule")).toEqual([["members", "1"]]);
});

test.each([
  ["limit", "earlier requests"],
  ["attack-score", "cookie.cart was not kept"],
])("an event of %s that cannot be reproduced is not called allowed", async (rule, why) => {
  await ui.go({ view: "firewall", rule, path: rule === "limit" ? "/limited" : "/" });
  await ui.click(`${panel("Events")} .opener button`);
  await ui.click("tr.detail", "Trace in the playground");
  expect(await ui.shows(TRACE, why)).toContain("Not reproduced");
  expect(await ui.page.$(`${TRACE} .badge.good`)).toBeNull();
});

test("an event from a header is reproduced, with that header once", async () => {
  await ui.go({ view: "firewall", path: "/agent" });
  await ui.click(`${panel("Events")} .opener button`);
  await ui.click("tr.detail", "Trace in the playground");
  expect(await ui.shows(TRACE, "header.user-agent")).toContain("attack-score (log)");
  expect(await ui.page.$eval("[name=headers]", ({ value }) => value)).toBe(`User-Agent: ${XSS}`);
});

test("a typed request under a rate limit is allowed only so far, and its address is shown", async () => {
  await fill("url", "/limited");
  expect(await ui.shows(TRACE, "Allowed while within the rate limit")).toContain("Client address198.18.0.1");
});

test("a repeated header keeps both values, as it does on the wire", async () => {
  expect((await server.raw("/", { headers: { "x-tag": ["first", "second"] } })).status).toBe(403);
  await fill("url", "/");
  await fill("headers", "X-Tag: first\nX-Tag: second\nCookie: session=secret");
  await ui.shows(TRACE, "first-tag (block)");
});

test("the verdict follows a change of config", async () => {
  await server.stop();
  const rules = [{ id: "everyone", expression: "true", action: "managed_challenge" }];
  server = await serve({ origin: origin.url, rules }, { args: ["--port", String(server.port)] });
  await ui.click('[aria-label="Refresh"]');
  await ui.shows(TRACE, "everyone (managed_challenge)");
});

test("signing out clears it, and under a site-wide challenge a wrong token gets the form again", async () => {
  async function signIn(token) {
    await ui.page.locator("input[type=password]").fill(token);
    await ui.page.keyboard.press("Enter");
  }
  await ui.click('[aria-label="Sign out"]');
  await signIn("mistyped");
  await ui.shows("form [role=alert]", "That token was refused");
  await signIn(ADMIN_TOKEN);
  const headers = await ui.page.waitForSelector("[name=headers]");
  expect(await headers.evaluate(({ value }) => value)).toBe("");
});
