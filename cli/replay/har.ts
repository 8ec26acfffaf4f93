// One entry of a HAR file, as a browser's developer tools save it.

import { DEFAULT_IP, wholeUrl } from "../../worker/trace/request.ts";
import { utf8 } from "../../worker/util/bytes.ts";
import { asArray, asNumber, asObject, asText, type JsonObject } from "../loose-json.ts";
import {
  BAD_HEADER,
  BAD_TIME,
  type Detail,
  isoTime,
  loggedHeaders,
  protocolOf,
  type Read,
  targetFault,
  type Unreadable,
} from "./entry.ts";

const RECORDS: Detail[] = ["host", "user agent", "referer", "cookies", "headers", "body"];
const NO_REQUEST: Unreadable = { cause: "the entry has no request with a method and a URL" };
const NOT_HTTP: Unreadable = { cause: "the URL is not one that a server is asked for, as with data:" };

export function readHarEntry(value: unknown): Read {
  const entry = asObject(value);
  const request = asObject(entry.request);
  const url = asText(request.url)?.replace(/^ws(s?):/i, "http$1:");
  const method = asText(request.method)?.toUpperCase();
  if (!url || !method || !/^[\w-]+$/.test(method)) return NO_REQUEST;
  const fault = /^https?:\/\//i.test(url) ? targetFault(url) : NOT_HTTP;
  if (fault) return fault;
  const started = asText(entry.startedDateTime);
  const time = started === undefined ? undefined : isoTime(started);
  if (Number.isNaN(time)) return BAD_TIME;
  const post = asObject(request.postData);
  const headers = loggedHeaders(requestHeaders(request, asText(post.mimeType)));
  if (!headers) return BAD_HEADER;

  const response = asObject(entry.response);
  const version = asText(request.httpVersion);
  return {
    url: wholeUrl(url, ""),
    method,
    headers,
    // One browser made them all, from an address that it does not know.
    cf: { clientIp: DEFAULT_IP, httpProtocol: version && protocolOf(version) },
    body: bodyOf(post),
    time,
    response: { status: asNumber(response.status) ?? 0, headers: loggedHeaders(headerPairs(response)) },
    records: time === undefined ? RECORDS : [...RECORDS, "time"],
  };
}

function pairsIn(list: unknown): [string, string][] {
  return asArray(list)
    .map(asObject)
    .map(({ name, value }) => [asText(name) ?? "", asText(value) ?? ""]);
}

/** Without HTTP/2's pseudo-headers. */
function headerPairs({ headers }: JsonObject): [string, string][] {
  return pairsIn(headers).filter(([name]) => !name.startsWith(":"));
}

/** Some tools list the cookies and the body's type only apart from the headers. */
function requestHeaders(request: JsonObject, mimeType: string | undefined): [string, string][] {
  const pairs = headerPairs(request);
  const lacks = (wanted: string) => !pairs.some(([name]) => name.toLowerCase() === wanted);
  const cookies = pairsIn(request.cookies).map((pair) => pair.join("="));
  if (cookies.length > 0 && lacks("cookie")) pairs.push(["cookie", cookies.join("; ")]);
  if (mimeType && lacks("content-type")) pairs.push(["content-type", mimeType]);
  return pairs;
}

function bodyOf({ text, params, encoding }: JsonObject): Uint8Array {
  const written = asText(text);
  if (written === undefined) return utf8(new URLSearchParams(pairsIn(params)).toString());
  return encoding === "base64" ? Buffer.from(written, "base64") : utf8(written);
}
