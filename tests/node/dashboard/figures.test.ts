// Known traffic, and the one right figure for it wherever the dashboard gives one.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { bytes, dateAndClock } from "../../../dashboard/text/format.ts";
import { floorTo, MINUTE } from "../../../worker/analytics/time.ts";
import { launchBrowser } from "../../support/browser.ts";
import { openDashboard, panel } from "../../support/dashboard.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";

const STYLE = Array.from({ length: 2000 }, (_, index) => `.c${index}{order:${index}}`)
  .join("")
  .slice(0, 17_704);
const PAGE = `<!doctype html><html><body>${"<p>Hello</p>".repeat(50)}</body></html>`;

let origin;
let server;
let browser;
let ui;

beforeAll(async () => {
  origin = await startOrigin(({ url, headers }, response) => {
    const send = (type, body, more) =>
      response.writeHead(200, { "content-type": type, "content-length": body.length, ...more }).end(body);
    if (url === "/style.css") send("text/css", STYLE);
    else if (url === "/page") send("text/html", PAGE);
    else if (url === "/stream")
      response.setHeader("content-type", "text/plain").write("Hello", () => response.end());
    else if (headers["if-none-match"]) response.writeHead(304, { etag: '"1"' }).end();
    else send("text/javascript", "run()", { etag: '"1"', "cache-control": "max-age=0" });
  });
  [server, browser] = await Promise.all([
    serve({ origin: origin.url, beacon: { enabled: true } }),
    launchBrowser(),
  ]);
  ui = await openDashboard(browser, server);
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin.close()]));

const figure = (title) => ui.text(`${panel(title)} .figure`);

/** Resolves to the bytes of body that crossed the wire. */
async function visit(path, times, site = server) {
  let received = 0;
  for (let sent = 0; sent < times; sent++) {
    const headers = { accept: "text/html,*/*", "accept-encoding": "gzip, br", "sec-fetch-dest": "document" };
    received += (await site.raw(path, { headers })).body.length;
  }
  return received;
}

test("a range that starts inside a bar gives the totals, the events, the chip and the CSV one meaning", async () => {
  await visit("/.env", 1);
  const [{ time }] = (await (await server.api("/events")).json()).events;
  const minute = floorTo(time, MINUTE);
  const range =
    time - minute < MINUTE / 2 ? { from: time + 1, to: time + 2 } : { from: time - 2, to: time - 1 };
  await ui.go({ view: "firewall", ...range });
  expect(await figure("Blocked")).toBe("1");
  expect(await ui.csv("Events")).toHaveLength(1);
  expect(await ui.text(".chip")).toContain(`${dateAndClock(minute)} to ${dateAndClock(minute + MINUTE)}`);
  const csv = await (await server.api(`/events?format=csv&${new URLSearchParams(range)}`)).text();
  expect(csv).toContain("/.env");

  await ui.go({ view: "firewall", range: "30d" });
  expect(await ui.text(panel("Events"))).toContain("kept for 14 days");
});

test("a body of unknown length is not shown as 0 B", async () => {
  await visit("/stream", 2);
  await ui.go({ view: "cache", unit: "bytes", path: "/stream" });
  expect(await ui.text(panel("Requests"))).toContain("not known");
  expect((await ui.rows("Top URLs that miss"))[0][3]).toBe("–");
  expect((await ui.rows("Status by content type"))[0].slice(2)).toEqual(["–", "–"]);
  expect(await ui.text(panel("Served by edge or origin"))).not.toMatch(/No requests|\b0 B/);
});

test("revalidated requests are from the cache everywhere, and said to have asked the origin", async () => {
  await visit("/app.js", 11);
  await ui.go({ view: "cache", path: "/app.js" });
  expect(await ui.text(panel("Served from cache"))).toContain("90.9%10 of 11 let through; 10 after checking");
  expect(await ui.csv("Status by content type")).toMatchObject([{ "From cache (0 to 1)": String(10 / 11) }]);
});

test("a dead origin served nothing, and is still down after a restart; one that answers 500 is failing", async () => {
  const [dead, broken] = await Promise.all([
    startOrigin(),
    startOrigin((_, response) => response.writeHead(500).end()),
  ]);
  await dead.close();
  onTestFinished(() => broken.close());
  const config = {
    origin: dead.url,
    routes: [{ expression: 'http.request.uri.path eq "/app"', origin: broken.url }],
  };
  const first = await serve(config);
  await visit("/", 4, first);
  await visit("/app", 2, first);
  await first.stop();
  const second = await serve(config, { folder: first.folder });
  onTestFinished(() => second.stop());

  const after = await openDashboard(browser, second);
  onTestFinished(() => after.page.close());
  expect((await after.rows("Origin health")).map((cells) => cells.slice(0, 4))).toEqual([
    [dead.url, "down", "4", "100%"],
    [broken.url, "failing", "2", "100%"],
  ]);
  expect(await after.text()).toMatch(/An origin is down.*An origin is failing/);
  await after.go({ view: "cache" });
  expect(await after.text(panel("Served by the origin"))).toBe(
    "Served by the origin24 more got no answer from it",
  );
});

test("a try that failed over counts against the server that failed", async () => {
  const dead = await startOrigin();
  await dead.close();
  const pooled = await serve({
    origin: "shop",
    origins: { shop: { urls: [dead.url], fallback_urls: [origin.url] } },
  });
  onTestFinished(() => pooled.stop());
  await visit("/page", 2, pooled);
  const own = await openDashboard(browser, pooled);
  onTestFinished(() => own.page.close());
  expect((await own.rows("Origin health")).map((cells) => cells.slice(0, 4)).toSorted()).toEqual(
    [
      [dead.url, "down", "2", "100%"],
      [origin.url, "up", "2", "0%"],
    ].toSorted(),
  );
});

test("a style sheet for 11 browsers spares ten plain copies, and sends eleven compressed ones", async () => {
  const received = await visit("/style.css", 11);
  expect(received).toBeLessThan(11 * STYLE.length * 0.5);
  await ui.go({ view: "cache", path: "/style.css" });
  expect(await ui.text(panel("Bytes saved"))).toBe("Bytes saved177 kBnot sent by the origin");
  expect(await ui.text(panel("Requests"))).toBe(`Requests11${bytes(received)} sent`);
});

test("an uncached page counts with its beacon", async () => {
  const received = await visit("/page", 3);
  expect(received).toBeGreaterThan(3 * PAGE.length);
  await ui.go({ view: "cache", path: "/page" });
  expect(await ui.text(panel("Requests"))).toBe(`Requests3${bytes(received)} sent`);
});
