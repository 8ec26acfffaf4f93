// Where a client is, from MaxMind DB files, in the shape of `request.cf`.
import { Reader } from "mmdb-lib";
import type { Exchange } from "../pipeline/exchange.ts";
import { placeOf } from "../trace/geography.ts";
import { log, messageOf } from "../util/log.ts";

export type Database = Reader<never>;
export type Place = Record<string, string | number | undefined>;

/** Decoded parts of each file. Past this the cache starts again. */
const MAX_CACHED = 10_000;

/** `bytes` must be one of Node's Buffers. Throws if they are not such a database. */
export function openDatabase(bytes: Uint8Array): Database {
  const decoded = new Map<string | number, unknown>();
  const cache = {
    get: (key: string | number) => decoded.get(key),
    set(key: string | number, value: unknown) {
      if (decoded.size >= MAX_CACHED) decoded.clear();
      decoded.set(key, value);
    },
  };
  return new Reader(bytes as ConstructorParameters<typeof Reader>[0], { cache });
}

/** Reads the records of MaxMind and DB-IP, which nest their keys, and those of IPinfo, which do not. */
export function placeIn(record: unknown): Place {
  const at = (path: string) =>
    path.split(".").reduce((value, key) => (value as Record<string, unknown> | undefined)?.[key], record);
  const text = (...paths: string[]) =>
    paths
      .map(at)
      .find((value) => typeof value === "number" || (typeof value === "string" && value))
      ?.toString();
  const country = text("country.iso_code", "country_code", "country", "registered_country.iso_code");
  const asn = text("autonomous_system_number", "traits.autonomous_system_number", "asn");
  const place = {
    ...(country?.length === 2 && placeOf(country)),
    asn: Number(asn?.replace(/^AS/, "")) || undefined,
    asOrganization: text(
      "autonomous_system_organization",
      "traits.autonomous_system_organization",
      "as_name",
    ),
    city: text("city.names.en", "city"),
    region: text("subdivisions.0.names.en", "region"),
    regionCode: text("subdivisions.0.iso_code", "region_code"),
    postalCode: text("postal.code", "postal_code"),
    metroCode: text("location.metro_code"),
    latitude: text("location.latitude", "latitude"),
    longitude: text("location.longitude", "longitude"),
    timezone: text("location.time_zone", "timezone"),
  };
  return Object.fromEntries(Object.entries(place).filter(([, value]) => value !== undefined));
}

/** Where two files know the same thing, the first decides. */
export function createLocator(databases: Database[]): (exchange: Exchange) => void {
  const places = new WeakMap<object, Place>();
  const lastFirst = databases.toReversed();
  let hasFailed = false;

  function lookUp(database: Database, address: string): Place | undefined {
    // The reader would take the first 32 bits for an IPv4 address.
    if (database.metadata.ipVersion === 4 && address.includes(":")) return undefined;
    try {
      const record: object | null = database.get(address);
      if (!record) return undefined;
      if (!places.has(record)) places.set(record, placeIn(record));
      return places.get(record);
    } catch (error) {
      if (!hasFailed) log("geoip-failed", { ip: address, cause: messageOf(error) });
      hasFailed = true;
      return undefined;
    }
  }

  return (exchange) => {
    const { facts } = exchange;
    if (facts.clientIp === undefined) return;
    const cf = { ...facts.cf };
    for (const database of lastFirst) Object.assign(cf, lookUp(database, facts.clientIp));
    exchange.facts = { ...facts, cf };
  };
}
