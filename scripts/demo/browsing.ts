import { setTimeout as sleep } from "node:timers/promises";
import type { Browser } from "puppeteer-core";
import type { Visitor } from "./visitors.ts";

/** Long enough for a late layout shift, or a report, to happen. */
const PAUSE_MS = 450;
const REPORT_MS = 3000;
const SPEED_TEST_MS = 120_000;

/** Opens each page, clicks on it and switches tabs, which is when the beacon reports. */
export async function browse(browser: Browser, site: URL, paths: string[], visitor: Visitor): Promise<void> {
  const [elsewhere] = await browser.pages();
  const page = await browser.newPage();
  await page.setUserAgent({ userAgent: visitor.userAgent });
  await page.setViewport(visitor.viewport);
  await page.setCacheEnabled(false);
  await page.emulateNetworkConditions(visitor.network);
  for (const path of paths) {
    await page.bringToFront();
    await page.goto(new URL(path, site).href);
    await sleep(PAUSE_MS);
    await page.click((await page.$("main button")) ? "main button" : "h1");
    await sleep(PAUSE_MS / 2);
    // A report sent while the page unloads would carry the browser's own user agent, not the visitor's.
    const report = page.waitForResponse((answer) => answer.url().endsWith("/rum"), { timeout: REPORT_MS });
    // None comes if the beacon is off or samples.
    await Promise.allSettled([report, elsewhere?.bringToFront()]);
  }
  await page.close();
}

/** Resolves to false if the speed test is switched off. */
export async function testSpeed(browser: Browser, site: URL): Promise<boolean> {
  const page = await browser.newPage();
  const answer = await page.goto(new URL("/_merlon/speed/", site).href);
  if (answer?.ok()) {
    await page.locator("button.primary").click();
    await page.waitForSelector("::-p-text(Test again)", { timeout: SPEED_TEST_MS });
    await sleep(PAUSE_MS);
  }
  await page.close();
  return answer?.ok() ?? false;
}
