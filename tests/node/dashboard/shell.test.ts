import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { openDashboard, panel, VIEWS } from "../../support/dashboard.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";
import { configFor, sendTraffic, startShop } from "./site.ts";

let origin;
let server;
let browser;

beforeAll(async () => {
  origin = await startShop();
  [server, browser] = await Promise.all([serve(configFor(origin)), launchBrowser()]);
  await sendTraffic(server);
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin.close()]));

async function open(...args) {
  const ui = await openDashboard(browser, ...args);
  onTestFinished(async () => {
    await ui.page.close();
    expect(ui.problems).toEqual([]);
  });
  return ui;
}

async function another(config, options) {
  const started = await serve(config, options);
  onTestFinished(() => started.stop());
  return started;
}

describe("signing in", () => {
  test("the link's token leaves the address, and is kept nowhere but in memory", async () => {
    const ui = await open(server, { view: "firewall", range: "1h" });
    expect(ui.place()).toEqual({ view: "firewall", range: "1h" });
    const kept = await ui.page.evaluate(async () => [
      localStorage.length,
      sessionStorage.length,
      document.cookie,
      (await indexedDB.databases()).length,
    ]);
    expect(kept).toEqual([0, 0, "", 0]);
    const sent = ui.requests.map((url) => url.split("#")[0]);
    expect(sent.filter((url) => !url.startsWith(`${server.url}/_merlon/`))).toEqual([]);
    const seen = [
      sent,
      await ui.page.content(),
      origin.requests,
      server.running.stdout,
      server.running.stderr,
    ];
    expect(JSON.stringify(seen)).not.toContain(ADMIN_TOKEN);

    await ui.page.reload();
    await ui.page.locator("input[type=password]").fill(` ${ADMIN_TOKEN} `);
    await ui.page.keyboard.press("Enter");
    await ui.shows("h1", "Firewall");
    await ui.click('[aria-label="Sign out"]');
    expect(await ui.text()).not.toContain("hide-admin");
  });

  test.each(["wrong", "пароль"])("the token %s is refused in words", async (token) => {
    const ui = await open(server, {}, { token });
    await ui.shows("[role=alert]", "That token was refused");
  });
});

describe("filters and the time range", () => {
  test("a click on a value filters every panel, across views, and Back undoes it", async () => {
    const ui = await open(server, { view: "firewall" });
    await ui.click(panel("Events by rule"), "hide-admin");
    expect(ui.place()).toEqual({ view: "firewall", rule: "hide-admin" });
    expect(await ui.text(`${panel("Blocked")} .figure`)).toBe("2");
    expect(await ui.rows("Events")).toHaveLength(2);
    expect(await ui.text(panel("Attack scores"))).toContain("Not filtered by rule");

    await ui.click(".views", "Overview");
    expect(await ui.text(`${panel("Requests")} .figure`)).toBe("2");
    await ui.click(".chip");
    expect(await ui.text(`${panel("Requests")} .figure`)).toBe("11");
    await ui.page.goBack();
    await ui.shows(".chip", "hide-admin");
  });

  test("a drag across a chart sets the range, and a preset replaces it", async () => {
    const ui = await open(server, { view: "cache" });
    const { x, y, width } = await (await ui.page.$(".u-over")).boundingBox();
    await ui.page.mouse.move(x + width / 2, y + 50);
    await ui.page.waitForSelector(".tooltip");
    await ui.page.mouse.move(x + width / 4, y + 50);
    await ui.page.mouse.down();
    await ui.page.mouse.move(x + width / 2, y + 50, { steps: 4 });
    await ui.page.mouse.up();
    await ui.shows(panel("Served by edge or origin"), "No requests in this time range");
    expect((ui.place().to - ui.place().from) / 3_600_000).toBeCloseTo(25 / 4, 0);
    await ui.click(".toolbar", "1h");
    expect(ui.place()).toEqual({ view: "cache", range: "1h" });
    expect(await ui.text(`${panel("Requests")} .figure`)).toBe("11");
  });

  test("a mangled address falls back to the defaults", async () => {
    const ui = await open(server, {
      view: "constructor",
      range: "9y",
      from: "1",
      to: "1e99",
      by: "x",
      country: "??",
    });
    expect(await ui.text("h1")).toBe("Overview");
    expect(await ui.page.$("[role=alert]")).toBeNull();
  });
});

test("the keyboard alone reaches a view, and the table behind its chart", async () => {
  const ui = await open(server, { view: "overview" });
  async function tabTo(text) {
    await until(
      async () => {
        await ui.page.keyboard.press("Tab");
        return (await ui.page.evaluate(() => document.activeElement.textContent)) === text;
      },
      { every: 0 },
    );
    await ui.page.keyboard.press("Enter");
  }
  await tabTo("Cache");
  await ui.page.waitForSelector(`${panel("Served by edge or origin")} canvas`);
  await tabTo("Table");
  await ui.shows(`${panel("Served by edge or origin")} thead`, "Origin");
  const rows = await ui.rows("Served by edge or origin");
  expect(rows.flatMap((cells) => cells.slice(1)).reduce((total, cell) => total + Number(cell), 0)).toBe(11);
});

test("a chart is drawn again in the dark theme's colours", async () => {
  const ui = await open(server, { view: "cache" });
  const hasColour = (wanted) =>
    ui.page.waitForFunction(
      (colour) => {
        const canvas = document.querySelector("canvas");
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return new Uint32Array(data.buffer).includes(
          new Uint32Array(Uint8Array.of(...colour, 255).buffer)[0],
        );
      },
      {},
      wanted,
    );
  await hasColour([0x0f, 0x76, 0x6e]);
  await ui.page.emulateMediaFeatures([{ name: "prefers-color-scheme", value: "dark" }]);
  await hasColour([0x45, 0xcd, 0xb9]);
});

test("the beacon's tag and the mended CSP make another site's views arrive, and its own script still runs", async () => {
  const policies = {
    default: "Content-Security-Policy: default-src 'self'",
    both: "default-src 'none'; script-src 'self'; connect-src 'none'",
    elem: "script-src 'none'; script-src-elem 'self', connect-src 'self'",
  };
  const mended = {};
  let tag;
  const blog = await startOrigin(({ url }, response) => {
    if (url === "/own.js")
      return response.setHeader("content-type", "text/javascript").end("document.title = 'ran'");
    response.writeHead(200, {
      "content-type": "text/html",
      "content-security-policy": mended[url.slice(1)] ?? "",
    });
    return response.end(`<!doctype html><head>${tag}<script src="/own.js"></script></head><h1>A post</h1>`);
  });
  onTestFinished(() => blog.close());
  const collector = await another({ origin: "none", beacon: { enabled: true, sites: [blog.url] } });
  const ui = await open(collector, { view: "vitals" });
  for (const [name, policy] of Object.entries(policies)) {
    await ui.page.locator("textarea[name=policy]").fill(policy);
    await ui.click("h1");
    [tag, mended[name]] = await ui.page.$$eval(".snippet pre", (all) =>
      all.map(({ textContent }) => textContent),
    );
  }

  const visitor = await browser.newPage();
  for (const name of Object.keys(policies)) {
    await visitor.goto(`${blog.url}/${name}`, { waitUntil: "networkidle0" });
    expect(await visitor.title()).toBe("ran");
  }
  await visitor.goto("about:blank");
  await ui.page.bringToFront();
  await until(async () => (await (await collector.api("/vitals")).json()).views === 3, { every: 200 });
  await ui.click('[aria-label="Refresh"]');
  for (const name of Object.keys(policies)) await ui.shows(panel("Vitals by path"), `/${name}`);
});

describe("other states", () => {
  test("with analytics off it says so, and the rules are still listed", async () => {
    const ui = await open(await another({ origin: origin.url, analytics: { enabled: false } }));
    expect(await ui.text(panel("Requests over time"))).toContain("[analytics]");
    expect(await ui.text(panel("Requests"))).toBe("Requests–Not recorded");
    expect(await ui.text(panel("Status"))).toContain("Nothing is recorded");
    for (const view of VIEWS.filter((name) => name !== "rules" && name !== "live")) {
      await ui.go({ view });
      const texts = await ui.page.$$eval(".empty", (all) => all.map(({ textContent }) => textContent));
      expect([...new Set(texts)]).toEqual([expect.stringContaining("[analytics]")]);
    }
    await ui.go({ view: "rules" });
    expect((await ui.rows("Rules in force"))[0][3]).toBe("–");
    expect(await ui.text(panel("Rules in force"))).toContain("managed-env-file");
  });

  test("a new site in observe mode says so on every view, and each empty panel says what to do", async () => {
    const fresh = await another({ origin: origin.url, mode: "observe", cache: { tiered: "regional" } });
    const ui = await open(fresh);
    const advice = {
      overview: "visit the site",
      cache: "Pick a longer one",
      vitals: "[beacon]",
      network: "[speedtest]",
    };
    for (const [view, step] of Object.entries(advice)) {
      await ui.go({ view });
      expect(await ui.text(".banner")).toContain("observing: nothing is blocked");
      expect(await ui.text(".empty")).toContain(step);
    }

    await fresh.raw("/.env");
    await fresh.raw("/style.css");
    await ui.go({ view: "firewall" });
    expect(await ui.text(panel("Blocked"))).toContain("1 let through while observing");
    expect((await ui.rows("Events"))[0][1]).toBe("would block");
    await ui.go({ view: "cache" });
    await ui.click('[aria-label="Refresh"]');
    expect(await ui.shows(panel("Upper tier"), "Primary")).toMatch(
      /Regional.*Hit ratio0% of the 1 .*Bytes saved0 B/,
    );
  });

  test("a live change of mode is in the banner, and a ban is offered no exception", async () => {
    const live = await another({ origin: origin.url, live: { enabled: true } });
    const change = async (method, route, body) =>
      expect((await live.api(route, { method, body: JSON.stringify(body) })).ok).toBe(true);
    await change("PUT", "/mode", { mode: "observe" });
    await change("POST", "/bans", { address: "127.0.0.1", seconds: 60 });
    await live.raw("/");
    const ui = await open(live, { view: "firewall" });
    expect(await ui.text(".banner")).toMatch(/observing.*A live change says so/);
    await ui.click(`${panel("Events")} .opener button`);
    expect(await ui.text("tr.detail")).toContain("no exception helps");
  });

  test("bypass, a dead origin and then a dead Merlon are each unmistakable", async () => {
    const gone = await startShop();
    await gone.close();
    const config = { origin: gone.url, admin: { host: "localhost" } };
    const bypassed = await another(config, { env: { MERLON_MODE: "bypass" } });
    for (let sent = 0; sent < 5; sent++) await bypassed.raw("/");
    const ui = await open({ url: bypassed.url.replace("127.0.0.1", "localhost") });
    expect(await ui.text(".banner")).toMatch(/bypassed.*MERLON_MODE/);
    expect(await ui.text()).toContain("An origin is down");
    expect(await ui.text()).not.toContain("[admin] host");
    expect((await ui.rows("Origin health"))[0].slice(1, 4)).toEqual(["down", "5", "100%"]);

    for (const [view, title] of [
      ["cache", "Status by content type"],
      ["cache", "Top URLs that miss"],
      ["firewall", "Events"],
      ["firewall", "Attack scores"],
    ]) {
      await ui.go({ view });
      expect(await ui.text(`${panel(title)} .empty`)).toContain("is off while Merlon is bypassed");
    }
    await ui.go({ view: "overview" });

    await bypassed.stop();
    await ui.click('[aria-label="Refresh"]');
    await ui.shows(".mode", "Not answering");
    expect(await ui.shows(panel("Origin health"), "Check that it is running")).toContain("Try again");
  });
});
