// Sends script through every stored field that a stranger can write, then shows all of it.
import { afterAll, beforeAll, expect, test } from "vitest";
import { eventLabels } from "../../../worker/analytics/recording/event-labels.ts";
import { observation } from "../../../worker/analytics/recording/traffic.ts";
import { launchBrowser } from "../../support/browser.ts";
import { BROWSER_AGENT, openDashboard, panel, reportView, VIEWS } from "../../support/dashboard.ts";
import { startOrigin } from "../../support/origin.ts";
import { serveWithViews } from "./site.ts";

const payload = (name) => `"'><img src=x onerror=alert(1) id=${name}>`;
const SCRIPT = "</script><script>alert(1)</script>";
const FORMULA = "=HYPERLINK(1)";
/** Whatever a visitor's network or the beacon could put in a view. The collector refuses some, so they are stored directly. */
const VIEW_FIELDS = ["path", "browser", "system", "device", "country", "release"];
/** HTTP lets no markup through a host or a method, so an event with these is stored directly too. */
const EVENT_FIELDS = ["host", "method", "path", "country", "network", "reason", "requestId"];
/** As much of a payload as a URL keeps. */
const urlPayload = (name) => `http://a.example/'onfocus='alert(1)'/${name}`;

let origin;
let server;
let browser;

beforeAll(async () => {
  origin = await startOrigin((_, response) =>
    response.writeHead(200, { "content-type": `text/${payload("type")}` }).end("Hello"),
  );
  const config = {
    origin: origin.url,
    beacon: { enabled: true },
    clients: { enabled: true },
    live: { enabled: true },
    rules: [
      {
        id: payload("rule"),
        description: payload("description"),
        expression: 'http.request.method eq "PUT"',
        action: "block",
      },
    ],
  };
  const stored = {
    time: Date.now(),
    LCP: 900,
    ...Object.fromEntries(VIEW_FIELDS.map((name) => [name, payload(name)])),
  };
  const event = {
    time: Date.now(),
    rule: "stored",
    source: "custom",
    action: "block",
    enforced: true,
    userAgent: "",
    status: 403,
    ...Object.fromEntries(EVENT_FIELDS.map((name) => [name, payload(`event-${name}`)])),
  };
  const batch = { events: [event], points: { firewall: [observation(event.time, eventLabels(event))] } };
  [server, browser] = await Promise.all([serveWithViews(config, [stored], batch), launchBrowser()]);

  const headers = { "user-agent": `${BROWSER_AGENT} ${payload("agent")}` };
  const query = (name, value) => `/?${new URLSearchParams([[name, value]])}`;
  await server.raw("/javascript:alert('path')");
  await server.raw("/it's-missed");
  await server.raw(query("q", payload("value")), { headers });
  await server.raw(query(payload("field"), SCRIPT));
  await server.raw(query("q", `\u202e${SCRIPT}`));
  await server.raw("/", { headers: { referer: `http://a.example/?${payload("referer")}` } });
  await server.raw(`/${encodeURIComponent(payload("url"))}`, {
    method: "PUT",
    headers: { "user-agent": FORMULA },
  });
  await reportView(server, {
    path: `/${payload("page")}`,
    release: payload("tag"),
    metrics: { LCP: 9000, INP: 900 },
    culprits: {
      LCP: { element: payload("element"), resource: urlPayload("resource") },
      INP: { resource: "javascript:alert(1)" },
    },
    errors: [
      { message: payload("message"), location: `${urlPayload("location")}:1:2` },
      { message: FORMULA, location: payload("location") },
    ],
  });
  await reportView(server, {}, { origin: payload("site") });
  const exception = {
    fields: ["form.x"],
    expression: `http.host eq r#"${payload("live")}"#`,
    reason: payload("why"),
  };
  await server.api("/exceptions", { method: "POST", body: JSON.stringify(exception) });
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), origin.close()]));

const PLACES = [
  ...VIEWS.map((view) => ({ view })),
  ...VIEW_FIELDS.map((by) => ({ view: "vitals", by })),
  ...["path", "field"].map((by) => ({ view: "firewall", by })),
  { view: "clients", by: "user_agent" },
  { view: "firewall", request_id: payload("search") },
  { view: "network", network: payload("network"), endpoint: SCRIPT },
];

// Without the CSP too, so that a fault in the page cannot hide behind it.
test.each([true, false])(
  "with the CSP in force: %s, every payload shows as text and none runs",
  { timeout: 180_000 },
  async (policed) => {
    const ui = await openDashboard(browser, server, {}, { bypassCsp: !policed });
    let shown = "";
    for (const place of PLACES) {
      await ui.go(place);
      await ui.page.$$eval(
        '.opener button[aria-expanded="false"], button[aria-pressed="false"]',
        (buttons) => {
          for (const button of buttons) button.click();
        },
      );
      await ui.page.waitForFunction(() => !document.querySelector('.detail [role="status"]'));
      shown += await ui.text();
      const strays = await ui.page.$$eval(
        'body :is(script, iframe, [onerror], img:not(.brand img), a:not([href^="#"], [href="speed/"]))',
        (all) => all.map(({ outerHTML }) => outerHTML),
      );
      expect(strays).toEqual([]);
    }

    await ui.go({ view: "rules" });
    const option = await ui.page.waitForSelector("option::-p-text(PUT)");
    await ui.page.select("select", await option.evaluate(({ value }) => value));
    await ui.shows(panel("Trace"), "onerror");

    const names = [
      ...VIEW_FIELDS,
      ...EVENT_FIELDS.map((name) => `event-${name}`),
      "page",
      "rule",
      "description",
      "agent",
      "tag",
      "element",
      "message",
      "network",
      "type",
      "site",
      "live",
      "why",
    ];
    for (const name of names) expect(shown).toContain(payload(name));
    for (const trace of [
      urlPayload("resource"),
      urlPayload("location"),
      "id=value",
      "id=referer",
      "id%3Dfield",
      "id%3Durl",
      "javascript:alert('path')",
      "\\u{202e}",
    ])
      expect(shown).toContain(trace);
    expect(shown).not.toContain("\u202e");
    expect(ui.problems).toEqual([]);
    await ui.page.close();
  },
);

test("the CSP would stop markup that did get in", async () => {
  const { page } = await openDashboard(browser, server);
  const inject = (markup) => document.body.insertAdjacentHTML("beforeend", markup);
  await expect(page.evaluate(inject, payload("direct"))).rejects.toThrow("TrustedHTML");
  await page.close();
});

test("a formula is text in an exported file", async () => {
  const ui = await openDashboard(browser, server, { view: "firewall" });
  expect((await ui.csv("Events")).map((row) => row["User agent"])).toContain(`'${FORMULA}`);
  await ui.go({ view: "vitals" });
  const messages = (await ui.csv("JavaScript errors")).map(({ Message }) => Message);
  expect(messages.toSorted()).toEqual([payload("message"), `'${FORMULA}`]);
});
