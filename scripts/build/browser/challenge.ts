import { bundleForBrowser } from "../bundle.ts";

export async function files(): Promise<Record<string, string>> {
  return { "challenge.js": await bundleForBrowser("challenge/main.ts") };
}
