import { bundleForBrowser } from "../bundle.ts";

/** web-vitals marks its private properties with an underscore, and its own build shortens them too. */
const OPTIONS = { mangleProps: /^_/ };

export async function files(): Promise<Record<string, string>> {
  return {
    "core.js": await bundleForBrowser("beacon/core.ts", OPTIONS),
    "full.js": await bundleForBrowser("beacon/full.ts", OPTIONS),
  };
}
