import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { openLink } from "../../../bench/speedtest/link.ts";
import { save, untilEnded } from "../../../bench/speedtest/page.ts";
import { runPeer } from "../../../bench/speedtest/peer.ts";
import { formatWithUnit, toCsv } from "../../../speedtest/format.ts";
import { launchBrowser } from "../../support/browser.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser.close());

async function siteWith(config) {
  const site = await serve({ origin: "none", ...config });
  onTestFinished(() => site.stop());
  return site;
}

async function originWith(handler) {
  const origin = await startOrigin(handler);
  onTestFinished(() => origin.close());
  return origin;
}

/** `errors` includes what the page's policy blocked, and `hosts` every host that was asked for anything. */
async function visit(url) {
  const context = await browser.createBrowserContext();
  onTestFinished(() => context.close());
  const page = await context.newPage();
  const errors = [];
  const hosts = new Set();
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.type() === "error" && errors.push(message.text()));
  page.on("request", (request) => hosts.add(new URL(request.url()).host));
  const response = await page.goto(url, { waitUntil: "networkidle2" });
  const text = (selector) => page.$eval(selector, (element) => element.textContent);
  return { page, errors, hosts, response, text };
}

const blankPage = (_request, response) =>
  response.setHeader("content-type", "text/html").end("<!doctype html><p>A page</p>");

describe("the page", () => {
  async function openTest(allowance = 16) {
    const site = await siteWith({ speedtest: { enabled: true, megabytes_per_minute: allowance } });
    const link = await openLink(site.url, { downMbit: 20, upMbit: 10, roundTripMs: 10, jitterMs: 1 });
    onTestFinished(link.close);
    return { site, link, ...(await visit(`${link.url}/_merlon/speed`)) };
  }

  test("runs by keyboard, shows its work, saves its samples and is stored", async () => {
    const { site, link, page, errors, hosts, response, text } = await openTest();
    expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none'; script-src 'self';/);
    expect(await text(".controls")).toMatch(/at most 8 MB.*but not your address/);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await untilEnded(page);
    expect(await text(":focus")).toBe("Test again");

    const result = JSON.parse(await save(page, "JSON"));
    expect(result).toMatchObject({ status: "complete", problems: [] });
    expect(result.bytes).toBeLessThanOrEqual(8e6);
    expect(await save(page, "CSV")).toBe(toCsv(result.samples));
    for (const measure of ["download", "upload", "latency", "jitter"]) {
      const shown = formatWithUnit(measure, result[measure]);
      expect(await text(`[data-measure=${measure}]`)).toBe(shown);
      expect(await text("[role=status]")).toContain(`${measure} ${shown}`);
    }
    expect(await text(".uses")).toContain(`Gaming${result.ratings.gaming}`);
    expect(await text("thead")).toBe("Measureminmeanp25p50p75p90p95maxsamples");
    expect(await text(".boxes")).toMatch(/^10 KB.*100 KB.*Full link/);
    const dots = await page.$$eval(".boxes .dots", (paths) =>
      paths.map((path) => path.getAttribute("d")).join(""),
    );
    expect(dots.match(/M/g)).toHaveLength(result.samples.filter(({ kind }) => kind !== "warm-up").length);

    await page.setViewport({ width: 320, height: 640 });
    expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(320);
    expect([errors, [...hosts]]).toEqual([[], [new URL(link.url).host]]);
    await until(async () => (await (await site.api("/analytics/speedtests")).json()).total.count === 1);
  });

  test("a double click starts one test, and a link that freezes in the download is a stall", async () => {
    const { site, link, page, text } = await openTest(3000);
    await page.click("::-p-text(Start test)", { count: 2 });
    await until(() => link.bytes() > 1_250_000, { timeout: 30_000 });
    link.cut();
    await page.waitForSelector("[role=alert]");
    expect(await text("[role=alert]")).toMatch(/^Download: the link or the server stalled/);
    link.close();
    await untilEnded(page);

    const result = JSON.parse(await save(page, "JSON"));
    expect(result).toMatchObject({ status: "partial", mayBeLow: ["download"] });
    expect(result.download).toBeGreaterThan(4e6);
    expect(result.samples.filter(({ value }) => value === 0)).toEqual([]);
    expect(await text(".headline.download")).toContain("may be low");
    expect((await (await site.api("/analytics/speedtests")).json()).total.count).toBe(0);
  });

  test("can be cancelled and run again, and never shows what it did not measure as 0", async () => {
    const { link, page, text } = await openTest();
    await page.click("::-p-text(Start test)");
    await page.waitForSelector("[data-measure=latency] b");
    await page.click("::-p-text(Cancel)");
    await untilEnded(page);
    expect(await text("[role=status]")).toMatch(/^Cancelled/);
    expect(await text("[data-measure=upload]")).toBe("not measured");

    link.close();
    await page.click("::-p-text(Test again)");
    await page.waitForSelector("[role=alert]");
    expect(await text("[role=alert]")).toBe("Latency: the connection failed.");
    expect(await page.$$(".figure b")).toEqual([]);
  });
});

test("Cloudflare's client works unchanged, from another site", async () => {
  const site = await siteWith({ speedtest: { enabled: true } });
  const elsewhere = await originWith(blankPage);
  const link = await openLink(site.url, { downMbit: 50, upMbit: 50, roundTripMs: 10, jitterMs: 0 });
  onTestFinished(link.close);
  const { page, errors, hosts } = await visit(elsewhere.url);
  const summary = await runPeer(page, link.url, {
    measurements: [
      { type: "latency", numPackets: 5 },
      { type: "download", bytes: 1e6, count: 3 },
      { type: "upload", bytes: 1e6, count: 3 },
    ],
  });
  expect(summary.latency).toBeGreaterThan(5);
  for (const rate of [summary.download, summary.upload])
    expect(rate).toSatisfy((bits) => bits > 1e6 && bits < 60e6);
  expect([errors, [...hosts]]).toEqual([[], [elsewhere.url, link.url].map((url) => new URL(url).host)]);
});

test("the beacon times each endpoint, and the store names the fastest", async () => {
  const readable = { "access-control-allow-origin": "*" };
  const objectAfter = (ms, headers) =>
    originWith((_request, response) =>
      setTimeout(() => response.writeHead(200, headers).end(Buffer.alloc(100_000)), ms),
    );
  const origins = {
    near: await objectAfter(0, { ...readable, "timing-allow-origin": "*" }),
    far: await objectAfter(1500, { ...readable, "timing-allow-origin": "*" }),
    untimed: await objectAfter(0, readable),
    closed: await objectAfter(0, {}),
  };
  const endpoints = Object.entries(origins).map(([name, { url }]) => ({ name, url }));
  const site = await siteWith({
    origin: (await originWith(blankPage)).url,
    beacon: { enabled: true },
    speedtest: { compare: { sample_rate: 1, endpoints } },
  });
  await visit(site.url);

  const rows = await until(async () => {
    const { rows } = await (await site.api("/analytics/probes?group=endpoint")).json();
    return rows.length > 0 && rows;
  });
  const measures = Object.fromEntries(rows.map(({ labels, measures }) => [labels.endpoint, measures]));
  expect(Object.keys(measures).sort()).toEqual(["far", "near"]);
  expect(measures.far.ttfb.mean).toBeGreaterThan(1450);
  expect(measures.far.ttlb.p95).toBeGreaterThan(1450);
  expect(Object.values(origins).map(({ requests }) => requests.length)).toEqual([1, 1, 1, 1]);
  const { places } = await (await site.api("/endpoints?by=network")).json();
  expect(places).toMatchObject([{ fastest: "near" }]);
});
