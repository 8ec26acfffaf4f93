import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { openDashboard, panel, VIEWS } from "../../support/dashboard.ts";
import { until } from "../../support/wait.ts";
import { configFor, sendTraffic, serveWithViews, startShop, viewsWithRegression } from "./site.ts";

let origin;
let server;
let browser;
let ui;
let blockPage;

beforeAll(async () => {
  origin = await startShop();
  [server, browser] = await Promise.all([
    serveWithViews(configFor(origin), viewsWithRegression()),
    launchBrowser(),
  ]);
  ({ blockPage } = await sendTraffic(server));
  ui = await openDashboard(browser, server);
});
afterEach(() => expect(ui.problems).toEqual([]));
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin.close()]));

const figure = (title) => ui.text(`${panel(title)} .figure`);

describe("Overview", () => {
  beforeAll(() => ui.go({ view: "overview" }));

  test("gives the totals, the mode and the origin's health", async () => {
    expect(
      await Promise.all(["Requests", "Served from cache", "Bytes saved", "Blocked"].map(figure)),
    ).toEqual(["11", "50%", "8 kB", "3"]);
    expect(await ui.text(".mode")).toBe("Enforcing");
    expect(await ui.text(panel("Status"))).toMatch(/Degraded.*Nothing.*Sampling.*None.*Quota/);
    expect(await ui.rows("Origin health")).toMatchObject([
      [origin.url, "up", "4", "0%", expect.stringMatching(/s$/)],
    ]);
    expect(await ui.text(panel("Web Vitals at p75"))).toContain("2 page views");
    expect(await ui.text()).toContain("[admin] host");
  });

  test("names a regression and its release, and leads to it on the chart", async () => {
    expect(await ui.rows("Regressions")).toMatchObject([
      ["LCP", expect.stringMatching(/^Regression: 2.* → 3/), "v2", expect.any(String)],
    ]);
    await ui.click(panel("Regressions"), "LCP");
    await ui.shows(`${panel("Largest Contentful Paint")} .legend`, "with release v2");
    const noted = (await ui.csv("Largest Contentful Paint")).filter(({ Note }) => Note);
    expect(noted).toHaveLength(1);
    expect(Number(noted[0]["LCP p75 (ms)"])).toBeGreaterThan(2900);
  });
});

describe("Cache", () => {
  beforeAll(() => ui.go({ view: "cache" }));

  test("switches between requests and bytes", async () => {
    const legend = `${panel("Served by edge or origin")} .legend`;
    expect(await ui.text(legend)).toMatch(/Origin4Merlon itself3/);
    expect((await ui.rows("Status by content type"))[0]).toEqual(["text/css", "", "80%", "5"]);
    await ui.click(".choices", "Bytes");
    expect(await ui.text(legend)).toContain("Origin2.02 kB");
    expect((await ui.rows("Status by content type"))[0]).toEqual(["text/css", "", "80%", "10 kB"]);
    await ui.click(".choices", "Requests");
  });

  test("gives each miss its reason, and a rule with a warning", async () => {
    expect((await ui.rows("Top URLs that miss"))[0]).toEqual([
      "/news",
      "127.0.0.1",
      "no-lifetime",
      "3",
      "Fix",
    ]);
    await ui.click(`${panel("Top URLs that miss")} .opener button`);
    const advice = await ui.shows("tr.detail", 'http.request.uri.path eq "/news"');
    expect(advice).toContain("may be a personal page");
  });
});

describe("Firewall", () => {
  beforeAll(() => ui.go({ view: "firewall" }));

  test("counts events by rule, and requests by score", async () => {
    expect(await ui.text(`${panel("Events over time")} .legend`)).toBe("hide-admin2attack-score1");
    expect(await ui.rows("Events by rule")).toEqual([
      ["hide-admin", "2"],
      ["attack-score", "1"],
    ]);
    expect(await ui.text(`${panel("Attack scores")} .legend`)).toMatch(/^Attack1Likely/);
  });

  test("finds the id on a block page, with the span marked and its exception", async () => {
    const [id] = /[0-9a-z]{8,9}-[0-9a-f]{8}-[0-9a-f]{8}/.exec(blockPage);
    await ui.page.type("input[name=request_id]", ` Request id: ${id.toUpperCase()} \n`);
    const detail = await ui.shows("tr.detail", id);
    expect(await ui.page.evaluate(() => document.activeElement.name)).toBe("request_id");
    expect(await ui.rows("Events")).toHaveLength(1);
    expect(await ui.text("tr.detail mark")).toContain("script");
    expect(detail).toContain('fields = ["query.q"]');
    expect(detail).toMatch(/AttackCross-site scripting: it .*script/);
    expect(await ui.csv("Events")).toMatchObject([{ Attack: "xss", Effect: expect.stringMatching(/^it /) }]);

    await browser
      .defaultBrowserContext()
      .overridePermissions(server.url, ["clipboard-read", "clipboard-sanitized-write"]);
    await ui.click("tr.detail .snippet button");
    await ui.shows("tr.detail .snippet button", "Copied");
    expect(await ui.page.evaluate(() => navigator.clipboard.readText())).toBe(await ui.text("tr.detail pre"));
  });

  test("says what to do about an id that it does not have", async () => {
    await ui.go({ view: "firewall", request_id: "00000000-00000000-00000000" });
    expect(await ui.text(panel("Events"))).toContain("merlon explain");
  });
});

describe("Web Vitals", () => {
  beforeAll(() => ui.go({ view: "vitals" }));

  test("gives each p75 with its split and samples, and never 0 for what was not measured", async () => {
    expect(await ui.text(".vital")).toMatch(/^LCP(4\.9|5).* sPoor50 \/ 0 \/ 50%2 samples, too few$/);
    expect(await ui.text(".vital:nth-child(2)")).toBe("INP–Not measured0 samples");
  });

  test("gives the elements to blame, timings, errors, rejections and what to paste", async () => {
    expect(await ui.rows("Elements to blame")).toMatchObject([
      ["img.hero", "LCP", expect.any(String), "1", "Pages"],
    ]);
    expect((await ui.rows("Timing breakdown"))[0][0]).toBe("Wait for the server");
    expect((await ui.rows("JavaScript errors"))[0][0]).toBe("voucher is not defined");
    expect(await ui.rows("Rejected reports")).toEqual([
      ["https://stranger.example", expect.stringContaining("add it to sites"), "1"],
    ]);
    const setUp = await ui.text(panel("Add the beacon to a site"));
    expect(setUp).toContain(`<script async src="${server.url}/_merlon/beacon.js"></script>`);
    await ui.page.locator("textarea[name=policy]").fill("default-src 'none'");
    await ui.shows(panel("Add the beacon to a site"), `connect-src ${server.url}/_merlon/ ${origin.url}`);
  });

  test.each(["Elements to blame", "JavaScript errors"])("a row of %s leads to its page", async (title) => {
    await ui.go({ view: "vitals" });
    await ui.click(`${panel(title)} .opener button`);
    await ui.click(`${panel(title)} tr.detail`, "/sale");
    expect(ui.place()).toEqual({ view: "vitals", path: "/sale" });
  });

  test.each([
    ["Browser", "24h", "Chrome"],
    ["System", "24h", "Linux"],
    ["Device", "24h", "desktop"],
    ["Country", "7d", "Germany"],
    ["Release", "7d", "v2"],
  ])("groups by %s", async (name, range, value) => {
    await ui.go({ view: "vitals", range });
    await ui.click(`${panel("Vitals by path")} .choices`, name);
    expect((await ui.rows(`Vitals by ${name.toLowerCase()}`)).map(([first]) => first)).toContain(value);
  });
});

test.each(["network", "country"])("Network gives speed tests and the fastest endpoint by %s", async (by) => {
  await ui.go({ view: "network", by });
  const [tests] = await ui.csv(`Speed tests by ${by}`);
  expect(Object.keys(tests)[0].toLowerCase()).toBe(by);
  expect(tests).toMatchObject({ Tests: "1", "Download (bit/s)": "80000000", "Latency, uploading (ms)": "" });
  expect((await ui.rows("Endpoint comparison")).map((cells) => [cells[1], cells[5]])).toEqual([
    ["near fastest", "60 ms"],
    ["far", "400 ms"],
  ]);
});

describe("Rules", () => {
  const inEditor = (selector) => until(() => ui.page.$(`.editor >>> ${selector}`));
  const textIn = async (selector) => (await inEditor(selector)).evaluate((element) => element.textContent);

  test("loads the editor only now, and lists the rules in force with their hits", async () => {
    expect(ui.requests.join()).not.toContain("editor");
    await ui.go({ view: "rules" });
    await inEditor(".cm-content");
    const rows = await ui.csv("Rules in force");
    expect(rows.find(({ Rule }) => Rule === "hide-admin")).toMatchObject({ Hits: "2", Action: "block" });
    expect(rows.find(({ Rule }) => Rule === "managed-env-file")).toMatchObject({ Hits: "0" });
  });

  test("completes a field, underlines an error, and traces a typed request", async () => {
    await (await inEditor(".cm-content")).type("http.request.meth");
    await (await inEditor('.cm-tooltip-autocomplete li[aria-selected="true"]')).click();
    await ui.page.keyboard.type(' eq "POST" or http.hots eq "a"');
    await until(async () => (await textIn(".cm-lintRange-error")) === "http.hots");
    await ui.shows(panel("Trace"), "http.host");

    for (const _ of ' or http.hots eq "a"') await ui.page.keyboard.press("Backspace");
    expect(await textIn(".cm-content")).toBe('http.request.method eq "POST"');
    await ui.shows(panel("Trace"), "does not match");
    await ui.page.locator("input[name=method]").fill("POST");
    await ui.page.locator("input[name=url]").fill("/admin/x");
    await ui.shows(panel("Trace"), "hide-admin (block)");
    await ui.shows(panel("Trace"), "expression matches");
  });

  test("traces an event, with the scored value back in its field", async () => {
    await ui.go({ view: "firewall", rule: "attack-score" });
    await ui.click(`${panel("Events")} .opener button`);
    await ui.click("tr.detail", "Trace in the playground");
    expect(await ui.shows(panel("Trace"), "query.q")).toContain("Blocked");
  });

  test("completion adds one closing bracket, takes Tab, and leaves Enter after a whole word alone", async () => {
    const { keyboard } = ui.page;
    async function typeUntilOffered(text, label) {
      await keyboard.type(text);
      await until(async () => (await textIn('li[aria-selected="true"] .cm-completionLabel')) === label);
      // CodeMirror ignores keys for 75 ms after its list opens.
      await new Promise((resolve) => setTimeout(resolve, 150));
    }
    await (await inEditor(".cm-content")).click({ count: 3 });
    await typeUntilOffered("starts_w", "starts_with");
    await keyboard.press("Tab");
    await keyboard.type('http.host, "a")');
    await typeUntilOffered(" or", "or");
    await keyboard.press("Enter");
    await typeUntilOffered("http.request.meth", "http.request.method");
    await keyboard.press("Enter");
    const lines = await ui.page.$$eval(".editor >>> .cm-line", (all) => all.map((line) => line.textContent));
    expect(lines).toEqual(['starts_with(http.host, "a") or', "http.request.method"]);
  });

  test("says what is wrong with a header", async () => {
    await ui.page.locator("textarea[name=headers]").fill("no colon");
    await ui.shows(panel("Trace"), "is not a header");
  });
});

test.each(VIEWS)("%s fits a phone, and each of its tables exports", async (view) => {
  await ui.page.setViewport({ width: 320, height: 740 });
  await ui.go({ view });
  const faults = () =>
    ui.page.$$eval("html, .scroller, section", (elements) =>
      elements
        .filter(
          (each) =>
            each.scrollWidth > each.clientWidth + 1 ||
            (each.matches("section:has(table, canvas)") && !each.querySelector('[aria-label^="Export CSV"]')),
        )
        .map((each) => each.closest("section")?.ariaLabel ?? "the page"),
    );
  await expect.poll(faults, { timeout: 10_000 }).toEqual([]);
  const cut = await ui.page.$$eval("td, td .value, td .second", (all) =>
    all.filter((each) => each.scrollWidth > each.clientWidth + 1).map(({ textContent }) => textContent),
  );
  expect(cut).toEqual([]);
});

// These come last, since they add traffic.
test("a purge sends the next request to the origin, and a bad one says why", async () => {
  await ui.go({ view: "cache" });
  await ui.page.locator("textarea[name=targets]").fill("style.css");
  await ui.click(`${panel("Purge")} button.primary`);
  await ui.shows(panel("Purge"), "whole URL");

  await ui.page.locator("textarea[name=targets]").fill(`${server.url}/style.css\n`);
  await ui.click(`${panel("Purge")} button.primary`);
  await ui.shows(panel("Purge"), `Purged from every tier. URLs: ${server.url}/style.css`);
  await ui.page.type("textarea[name=targets]", "x");
  await expect.poll(() => ui.text(`${panel("Purge")} [role=status]`)).toBe("");
  const asked = origin.requests.length;
  await server.raw("/style.css");
  expect(origin.requests).toHaveLength(asked + 1);
});

test.each([
  ["prefixes", "img/*", "bad", "The prefix img/* has a *"],
  ["prefixes", "img/", "warn", "The prefix img/ names the host img"],
  ["files", "http://a.example/a http://a.example/b", "bad", "holds more than one address"],
])("purging the %s %s is not called a success", async (kind, target, tone, words) => {
  await ui.click(`input[value=${kind}]`);
  await ui.page.locator("textarea[name=targets]").fill(target);
  await ui.click(`${panel("Purge")} button.primary`);
  expect(await ui.shows(`${panel("Purge")} .notice.${tone}`, words)).not.toMatch(/Purged from|\.0:/);
});

test("everything is purged only once that is confirmed", async () => {
  const purges = () => ui.requests.filter((url) => url.endsWith("/purge")).length;
  const before = purges();
  await ui.click("input[value=purge_everything]");
  await ui.click(`${panel("Purge")} button.primary`);
  expect(purges()).toBe(before);

  expect((await (await ui.page.$("input[name=confirm]")).boundingBox()).width).toBeGreaterThanOrEqual(16);
  await ui.click("input[name=confirm]");
  await Promise.all([
    ui.page.waitForResponse((answer) => answer.url().endsWith("/purge")),
    ui.click(`${panel("Purge")} button.primary`),
  ]);
  expect((await server.raw("/style.css")).headers["cache-status"]).toContain("purged");
});
