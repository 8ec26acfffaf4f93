// The files that `[geoip]` names, and which fields of the rules they can fill.
import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import ipaddr from "ipaddr.js";
import { ConfigError } from "../../worker/config/problems.ts";
import type { MerlonConfig } from "../../worker/config/schema.ts";
import { type Database, openDatabase, placeIn } from "../../worker/self-hosted/geoip.ts";
import { unreadable } from "../text.ts";

/** Cap'n Proto can embed no more. */
const MAX_FILE_BYTES = 500 * 2 ** 20;
/** A walk through a file visits this many networks in a row, and from there on as many again, evenly spread. */
const SAMPLES = 2048n;

/** By the property of `request.cf` that they read. */
const FIELDS: Record<string, string[]> = {
  country: ["ip.src.country", "ip.src.continent", "ip.src.is_in_european_union"],
  asn: ["ip.src.asnum"],
  city: ["ip.src.city"],
  region: ["ip.src.region"],
  regionCode: ["ip.src.region_code", "ip.src.subdivision_1_iso_code"],
  postalCode: ["ip.src.postal_code"],
  metroCode: ["ip.src.metro_code"],
  latitude: ["ip.src.lat"],
  longitude: ["ip.src.lon"],
  timezone: ["ip.src.timezone.name"],
};

/** Returns each file's bytes, and fills in `geoip.fields`. Throws a ConfigError. */
export function readGeoipFiles({ geoip }: MerlonConfig, folder: string): Uint8Array[] {
  if (!geoip) return [];
  const read = (geoip.files ?? []).map((file, index) => {
    const problem = (message: string) => new ConfigError([{ path: ["geoip", "files", index], message }]);
    const path = resolve(folder, file);
    let bytes: Buffer;
    try {
      if (statSync(path).size > MAX_FILE_BYTES) throw new Error("it is larger than 500 MB");
      bytes = readFileSync(path);
    } catch (error) {
      throw problem(unreadable(path, error).message);
    }
    if (bytes.toString("hex", 0, 2) === "1f8b") throw problem(`${path} is compressed. Unpack it first`);
    let fields: string[];
    try {
      fields = [...propertiesIn(openDatabase(bytes))].flatMap((property) => FIELDS[property] ?? []);
    } catch {
      throw problem(`${path} is not a MaxMind DB (.mmdb) file, or is cut short`);
    }
    if (fields.length === 0) throw problem(`${path} holds no country, city or network that Merlon can read`);
    return { bytes, fields };
  });
  geoip.fields = [...new Set(read.flatMap(({ fields }) => fields))];
  return read.map(({ bytes }) => bytes);
}

/** A file's metadata names its product but not its keys, so they are found by looking. */
function propertiesIn(database: Database): Set<string> {
  const found = new Set<string>();
  const spaces: [bits: bigint, start: bigint, end: bigint][] = [[32n, 0n, 2n ** 32n]];
  if (database.metadata.ipVersion === 6) spaces.push([128n, 2n ** 125n, 2n ** 126n]);
  for (const [bits, start, end] of spaces) {
    for (let [at, visited] = [start, 0n]; at < end; visited++) {
      const bytes = Buffer.from(at.toString(16).padStart(Number(bits / 4n), "0"), "hex");
      const [record, prefix] = database.getWithPrefixLength(ipaddr.fromByteArray([...bytes]).toString());
      for (const property of Object.keys(placeIn(record))) found.add(property);
      const size = 2n ** (bits - BigInt(prefix));
      at += size - (at % size) + (visited < SAMPLES ? 0n : (end - start) / SAMPLES);
    }
  }
  return found;
}
