// Drives the speed test's page as a visitor would.
import { readFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Page } from "puppeteer-core";

export async function untilEnded(page: Page): Promise<void> {
  // Waiting on a text selector would search the whole page at every frame, and disturb the test.
  const ended = 'document.querySelector("button").textContent === "Test again"';
  await page.waitForFunction(ended, { polling: 100, timeout: 60_000 });
}

/** Presses one of the buttons that save the samples, and resolves to the file's text. */
export async function save(page: Page, format: "CSV" | "JSON"): Promise<string> {
  const downloadPath = await mkdtemp(join(tmpdir(), "merlon-speed-"));
  const session = await page.browser().target().createCDPSession();
  try {
    await session.send("Browser.setDownloadBehavior", {
      behavior: "allowAndName",
      browserContextId: page.browserContext().id,
      downloadPath,
      eventsEnabled: true,
    });
    const saved = new Promise<string>((resolve, reject) => {
      session.on("Browser.downloadProgress", ({ guid, state }) => {
        if (state === "completed") resolve(guid);
        if (state === "canceled") reject(new Error(`the ${format} file was not saved`));
      });
    });
    await page.click(`::-p-text(Save ${format})`);
    return readFileSync(join(downloadPath, await saved), "utf8");
  } finally {
    await session.detach();
    await rm(downloadPath, { recursive: true });
  }
}
