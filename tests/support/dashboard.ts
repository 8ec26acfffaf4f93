// Drives the dashboard in Chromium, finding things as a reader would: by their titles and text.
import { randomBytes } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { folderWith } from "./cli.ts";
import { ADMIN_TOKEN } from "./serve.ts";
import { until } from "./wait.ts";

export const BROWSER_AGENT =
  "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36";

export const VIEWS = [
  "overview",
  "cache",
  "firewall",
  "clients",
  "live",
  "vitals",
  "network",
  "components",
  "rules",
];

export const panel = (title) => `section[aria-label="${title}"]`;

/** Opens the sign-in link. `problems` gathers uncaught errors, dialogs and whatever the CSP had to stop. */
export async function openDashboard(
  browser,
  server,
  place = {},
  { bypassCsp = false, token = ADMIN_TOKEN } = {},
) {
  const page = await browser.newPage();
  page.setDefaultTimeout(45_000);
  const problems = [];
  const requests = [];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("request", (request) => requests.push(request.url()));
  page.on("dialog", (dialog) => dialog.dismiss().then(() => problems.push(`dialog: ${dialog.message()}`)));
  page.on(
    "console",
    (message) => /Security Policy|Trusted/.test(message.text()) && problems.push(message.text()),
  );
  await page.setViewport({ width: 1280, height: 900 });
  await page.setBypassCSP(bypassCsp);
  await page.goto(`${server.url}/_merlon/#${fragment({ ...(token && { token }), ...place })}`);

  const settled = () =>
    page.waitForFunction(
      () => document.querySelector(".card") && !document.querySelector('[aria-busy="true"]'),
    );
  const text = (selector = "body") => page.$eval(selector, (element) => element.textContent).catch(() => "");
  const twoFrames = () =>
    page.evaluate(() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))));
  await settled();

  return {
    page,
    problems,
    requests,
    text,
    place: () => Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1))),
    /** Resolves to the text of `selector` once that holds `wanted`. */
    shows: (selector, wanted) =>
      until(async () => {
        const found = await text(selector);
        return found.includes(wanted) && found;
      }).catch(async () => {
        throw new Error(`${selector} never showed "${wanted}". It shows:\n${await text(selector)}`);
      }),
    async go(next) {
      await page.evaluate((hash) => location.assign(`#${hash}`), fragment(next));
      await twoFrames();
      await settled();
    },
    async click(selector, label) {
      await page.locator(label ? `${selector} ::-p-text(${JSON.stringify(label)})` : selector).click();
      await twoFrames();
      await settled();
    },
    /** The cells of a panel's table, as text. */
    rows: (title) =>
      page.$$eval(`${panel(title)} tbody tr:not(.detail)`, (rows) =>
        rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim())),
      ),
    /** Presses a panel's CSV button, and reads the file that the browser saves. */
    async csv(title) {
      const downloadPath = folderWith();
      const session = await browser.target().createCDPSession();
      await session.send("Browser.setDownloadBehavior", {
        behavior: "allow",
        downloadPath,
        eventsEnabled: true,
      });
      const saved = new Promise((resolve) =>
        session.on("Browser.downloadProgress", ({ state }) => state === "completed" && resolve()),
      );
      await page.locator(`${panel(title)} button[aria-label^="Export CSV"]`).click();
      await saved;
      const name = await until(() => readdirSync(downloadPath).find((file) => file.endsWith(".csv")));
      const file = readFileSync(join(downloadPath, name));
      return parse(file, { bom: true, columns: true });
    },
  };
}

const fragment = (place) =>
  Object.entries(place)
    .map(([name, value]) => `${name}=${encodeURIComponent(value)}`)
    .join("&");

/** Posts a report as the beacon would. */
export function reportView(server, report, headers = {}) {
  const view = {
    v: 1,
    id: randomBytes(8).toString("hex"),
    sequence: 0,
    age: 0,
    path: "/",
    navigation: "navigate",
  };
  return server.fetch("/_merlon/rum", {
    method: "POST",
    headers: { origin: server.url, "user-agent": BROWSER_AGENT, ...headers },
    body: JSON.stringify({ ...view, ...report }),
  });
}
