import type { BrowserFile } from "./files.ts";

/** A script with `SETTINGS` bound inside it, and a hash that changes with them. */
export function withSettings({ body, type, hash }: BrowserFile, settings: object): BrowserFile {
  const json = JSON.stringify(settings);
  // FNV-1a, since WebCrypto cannot be awaited at start-up.
  let digest = 0x811c9dc5;
  for (let index = 0; index < json.length; index++)
    digest = Math.imul(digest ^ json.charCodeAt(index), 0x01000193);
  return {
    body: `(function(SETTINGS){${body}})(${json})`,
    type,
    hash: `${hash}-${(digest >>> 0).toString(16)}`,
  };
}
