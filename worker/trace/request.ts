// A request as someone types it, checked and filled in as curl would.
import * as v from "valibot";
import { headerName, listOf, text, wholeNumber } from "../config/values.ts";
import { canonicalAddress } from "../util/address.ts";
import { utf8 } from "../util/bytes.ts";
import { placeOf } from "./geography.ts";
import { headersOf } from "./headers.ts";
import type { OfflineRequest } from "./runner.ts";
import type { TypedRequest } from "./wire.ts";

export const DEFAULT_SITE = "https://example.com";
/** From the range kept for benchmarks, so that it is in no list copied from an example. */
export const DEFAULT_IP = "198.18.0.1";
const MAX_BODY_LENGTH = 2 ** 20;

const MAX_HEADERS = 100;
const MAX_TEXT_LENGTH = 32 * 1024;
const SCHEME = /^[a-z][a-z\d+.-]*:\/\//i;

export const siteSchema = v.pipe(
  text(300),
  v.regex(/^https?:\/\/[^/?#\s]+\/?$/i, 'must be a scheme and a host, such as "https://example.com"'),
  v.transform((site) => site.toLowerCase().replace(/\/$/, "")),
);

const texts = (...names: string[]) => v.entriesFromList(names, v.optional(text(256)));
const switches = (...names: string[]) => v.entriesFromList(names, v.optional(v.boolean()));

/** What rules read of `request.cf`. */
const propertiesSchema = v.strictObject({
  ...texts("city", "region", "regionCode", "postalCode", "metroCode", "latitude", "longitude", "timezone"),
  ...texts("continent", "httpProtocol", "tlsVersion", "tlsCipher", "verifiedBotCategory"),
  tlsClientAuth: v.optional(v.strictObject(texts("certPresented", "certVerified", "certRevoked"))),
  botManagement: v.optional(
    v.strictObject({
      ...texts("ja3Hash", "ja4"),
      ...switches("verifiedBot", "staticResource", "corporateProxy"),
      score: v.optional(wholeNumber(1, 99)),
      detectionIds: v.optional(listOf(wholeNumber(0, 2 ** 32 - 1), 100)),
    }),
  ),
});

export const requestEntries = {
  url: v.pipe(
    text(MAX_TEXT_LENGTH),
    v.trim(),
    v.nonEmpty(),
    v.regex(/^\P{Cc}*$/u, "a URL cannot hold a line break or other control character; write it as %XX"),
    v.check((url) => !SCHEME.test(url) || /^https?:/i.test(url), "must start with https://, http:// or /"),
  ),
  method: v.optional(v.pipe(text(32), v.regex(/^[a-z][\w-]*$/i, 'must be a word such as "POST"'))),
  headers: v.optional(
    v.pipe(
      v.record(
        headerName,
        v.nullable(
          v.pipe(text(MAX_TEXT_LENGTH), v.regex(/^[^\0\r\n]*$/, "a header's value cannot hold a line break")),
        ),
      ),
      v.maxEntries(MAX_HEADERS, `a request has at most ${MAX_HEADERS} headers`),
    ),
  ),
  body: v.optional(text(MAX_BODY_LENGTH)),
  ip: v.optional(
    v.pipe(
      v.string(),
      v.check((ip) => canonicalAddress(ip) !== undefined, 'must be an address such as "192.0.2.7"'),
    ),
  ),
  country: v.optional(v.pipe(v.string(), v.regex(/^[a-z][a-z1]$/i, 'must be two letters, such as "DE"'))),
  asn: v.optional(wholeNumber(0, 2 ** 32 - 1)),
  cf: v.optional(propertiesSchema),
};

/** `bytes` stands in for a body that is not text. */
export function offlineRequest(typed: TypedRequest, site = DEFAULT_SITE, bytes?: Uint8Array): OfflineRequest {
  const url = wholeUrl(typed.url, site);
  const body = bytes ?? (typed.body === undefined ? undefined : utf8(typed.body));
  const headers = new Map<string, string | null>([
    ["host", authorityOf(url)],
    ["user-agent", "merlon"],
    ["accept", "*/*"],
  ]);
  if (body) {
    headers.set("content-type", "application/x-www-form-urlencoded");
    headers.set("content-length", String(body.length));
  }
  for (const [name, value] of Object.entries(typed.headers ?? {})) headers.set(name.toLowerCase(), value);
  return {
    // A server builds the URL from the Host header.
    url: url.replace(/\/\/[^/]*/, (written) => (headers.get("host") ? `//${headers.get("host")}` : written)),
    method: typed.method?.toUpperCase() ?? (body ? "POST" : "GET"),
    headers: headersOf([...headers].filter((pair): pair is [string, string] => pair[1] !== null)),
    cf: {
      clientIp: typed.ip ?? DEFAULT_IP,
      asn: typed.asn,
      httpProtocol: "HTTP/1.1",
      ...placeOf(typed.country),
      ...typed.cf,
    },
    body,
  };
}

/** Gives a URL a scheme in lower case, a host and a path, and otherwise leaves it as written. */
export function wholeUrl(url: string, site: string): string {
  if (url.startsWith("/")) return site + url;
  const whole = SCHEME.test(url) ? url : `https://${url}`;
  return whole.replace(/^(\w+):\/\/([^/?#]*)\/?/, (_, scheme, host) => `${scheme.toLowerCase()}://${host}/`);
}

/** Takes a whole URL. */
function authorityOf(url: string): string {
  return url.split("/", 3)[2] ?? "";
}
