import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../toolchain/shell.mjs";
import { bundleForBrowser } from "../bundle.ts";

const read = (name: string) => readFileSync(join(ROOT, "speedtest/page", name), "utf8");

export async function files(): Promise<Record<string, string>> {
  return {
    "index.html": read("index.html"),
    "icon.svg": read("icon.svg"),
    "page.css": await bundleForBrowser("speedtest/page/page.css"),
    "page.js": await bundleForBrowser("speedtest/page/main.tsx"),
    "runner.js": await bundleForBrowser("speedtest/page/runner.ts"),
    "networks.js": await bundleForBrowser("beacon/networks.ts"),
  };
}
