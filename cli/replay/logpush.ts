// Cloudflare's JSON logs: the `http_requests` and `firewall_events` datasets of Logpush.
import { placeOf } from "../../worker/trace/geography.ts";
import { wholeUrl } from "../../worker/trace/request.ts";
import { asNumber, asObject, asText, type JsonObject } from "../loose-json.ts";
import {
  BAD_HEADER,
  BAD_TIME,
  type Detail,
  loggedHeaders,
  protocolOf,
  type Read,
  targetFault,
  timeOf,
  type Unreadable,
} from "./entry.ts";

/** A job chooses its fields, so each record shows what it has. */
const FIELDS_OF: [Detail, string[]][] = [
  ["host", ["ClientRequestHost"]],
  ["address", ["ClientIP"]],
  ["location", ["ClientCountry"]],
  ["network", ["ClientASN"]],
  ["user agent", ["ClientRequestUserAgent"]],
  ["referer", ["ClientRequestReferer"]],
  ["cookies", ["Cookies"]],
  ["headers", ["RequestHeaders"]],
  ["TLS details", ["ClientSSLProtocol"]],
  ["bot signals", ["BotScore", "VerifiedBotCategory"]],
];
const FROM_CACHE = ["hit", "stale", "updating"];
/** By name and by number. */
const VISITS = ["eyeball", "1", "orangeToOrange", "9", "unknown"];
const SUBREQUEST: Unreadable = { cause: "a Worker or Cloudflare itself made the request", notAVisit: true };
const NO_TARGET: Unreadable = { cause: "the JSON has neither ClientRequestURI nor ClientRequestPath" };
const NO_METHOD: Unreadable = { cause: "the JSON has no ClientRequestMethod" };

export function readLogpushRecord(value: unknown, site: string): Read {
  const record = asObject(value);
  if (!isVisit(record)) return SUBREQUEST;
  const target = asText(record.ClientRequestURI) ?? joinedTarget(record);
  if (target === undefined) return NO_TARGET;
  const method = asText(record.ClientRequestMethod)?.toUpperCase();
  if (!method || !/^[\w-]+$/.test(method)) return NO_METHOD;
  const fault = targetFault(target);
  if (fault) return fault;
  const stamp = record.EdgeStartTimestamp ?? record.Datetime ?? record.EdgeEndTimestamp ?? undefined;
  const time = stamp === undefined ? undefined : timeOf(String(asNumber(stamp) ?? asText(stamp)));
  if (Number.isNaN(time)) return BAD_TIME;
  const headers = loggedHeaders(headersIn(record));
  if (!headers) return BAD_HEADER;

  const [siteScheme, siteHost] = site.split("://");
  const written = record.ClientSSLProtocol === "none" ? "http" : asText(record.ClientRequestScheme);
  const scheme = written === "http" || written === "https" ? written : siteScheme;
  const records = FIELDS_OF.filter(([, fields]) => fields.some((field) => field in record)).map(
    ([name]) => name,
  );
  return {
    url: wholeUrl(target, `${scheme}://${asText(record.ClientRequestHost) ?? siteHost}`),
    method,
    headers,
    cf: propertiesIn(record),
    time,
    response: {
      status: asNumber(record.EdgeResponseStatus) ?? 0,
      headers: loggedHeaders(textPairs(record.ResponseHeaders)),
      cached: FROM_CACHE.includes(asText(record.CacheCacheStatus) ?? ""),
    },
    records: time === undefined ? records : [...records, "time"],
  };
}

function joinedTarget({ ClientRequestPath, ClientRequestQuery }: JsonObject): string | undefined {
  const path = asText(ClientRequestPath);
  const query = asText(ClientRequestQuery)?.replace(/^\??/, "?") ?? "";
  return path && path + query;
}

/** A Worker's own fetches, and Cloudflare's, are logged beside the visits that caused them. */
function isVisit({ ClientRequestSource, WorkerSubrequest, ParentRayID }: JsonObject): boolean {
  if (WorkerSubrequest === true || WorkerSubrequest === "true") return false;
  const source = asText(ClientRequestSource) ?? asNumber(ClientRequestSource);
  if (source) return VISITS.includes(String(source));
  return /^0*$/.test(asText(ParentRayID) ?? "");
}

function textPairs(value: unknown): [string, string][] {
  return Object.entries(asObject(value)).filter(
    (pair): pair is [string, string] => typeof pair[1] === "string",
  );
}

function headersIn(record: JsonObject): [string, string][] {
  const cookies = textPairs(record.Cookies).map(([name, value]) => `${name}=${value}`);
  const named = textPairs({
    "user-agent": asText(record.ClientRequestUserAgent),
    referer: asText(record.ClientRequestReferer),
    cookie: asText(cookies.join("; ")),
  });
  const custom = textPairs(record.RequestHeaders).map(
    ([name, value]) => [name.toLowerCase(), value] as const,
  );
  return [...new Map([...named, ...custom])];
}

/** The record in the shape of `request.cf`. */
function propertiesIn(record: JsonObject) {
  const score = asNumber(record.BotScore);
  const verifiedBotCategory = asText(record.VerifiedBotCategory);
  const protocol = asText(record.ClientRequestProtocol);
  return {
    clientIp: asText(record.ClientIP) ?? "",
    httpProtocol: protocol && protocolOf(protocol),
    ...placeOf(asText(record.ClientCountry)),
    city: asText(record.ClientCity),
    regionCode: asText(record.ClientRegionCode),
    latitude: asText(record.ClientLatitude),
    longitude: asText(record.ClientLongitude),
    asn: asNumber(record.ClientASN),
    tlsVersion: asText(record.ClientSSLProtocol),
    tlsCipher: asText(record.ClientSSLCipher),
    verifiedBotCategory,
    // A score of 0 means that none was computed.
    botManagement: score
      ? {
          score,
          verifiedBot: verifiedBotCategory !== undefined,
          ja3Hash: asText(record.JA3Hash),
          ja4: asText(record.JA4),
        }
      : undefined,
  };
}
