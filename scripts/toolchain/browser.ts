import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import {
  Browser,
  detectBrowserPlatform,
  getInstalledBrowsers,
  install,
  resolveBuildId,
} from "@puppeteer/browsers";
import { outputOf, SetupError, say, step, TOOLCHAIN } from "./shell.mjs";

const COMMANDS = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const USUAL_PLACES = [
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
];

/** Finds or installs Chromium, and names it in CHROME_BIN for the tests and benchmarks. */
export async function ensureBrowser(): Promise<string> {
  const named = process.env.CHROME_BIN;
  if (named && !existsSync(named)) throw new SetupError(`CHROME_BIN names ${named}, which does not exist.`);
  const path = named || findBrowser() || (await installBrowser());
  process.env.CHROME_BIN = path;
  return path;
}

function findBrowser(): string | undefined {
  const directories = (process.env.PATH ?? "").split(delimiter);
  const onPath = COMMANDS.flatMap((command) => directories.map((directory) => join(directory, command)));
  return [...onPath, ...USUAL_PLACES].find((path) => existsSync(path));
}

async function installBrowser(): Promise<string> {
  if (process.getuid?.() === 0 && existsSync("/etc/debian_version") && outputOf("apt-get", ["--version"])) {
    say("no Chromium found; installing Debian's with apt-get");
    const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
    step("apt-get", ["update", "-qq"], { env });
    step("apt-get", ["install", "-y", "-qq", "--no-install-recommends", "chromium", "fonts-liberation"], {
      env,
    });
    return "/usr/bin/chromium";
  }
  const cacheDir = join(TOOLCHAIN, "browser");
  const [present] = await getInstalledBrowsers({ cacheDir });
  if (present) return present.executablePath;
  const platform = detectBrowserPlatform();
  if (!platform) throw new SetupError("No Chromium found. Install one and name it in CHROME_BIN.");
  say("no Chromium found; downloading Chrome for Testing into .toolchain/");
  const buildId = await resolveBuildId(Browser.CHROME, platform, "stable");
  return (await install({ browser: Browser.CHROME, buildId, cacheDir })).executablePath;
}
