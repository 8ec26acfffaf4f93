import { bundleForBrowser } from "../bundle.ts";

export async function files(): Promise<Record<string, string>> {
  return { "main.js": await bundleForBrowser("components/main.ts") };
}
