import { join } from "node:path";
import { brotliDecompressSync, gunzipSync } from "node:zlib";
import { makeWorkload } from "../rules/workload.ts";

export const RULES = 100;
export const DISTINCT_QUERIES = join(import.meta.dirname, "distinct-queries.lua");
export const TARGET = "/cameras/mirrorless?q=wide%20angle&sort=price";

/** The workload's first rules that need none of Cloudflare's own fields, which plain workerd lacks. */
export function firewallRules() {
  const local = makeWorkload(RULES * 3, 1).rules.filter(
    ({ expression }) => !/ip\.src\.|cf\.client/.test(expression),
  );
  return local.slice(0, RULES).map(({ id, expression }) => ({ id, expression, action: "block" }));
}

const DECODERS = { br: brotliDecompressSync, gzip: gunzipSync };
const BEACON = '<script async src="/_merlon/beacon.js"></script>';

/** Throws unless a raw response is this page, with the beacon's tag just where it belongs. */
export function checkPage({ headers, body }, page: string, hasBeacon: boolean): void {
  const text = (DECODERS[headers["content-encoding"]]?.(body) ?? body).toString();
  if (text !== (hasBeacon ? page.replace("</body>", `${BEACON}$&`) : page))
    throw new Error(`a wrong body: ${text.slice(0, 200)}`);
}
