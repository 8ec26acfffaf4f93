import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { valueName } from "../../../dashboard/text/names.ts";
import { launchBrowser } from "../../support/browser.ts";
import { openDashboard, panel } from "../../support/dashboard.ts";
import { serveWithViews } from "./site.ts";

const PAGES = "Vitals by path";
const CAFE = "/caf%C3%A9/%E8%8C%B6";

let server;
let browser;
let ui;

beforeAll(async () => {
  const time = Date.now();
  const views = (count, fields) =>
    Array.from({ length: count }, () => ({ time, host: "a.example", ...fields }));
  [server, browser] = await Promise.all([
    serveWithViews({ origin: "none", beacon: { enabled: true } }, [
      ...views(4, { path: "/", LCP: 1000 }),
      ...views(3, { path: "/", host: "b.example", LCP: 5000 }),
      ...views(2, { path: CAFE }),
      ...views(247).map((view, index) => ({ ...view, path: `/rare/${index}` })),
    ]),
    launchBrowser(),
  ]);
  ui = await openDashboard(browser, server, { view: "vitals" });
});
afterEach(() => expect(ui.problems).toEqual([]));
afterAll(() => Promise.all([browser?.close(), server?.stop()]));

const focused = () => ui.page.evaluate(() => document.activeElement.cloneNode().outerHTML);

test("two sites' pages with one path are two rows, and can be grouped by host", async () => {
  expect((await ui.csv(PAGES)).slice(0, 2)).toMatchObject([
    { Path: "/", Host: "a.example", Views: "4", "LCP (ms)": "1000" },
    { Path: "/", Host: "b.example", Views: "3", "LCP (ms)": "5000" },
  ]);
  await ui.click(`${panel(PAGES)} .choices`, "Host");
  expect((await ui.rows("Vitals by host")).map((cells) => cells.slice(0, 2))).toEqual([
    ["a.example", "253"],
    ["b.example", "3"],
  ]);
  await ui.go({ view: "vitals" });
});

test("a table that is cut short says so", async () => {
  expect(await ui.text(`${panel(PAGES)} .scope`)).toContain("Only the top 200 of 250");
});

test("a path is shown decoded, and filters as it was stored", async () => {
  await ui.page.focus(`${panel(PAGES)} a[href*="caf"]`);
  await ui.page.keyboard.press("Enter");
  await ui.shows(".chip", "/café/茶");
  await expect.poll(() => ui.rows(PAGES)).toHaveLength(1);
  expect(ui.place().path).toBe(CAFE);
  expect(await ui.page.evaluate(() => document.activeElement.closest("section")?.ariaLabel)).toBe(PAGES);
});

test.each(["/a%2Fb%20c", "/%E2%80%AEgpj.exe", "/%C2%A0", "/%C3", "/%C0%AF", "/%EF%BB%BF"])(
  "%s stays as it is",
  (path) => {
    expect(valueName("path", path)).toBe(path);
  },
);

test("the keyboard keeps its place after a filter is removed, and after Show more", async () => {
  await ui.page.focus(".chip");
  await ui.page.keyboard.press("Enter");
  await expect.poll(focused).toMatch(/^<h1/);

  await expect.poll(() => ui.rows(PAGES)).toHaveLength(8);
  for (const first of [8, 58, 108, 158]) {
    await ui.click(`${panel(PAGES)} .more`, "more");
    expect(await ui.page.evaluate(() => document.activeElement.sectionRowIndex)).toBe(first);
  }
});

test("it says when refreshing is paused", async () => {
  await ui.go({ view: "rules" });
  await ui.click(`${panel("Rules in force")} .opener button`);
  await ui.shows(".paused", "Refreshing is paused");
  await ui.go({ view: "overview" });
  await expect.poll(() => ui.text(".paused")).toBe("");
});
