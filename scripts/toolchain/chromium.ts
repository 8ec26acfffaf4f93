import puppeteer, { type Browser } from "puppeteer-core";
import { ensureBrowser } from "./browser.ts";

/** Bot filters flag the headless user agent. */
const ORDINARY_AGENT =
  "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36";

/** Headless Chromium at 800 x 600 that can reach loopback only. Any name under `.test` is loopback too. */
export async function launchBrowser(args: string[] = []): Promise<Browser> {
  return puppeteer.launch({
    executablePath: await ensureBrowser(),
    timeout: 90_000,
    args: [
      "--disable-gpu",
      "--disable-quic",
      "--disable-component-update",
      "--no-proxy-server",
      "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
      `--user-agent=${ORDINARY_AGENT}`,
      // Chromium refuses to run its sandbox as root.
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
      ...args,
    ],
  });
}
