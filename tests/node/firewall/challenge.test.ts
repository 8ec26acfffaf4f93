import { afterAll, beforeAll, expect, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule } from "../../support/rules.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

let origin;
let server;
let browser;
/** Not localhost, so the page is an insecure context, as on any plain HTTP site. */
let site;

beforeAll(async () => {
  origin = await startOrigin((_request, response, seen) => {
    response.setHeader("content-type", "text/html");
    response.end(
      `<h1>Welcome ${seen.body}</h1><form method="post" action="/send"><button name="note" value="kept">Send</button></form>`,
    );
  });
  server = await serve({
    origin: origin.url,
    rules: [rule("managed_challenge", 'http.request.uri.path ne "/open"')],
  });
  browser = await launchBrowser();
  site = `http://shop.test:${server.port}`;
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin?.close()]));

const newPage = async () => (await browser.createBrowserContext()).newPage();
/** The page may be reloading. */
const shows = (page, text) =>
  until(
    () =>
      page
        .evaluate(() => document.body.textContent)
        .then(
          (shown) => shown.includes(text),
          () => false,
        ),
    { timeout: 60_000 },
  );

test("Chromium passes unaided, lands where it was going, and is not asked again", async () => {
  const page = await newPage();
  expect((await page.goto(`${site}/members?tab=1#top`)).status()).toBe(403);
  await shows(page, "Welcome");
  expect(page.url()).toBe(`${site}/members?tab=1#top`);
  expect((await page.goto(`${site}/another`)).status()).toBe(200);

  const [{ name, value }] = await page.browserContext().cookies();
  expect(
    (
      await server.raw("/members", {
        headers: { host: `shop.test:${server.port}`, cookie: `${name}=${value}` },
      })
    ).status,
  ).toBe(403);
});

test("a form that meets the challenge is not lost", async () => {
  const page = await newPage();
  await page.goto(`${site}/open`);
  await page.click("button");
  await shows(page, "Welcome note=kept");
  expect(origin.requests.filter(({ method }) => method === "POST")).toHaveLength(1);
});

test("without JavaScript the page says what is needed, to a screen reader too", async () => {
  const page = await newPage();
  await page.setJavaScriptEnabled(false);
  await page.goto(`${site}/members`);
  const tree = JSON.stringify(await page.accessibility.snapshot({ interestingOnly: false }));
  for (const part of ['"role":"heading"', '"role":"status"', "This check needs JavaScript."])
    expect(tree).toContain(part);
});

test("if its script does not run, the page says so, and stops looking busy", async () => {
  const page = await newPage();
  await page.setRequestInterception(true);
  page.on("request", (request) => (request.url().endsWith(".js") ? request.abort() : request.continue()));
  await page.goto(`${site}/members`);
  const notice = await page.waitForSelector("[role=alert]", { visible: true });
  expect(await notice.evaluate(({ textContent }) => textContent)).toContain("has not started");
  await page.waitForSelector("progress", { hidden: true });
});

test("without cookies the page says so, and does not reload for ever", async () => {
  const page = await newPage();
  await page.evaluateOnNewDocument(() => {
    const { fetch } = window;
    window.fetch = (url, init) => fetch(url, { ...init, credentials: "omit" });
  });
  await page.goto(`${site}/members`);
  expect(await shows(page, "This check needs cookies")).toBe(true);
  expect(await page.$("#stuck")).toBeNull();
});
