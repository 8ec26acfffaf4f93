import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../toolchain/shell.mjs";
import { bundleForBrowser } from "../bundle.ts";

const read = (name: string) => readFileSync(join(ROOT, "dashboard", name), "utf8");

/** Every isolate loads these bytes, and few serve them. */
export const isPacked = true;

export async function files(): Promise<Record<string, string>> {
  return {
    "index.html": read("index.html"),
    "dashboard.svg": read("icon.svg"),
    "dashboard.css": await bundleForBrowser("dashboard/styles/all.css"),
    "dashboard.js": await bundleForBrowser("dashboard/main.tsx", { format: "esm" }),
    "dashboard-editor.js": await bundleForBrowser("dashboard/editor/editor.ts", { format: "esm" }),
  };
}
