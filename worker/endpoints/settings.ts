import { quickHash } from "../util/hash.ts";
import type { BrowserFile } from "./files.ts";

/** A script with `SETTINGS` bound inside it, and a hash that changes with them. */
export function withSettings({ body, type, hash }: BrowserFile, settings: object): BrowserFile {
  const json = JSON.stringify(settings);
  // Not WebCrypto, which cannot be awaited at start-up.
  const digest = quickHash(json);
  return {
    body: `(function(SETTINGS){${body}})(${json})`,
    type,
    hash: `${hash}-${digest.toString(16)}`,
  };
}
