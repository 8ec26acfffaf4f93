// Chromium provokes known values, and they are read back from the real Worker.
import { randomBytes } from "node:crypto";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { examplesIn } from "../../support/docs.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { sleep, until } from "../../support/wait.ts";

/** Noise, since an image of flat colour does not count as content. */
function noiseBitmap(side) {
  const header = Buffer.alloc(54);
  header.write("BM");
  for (const [at, value] of [
    [2, 54 + side * side * 3],
    [10, 54],
    [14, 40],
    [18, side],
    [22, side],
    [26, 1 + (24 << 16)],
  ])
    header.writeUInt32LE(value, at);
  return Buffer.concat([header, randomBytes(side * side * 3)]);
}

const SLOW_CLICK = "const end = performance.now() + 400; while (performance.now() < end);";
const PAGES = {
  "/lcp": '<img class="hero" src="/noise.bmp?signature=secret" width="400" height="400">',
  "/cls":
    '<div id="block" style="position:absolute;top:0;width:800px;height:300px;background:teal">Text</div>',
  "/inp": `<button id="buy" style="width:200px;height:200px" onclick="${SLOW_CLICK}">Buy</button>`,
  "/spa": `<button style="width:200px;height:200px" onclick="history.pushState(0, '', '/spa/item/42'); document.body.append(Object.assign(document.createElement('h1'), { textContent: 'The second route' }))">Go</button>`,
};

let origin;
let server;
let browser;
let elsewhere;

beforeAll(async () => {
  origin = await startOrigin((request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://origin");
    if (pathname === "/noise.bmp")
      return setTimeout(
        () => response.writeHead(200, { "content-type": "image/bmp" }).end(noiseBitmap(400)),
        2600,
      );
    response.writeHead(200, {
      "content-type": "text/html",
      "cache-control": "max-age=60",
      ...JSON.parse(searchParams.get("headers") ?? "{}"),
    });
    response.end(
      `<!doctype html><html><head><link rel="icon" href="data:,">${searchParams.get("head") ?? ""}</head><body style="margin:0">${PAGES[pathname] ?? "<h1>Hello</h1>"}</body></html>`,
    );
  });
  [server, browser] = await Promise.all([
    serve({ origin: origin.url, waf: { action: "off" }, beacon: { enabled: true } }),
    launchBrowser(),
  ]);
  elsewhere = await browser.newPage();
});

afterAll(() => Promise.all([browser?.close(), server?.stop(), origin?.close()]));

/** Opens a page, and waits for its first paint. */
async function visit(path, { base = server.url, head, headers, prepare } = {}) {
  const page = await browser.newPage();
  onTestFinished(() => page.close());
  const errors = [];
  page.on("pageerror", (error) => errors.push(error.message));
  if (prepare) await page.evaluateOnNewDocument(prepare);
  await page.goto(
    `${base}${path}?${new URLSearchParams({ head: head ?? "", headers: JSON.stringify(headers ?? {}) })}`,
  );
  await entry(page, "paint", "entry.name === 'first-contentful-paint'");
  return { page, errors };
}

/** Waits until the page's own observers have been told of an entry. */
function entry(page, type, condition = "true") {
  return page.evaluate(`new Promise((seen) => new PerformanceObserver((list) => list.getEntries().some((entry) => ${condition}) && setTimeout(seen, 50))
    .observe({ type: "${type}", buffered: true, durationThreshold: 16 }))`);
}

const hide = () => elsewhere.bringToFront();
const api = async (path, on = server) => (await on.api(path)).json();
const rows = async (query) => (await api(`/analytics/${query}`)).rows;
const metricsOnce = (path, name, on) =>
  until(async () => {
    const { metrics } = await api(`/vitals?path=${path}`, on);
    return metrics[name].count > 0 && metrics;
  });

test("LCP of an image held for 2.6 s, with the element and URL to blame", async () => {
  const { page } = await visit("/lcp");
  await entry(page, "largest-contentful-paint", "entry.url");
  const truth = await page.evaluate(
    `new Promise((seen) => new PerformanceObserver((list) => seen(list.getEntries().at(-1).startTime)).observe({ type: "largest-contentful-paint", buffered: true }))`,
  );
  await hide();
  const { LCP } = await metricsOnce("/lcp", "LCP");
  expect(LCP).toMatchObject({ count: 1, good: 0, p75: expect.closeTo(truth, 0) });
  expect(LCP.p75).toBeGreaterThanOrEqual(2600);
  expect(await rows("culprits?path=/lcp&group=element,resource")).toMatchObject([
    { labels: { element: expect.stringContaining("img.hero"), resource: `${server.url}/noise.bmp` } },
  ]);
  expect((await api("/analytics/timings?path=/lcp")).total.measures.lcp_load.mean).toBeGreaterThanOrEqual(
    2500,
  );
});

test("CLS of a block that moves 120 px", async () => {
  const { page } = await visit("/cls");
  await page.evaluate("block.style.top = '120px'");
  await entry(page, "layout-shift");
  await hide();
  await until(async () => (await metricsOnce("/cls", "CLS")).CLS.p75 > 0);
  expect((await metricsOnce("/cls", "CLS")).CLS).toMatchObject({ count: 1, p75: 0.105, needsImprovement: 1 });
  expect(await rows("culprits?path=/cls&metric=CLS&group=element")).toMatchObject([
    { labels: { element: "#block" } },
  ]);
});

test("FID of an input that waited 150 ms", async () => {
  const { page } = await visit("/fid");
  await sleep(200);
  const input = await page.createCDPSession();
  const click = { x: 50, y: 20, button: "left", clickCount: 1, timestamp: (Date.now() - 150) / 1000 };
  for (const type of ["mousePressed", "mouseReleased"])
    await input.send("Input.dispatchMouseEvent", { type, ...click });
  await entry(page, "first-input");
  const truth = await page.evaluate(
    "performance.getEntriesByType('first-input').map((entry) => entry.processingStart - entry.startTime)[0]",
  );
  await hide();
  const { FID } = await metricsOnce("/fid", "FID");
  expect(FID).toMatchObject({ count: 1, good: 0, p75: expect.closeTo(truth, 0) });
  expect(FID.p75).toBeGreaterThanOrEqual(149);
});

test("a view shows while still open, and its INP of a 400 ms handler then joins the same view", async () => {
  const { page } = await visit("/inp");
  expect((await metricsOnce("/inp", "FCP")).INP.count).toBe(0);
  await page.click("#buy");
  await entry(page, "event", "entry.duration >= 400");
  await hide();
  await until(async () => (await metricsOnce("/inp", "INP")).INP.p75 >= 400);
  expect((await api("/vitals?path=/inp")).views).toBe(1);
  expect(await rows("culprits?path=/inp&metric=INP&group=element")).toMatchObject([
    { labels: { element: "#buy" } },
  ]);
  expect(
    (await api("/analytics/timings?path=/inp")).total.measures.inp_processing.mean,
  ).toBeGreaterThanOrEqual(390);
});

test("under a strict CSP it reports the protocol, cache status, timing and release, and stores nothing in the browser", async () => {
  const headers = {
    "content-security-policy": "default-src 'none'; script-src 'nonce-abc123'; connect-src 'self'",
    "referrer-policy": "no-referrer",
  };
  const options = { headers, head: '<meta name="release" content="v9">' };
  const { page } = await visit("/strict", options);
  expect(await page.evaluate("[document.cookie, localStorage.length, sessionStorage.length]")).toEqual([
    "",
    0,
    0,
  ]);
  await page.setCacheEnabled(false);
  await page.goto(page.url());
  await until(async () => (await api("/vitals?path=/strict")).metrics.TTFB.count === 2);
  const views = await rows("vitals?path=/strict&group=protocol,release,cache");
  expect(views.map(({ labels }) => labels)).toContainEqual({
    protocol: "http/1.1",
    release: "v9",
    cache: "miss",
  });
  const { dns, connect, wait, tls } = (await api("/analytics/timings?path=/strict")).total.measures;
  expect([dns.count, connect.count, wait.count, tls.count]).toEqual([2, 2, 2, 0]);
});

test("a soft navigation is a view of its own route, with no TTFB", async () => {
  const { page } = await visit("/spa");
  await page.click("button");
  await entry(page, "soft-navigation");
  await hide();
  expect(await metricsOnce("/spa/item/:id", "LCP")).toMatchObject({
    LCP: { count: 1 },
    TTFB: { count: 0 },
    FID: { count: 0 },
  });
  expect(await rows("vitals?path=/spa/item/:id&group=navigation")).toMatchObject([
    { labels: { navigation: "soft-navigation" } },
  ]);
  expect(await metricsOnce("/spa", "FID")).toMatchObject({ TTFB: { count: 1 } });
});

test("the Back button is a new view, with no TTFB", async () => {
  const { page } = await visit("/back");
  await page.goto(`${server.url}/away`);
  await page.goBack();
  await until(async () => (await api("/vitals?path=/back")).views === 2);
  const restored = await api("/vitals?path=/back&navigation=back-forward-cache");
  expect(restored).toMatchObject({ views: 1, metrics: { TTFB: { count: 0 } } });
});

test("errors are counted once a view", async () => {
  const throwing =
    "<script>function fail() { throw new TypeError('no cart') } function reject() { Promise.reject(new Error('no stock')) }</script>";
  const { page, errors } = await visit("/errors", { head: throwing });
  await page.evaluate("setTimeout(fail); setTimeout(fail); setTimeout(reject)");
  await until(() => errors.length === 3);
  await hide();
  const found = await until(async () => {
    const all = await rows("errors?path=/errors&group=message,location");
    return all.length === 2 && all;
  });
  const location = expect.stringMatching(/\/errors:1:\d+$/);
  expect(found).toMatchObject([
    { labels: { message: "Uncaught TypeError: no cart", location }, count: 1 },
    { labels: { message: "Unhandled rejection: Error: no stock", location }, count: 1 },
  ]);
});

test("an object that is thrown or rejected is named by its fault, and none of its data is sent", async () => {
  const head = `<script>
    function fail() { throw { code: "E_CART" } }
    function reject() {
      Promise.reject({ status: 404, message: "no stock", user: "Ada" });
      Promise.reject({ user: "Ada" });
      Promise.reject(new Event("timeout"));
    }
  </script>`;
  const { page, errors } = await visit("/objects", { head });
  await page.evaluate("setTimeout(fail); setTimeout(reject)");
  await until(() => errors.length === 4);
  await hide();
  const found = await until(async () => {
    const all = await rows("errors?path=/objects&group=message");
    return all.length === 4 && all;
  });
  expect(found.map(({ labels }) => labels.message)).toEqual([
    "Uncaught E_CART",
    "Unhandled rejection: 404 no stock",
    "Unhandled rejection: an object with the keys user",
    "Unhandled rejection: timeout",
  ]);
});

test("a tag of the page's own, without async, catches an error thrown while the page loads", async () => {
  const head = `<script src="/_merlon/beacon.js"></script><script>throw new Error("too soon")</script>`;
  await visit("/early", { head });
  await hide();
  const { labels } = await until(async () => (await rows("errors?path=/early&group=message"))[0]);
  expect(labels).toEqual({ message: "Uncaught Error: too soon" });
});

test("a browser with no layout-shift API reports no CLS, rather than 0", async () => {
  await visit("/old", {
    prepare: `Object.defineProperty(PerformanceObserver, "supportedEntryTypes", { value: ["paint", "navigation"] })`,
  });
  expect(await metricsOnce("/old", "FCP")).toMatchObject({ CLS: { count: 0, p75: null }, LCP: { count: 0 } });
});

test.each([
  ["fetch throws", "window.fetch = () => { window.reached = true; throw new Error('blocked') }"],
  [
    "fetch fails",
    "window.fetch = () => { window.reached = true; return Promise.reject(new Error('offline')) }",
  ],
  ["crypto is missing", "Object.defineProperty(window, 'crypto', { get() { window.reached = true } })"],
])("nothing is thrown into the page when %s", async (_, prepare) => {
  const { page, errors } = await visit("/hostile", { prepare });
  await hide();
  await until(() => page.evaluate("window.reached"));
  await page.evaluate("new Promise((done) => setTimeout(done))");
  expect(errors).toEqual([]);
});

test("a site that is not behind Merlon reports its sampled views across origins, once however many tags it has", async () => {
  const listed = `http://blog.test:${origin.port}`;
  const unlisted = `http://other.test:${origin.port}`;
  const collector = await serve({
    origin: "none",
    beacon: { enabled: true, attribution: false, sample_rate: 0.5, sites: [listed] },
  });
  onTestFinished(() => collector.stop());
  const [documented] = examplesIn("docs/beacon.md", "html");
  const head = documented.code.replace("https://merlon.example", collector.url).repeat(2);

  const drawing = (lot) => `Math.random = () => ${lot}`;
  await visit("/unsampled", { base: listed, head, prepare: drawing(0.6) });
  await visit("/post", {
    base: listed,
    head,
    prepare: drawing(0.4),
    headers: { "referrer-policy": "no-referrer" },
  });
  await metricsOnce("/post", "FCP", collector);
  await visit("/post", { base: unlisted, head, prepare: drawing(0.4) });
  const rejected = await until(
    async () => (await api("/analytics/rejections?group=rejection,site", collector)).rows[0],
  );
  expect(rejected.labels).toEqual({ rejection: "site", site: unlisted });
  expect((await api("/analytics/vitals?group=host,release", collector)).rows).toMatchObject([
    { labels: { host: "blog.test", release: "2.4.1" }, samples: 1, count: 2 },
  ]);
});
