// The screens for a bad night, each checked by what the site then does.
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { covers, planBan } from "../../../dashboard/advice/ban.ts";
import { launchBrowser } from "../../support/browser.ts";
import { openDashboard, panel } from "../../support/dashboard.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";

const CLIENTS = panel("Busiest clients");
const CHANGES = panel("Live changes");
const FORM = panel("Make a change");
const AGENT = 'guess" or true <img src=x onerror=alert(1)> \\';
const QUOTE = 'It does not load with this line: <script src="/js/widget.js"></script> Any idea why?';

let origin;
let server;
let browser;
let ui;
let feedStatus = 200;

function visit(address, path = "/", { agent = "Firefox", form, method = form ? "POST" : "GET" } = {}) {
  const headers = {
    "x-forwarded-for": address,
    "user-agent": agent,
    "content-type": "application/x-www-form-urlencoded",
  };
  return server.raw(path, { method, headers, body: form && String(new URLSearchParams(form)) });
}
const statusFor = async (...args) => (await visit(...args)).status;

beforeAll(async () => {
  origin = await startOrigin(({ url }, response) =>
    response.writeHead({ "/login": 401, "/feed": feedStatus }[url] ?? 200).end("192.0.2.200\n"),
  );
  const config = {
    origin: origin.url,
    trusted_proxies: ["127.0.0.1"],
    live: { enabled: true },
    clients: { enabled: true },
    lists: { blocked: { kind: "ip", items: [] }, drop: { kind: "ip", url: `${origin.url}/feed` } },
    rules: [
      { id: "listed", expression: "ip.src in $blocked", action: "block" },
      { id: "private", expression: 'http.request.uri.path eq "/private"', action: "block" },
      {
        id: "slow-down",
        expression: 'http.request.uri.path eq "/search"',
        action: "block",
        ratelimit: { period: 600, requests_per_period: 1 },
      },
    ],
  };
  [server, browser] = await Promise.all([
    serve(config, { env: { MERLON_READ_TOKEN: "only-to-look" } }),
    launchBrowser(),
  ]);
  await Promise.all(
    Array.from({ length: 60 }, (_, host) =>
      visit(`198.51.100.${host + 1}`, "/login", { method: "POST", agent: AGENT }),
    ),
  );
  await server.raw("/");
  ui = await openDashboard(browser, server, { view: "clients", by: "range" });
});
afterEach(async () => {
  expect(ui.problems).toEqual([]);
  for (const { id } of (await (await server.api("/changes")).json()).changes)
    await server.api(`/changes/${id}`, { method: "DELETE" });
  await ui.page.bringToFront();
  await ui.go({ view: "network" });
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin?.close()]));

const firstRow = (section) => `${section} tbody tr:first-child`;
const press = (within, label) => ui.click(`${within} .change`, label);

async function fitsAPhone() {
  await ui.page.setViewport({ width: 320, height: 700 });
  const overflowing = () =>
    [document.documentElement, ...document.querySelectorAll(".scroller")].filter(
      (box) => box.scrollWidth > box.clientWidth,
    ).length;
  await expect.poll(() => ui.page.evaluate(overflowing), { timeout: 10_000 }).toBe(0);
  await ui.page.setViewport({ width: 1280, height: 900 });
}

test("the range behind a login attack comes first, and one click bans it", async () => {
  const row = firstRow(CLIENTS);
  expect((await ui.rows("Busiest clients"))[0].slice(0, 4)).toEqual([
    "198.51.100.0/24 POST /login → 401",
    "60",
    "60",
    "0",
  ]);
  await ui.page.select("select", "86400");
  await press(row, "Ban");
  await ui.shows(row, "Banned until");
  expect([await statusFor("198.51.100.250"), await statusFor("198.51.101.1")]).toEqual([403, 200]);
  const [ban] = (await (await server.api("/bans")).json()).bans;
  expect(ban.until - ban.at).toBeCloseTo(86_400_000, -4);
  await fitsAPhone();

  await ui.go({ view: "clients", by: "address", sort: "failed" });
  await ui.shows(row, "Banned until");
  await press(row, "Unban");
  await ui.shows(row, "This lifts the ban on all of 198.51.100.0/24");
  await press(row, "Unban anyway");
  await ui.shows(`${row} .change button`, "Ban");
  expect(await statusFor("198.51.100.250")).toBe(200);
});

test.for(["Requests", "Failed"])("a phone shows the column that is sorted by: %s", async (title) => {
  await ui.page.setViewport({ width: 320, height: 700 });
  await ui.go({ view: "clients", by: "address", sort: title.toLowerCase() });
  const shown = () =>
    ui.page.$$eval(`${CLIENTS} th`, (cells) =>
      cells
        .filter((cell) => cell.offsetWidth > 0)
        .map((cell) => cell.textContent)
        .join(),
    );
  await expect.poll(shown, { timeout: 10_000 }).toContain(title);
  await fitsAPhone();
});

test("a user agent is banned after a warning, as text and nothing more", async () => {
  await ui.go({ view: "clients", by: "user_agent" });
  await press(firstRow(CLIENTS), "Ban");
  expect(await statusFor("203.0.113.1", "/", { agent: AGENT })).toBe(200);
  await press(firstRow(CLIENTS), "Ban anyway");
  await ui.shows(firstRow(CLIENTS), "Banned until");
  expect([await statusFor("203.0.113.1", "/", { agent: AGENT }), await statusFor("203.0.113.1")]).toEqual([
    403, 200,
  ]);
});

test("the owner is asked before banning themselves, and can still undo it", async () => {
  await ui.go({ view: "live" });
  await ui.page.type(`${FORM} [name=address]`, "127.0.0.0/8");
  await ui.click(`${FORM} button.primary`);
  await ui.shows(FORM, "This covers your own address, 127.0.0.1");
  expect((await server.raw("/")).status).toBe(200);
  await ui.click(`${FORM} [name=confirm]`);
  await ui.click(`${FORM} button.primary`);
  await ui.shows(CHANGES, "127.0.0.0/8");
  expect((await server.raw("/")).status).toBe(403);
  await press(CHANGES, "Undo");
  await ui.shows(CHANGES, "None.");
  expect((await server.raw("/")).status).toBe(200);
});

test.each([
  ["the attack score", ["/reviews", { form: { text: QUOTE } }], ["/reviews", { form: { title: QUOTE } }], []],
  ["a managed rule", ["/dump.sql"], ["/dump.sql", { method: "POST" }], []],
  ["the owner's rule", ["/private"], ["/private", { method: "POST" }], ["Allow this anyway"]],
])(
  "a false alarm from %s is mended from its event, and no more is opened",
  async (_, innocent, other, confirmations) => {
    expect(await statusFor("203.0.113.7", ...innocent)).toBe(403);
    await ui.go({ view: "firewall" });
    await ui.click(`${firstRow(panel("Events"))} .opener button`);
    for (const label of ["Allow this", ...confirmations]) await press(".detail", label);
    expect(await ui.shows(".detail", "Allowed")).toContain("203.0.113.7");
    expect([await statusFor("203.0.113.8", ...innocent), await statusFor("203.0.113.8", ...other)]).toEqual([
      200, 403,
    ]);
    await fitsAPhone();
    await press(".detail", "Undo");
    await ui.shows(".detail", "Allow this");
    expect(await statusFor("203.0.113.8", ...innocent)).toBe(403);
  },
);

test("a live rule runs before any later exception, so its event offers to undo it", async () => {
  const rule = { expression: 'http.request.uri.path eq "/hasty"', action: "block" };
  await server.api("/rules", { method: "POST", body: JSON.stringify(rule) });
  expect(await statusFor("203.0.113.7", "/hasty")).toBe(403);
  await ui.go({ view: "firewall" });
  await ui.click(`${firstRow(panel("Events"))} .opener button`);
  expect(await ui.shows(".detail", "Undo the rule")).not.toContain("Allow this");
  await press(".detail", "Undo the rule");
  await expect.poll(() => statusFor("203.0.113.7", "/hasty"), { timeout: 10_000 }).toBe(200);
});

test("an event's Ban holds an IPv6 client's whole /64", async () => {
  await visit("2001:db8:1:2::5", "/private");
  await ui.go({ view: "firewall" });
  await ui.click(`${firstRow(panel("Events"))} .opener button`);
  await press(".detail", "Ban");
  await ui.shows(".detail", "Banned until");
  expect([await statusFor("2001:db8:1:2::99"), await statusFor("2001:db8:1:3::5")]).toEqual([403, 200]);
});

async function make(kind, fields) {
  await ui.click(`${FORM} [value="${kind}"]`);
  for (const [name, text] of Object.entries(fields))
    await ui.page.locator(`${FORM} [name=${name}]`).fill(text);
  await ui.click(`${FORM} button.primary`);
}

test.each(
  [
    [
      "List entries",
      { items: "192.0.2.9\n\n 192.0.2.10 " },
      "$blocked: add 192.0.2.",
      ["192.0.2.10"],
      [200, 403],
    ],
    [
      "Rule",
      { expression: 'http.request.uri.path eq "/x"' },
      "block http.request",
      ["192.0.2.9", "/x"],
      [200, 403],
    ],
    [
      "Exception",
      { fields: "form.note", expression: "true" },
      "form.note where true",
      ["192.0.2.9", "/", { form: { note: QUOTE } }],
      [403, 200],
    ],
    ["Mode", {}, "observe", ["192.0.2.9", "/private"], [403, 200], "Merlon is observing"],
    ["Under attack", {}, "every visitor", ["192.0.2.9"], [200, 403], "Under attack"],
  ].map(([kind, fields, listed, request, statuses, banner]) => ({
    kind,
    fields,
    listed,
    request,
    statuses,
    banner,
  })),
)(
  "$kind is made, listed with its reason, and undone",
  async ({ kind, fields, listed, request, statuses: [before, after], banner }) => {
    await ui.go({ view: "live" });
    await make(kind, { ...fields, reason: "<b>a drill</b>" });
    expect(await ui.shows(CHANGES, listed)).toContain("<b>a drill</b>");
    if (banner) await ui.shows(".banner", banner);
    expect(await statusFor(...request)).toBe(after);
    await fitsAPhone();
    await press(CHANGES, "Undo");
    await ui.shows(CHANGES, "None.");
    expect(await statusFor(...request)).toBe(before);
  },
);

test("a bad change shows its cause, and keeps what was typed", async () => {
  await ui.go({ view: "live" });
  await make("Rule", { expression: "http.nonsense eq 1" });
  await ui.shows(`${FORM} .notice.bad`, "http.nonsense");
  expect(await ui.page.$eval(`${FORM} textarea`, ({ value }) => value)).toBe("http.nonsense eq 1");
  await ui.shows(CHANGES, "None.");
});

test("the rate-limited are listed and freed, and a feed shows why it fails", async () => {
  await visit("192.0.2.50", "/search");
  expect(await statusFor("192.0.2.50", "/search")).toBe(429);
  await ui.go({ view: "live" });
  await ui.shows(panel("Rate-limited"), "192.0.2.50");
  await press(panel("Rate-limited"), "Free");
  await ui.shows(panel("Rate-limited"), "No rate limit is holding anyone");
  expect(await statusFor("192.0.2.50", "/search")).toBe(200);

  await ui.shows(panel("Feeds"), "loaded");
  feedStatus = 500;
  await press(panel("Feeds"), "Fetch");
  expect(await ui.shows(panel("Feeds"), "failing")).toContain("500");
  await ui.go({ view: "overview" });
  await ui.shows("main", "Degraded: feeds");
  feedStatus = 200;
  await server.api("/feeds/drop", { method: "POST" });
  await ui.go({ view: "network" });
  await ui.go({ view: "overview" });
  await ui.shows(panel("Status"), "DegradedNothing");
});

test("a tuning proposal is reviewed and applied", async () => {
  const comment = (n) =>
    statusFor(`192.0.${n}.1`, `/issues/${n}/comments`, { agent: `Browser ${n}`, form: { content: QUOTE } });
  for (const n of [10, 11, 12, 13, 14, 15]) expect(await comment(n)).toBe(403);
  await ui.go({ view: "live" });
  await ui.shows(firstRow(panel("Proposed exceptions")), "/issues/{number}/comments");
  await ui.click(`${firstRow(panel("Proposed exceptions"))} .opener button`);
  await ui.shows(".detail mark", "script");
  await fitsAPhone();
  await press(".detail", "Apply");
  await ui.shows(CHANGES, "form.content");
  expect(await comment(99)).toBe(200);
});

test("the read token sees everything and is offered no change", async () => {
  await server.api("/bans", {
    method: "POST",
    body: JSON.stringify({ address: "198.51.100.0/24", seconds: 600 }),
  });
  const reader = await openDashboard(
    browser,
    server,
    { view: "clients", by: "range" },
    { token: "only-to-look" },
  );
  onTestFinished(() => reader.page.close());
  await reader.shows(CLIENTS, "Banned until");
  for (const view of ["clients", "live", "cache"]) {
    await reader.go({ view });
    await reader.shows("main", "signed in with the read token");
    expect(await reader.page.$$("form, .change button")).toEqual([]);
  }
});

test("with [live] and [clients] off, each view says what to switch on", async () => {
  const plain = await serve({ origin: "none" });
  onTestFinished(() => plain.stop());
  const off = await openDashboard(browser, plain, { view: "clients" });
  onTestFinished(() => off.page.close());
  await off.shows(CLIENTS, "[clients]");
  await off.go({ view: "live" });
  await off.shows("main", "[live]");
  expect(await off.page.$$("form, [role=alert]")).toEqual([]);
});

test("a network is blocked by its number, and a range that holds the owner is a warning", () => {
  expect(planBan("network", "AS64500 Example 7", null).body).toEqual({
    expression: "ip.src.asnum eq 64500",
    action: "block",
  });
  expect(planBan("range", "2001:db8:7::/48", "2001:db8:7:1::2").caution).toContain("your own address");
  expect([
    covers("10.0.0.0/24", "10.0.0.0/8"),
    covers("::/0", "10.0.0.1"),
    covers("10.", "10.0.0.1"),
  ]).toEqual([false, false, false]);
});
