// The common and combined formats of nginx and Apache, with or without the virtual host in front.

import { wholeUrl } from "../../worker/trace/request.ts";
import { canonicalAddress } from "../../worker/util/address.ts";
import {
  BAD_HEADER,
  BAD_TIME,
  type Detail,
  isoTime,
  type LoggedRequest,
  loggedHeaders,
  protocolOf,
  targetFault,
  type Unreadable,
} from "./entry.ts";

const QUOTED = String.raw`"([^"\\]*(?:\\.[^"\\]*)*)"`;
/** A client chooses its user name, but a quote in it is escaped, so it cannot forge this. */
const TIME = /\s\[([^[\]]{1,40})\]\s+(?=")/;
const REST = new RegExp(
  String.raw`^${QUOTED}\s+(\d{3}|-)\s+(?:\d+|-)(?:\s+${QUOTED}\s+${QUOTED}(?:\s+${QUOTED})?)?(\s.*)?$`,
  "s",
);
const REQUEST_LINE = /^([A-Za-z][\w-]{0,31}) (.+?)(?: (HTTP\/\d(?:\.\d)?))?$/s;
const COMMON_TIME = /^(\d\d?)\/([a-z]{3})\/(\d{4}):(\d\d:\d\d:\d\d(?:\.\d+)?)(?: ([+-]\d{4}))?$/i;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const ESCAPE = /(?:\\x[0-9a-f]{2})+|\\u[0-9a-f]{4}|\\./gi;
const LETTER_ESCAPES: Record<string, string> = { b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

const NOT_A_LOG_LINE: Unreadable = { cause: "it is not in the common or combined log format" };
const CUT_SHORT: Unreadable = { cause: "it starts as a log line, but is cut short or has other fields" };
const NOT_HTTP: Unreadable = { cause: "the client sent nothing, or something other than HTTP" };

/** `site` supplies the scheme and host where the line has none. */
export function readAccessLine(line: string, site: string): LoggedRequest | Unreadable {
  const stamp = TIME.exec(line);
  const who = stamp && peersOf(line.slice(0, stamp.index));
  if (!stamp || !who) return NOT_A_LOG_LINE;
  const time = timeOf(stamp[1] ?? "");
  if (Number.isNaN(time)) return BAD_TIME;
  const rest = REST.exec(line.slice(stamp.index + stamp[0].length));
  if (!rest) return CUT_SHORT;
  const [, requestLine = "", status, referer, userAgent, forwardedFor, tail] = rest;
  // Half of the combined format would otherwise pass for a client with no User-Agent.
  if (userAgent === undefined && tail?.trimStart().startsWith('"')) return CUT_SHORT;
  const [, method, target = "", version = "HTTP/0.9"] = REQUEST_LINE.exec(unescaped(requestLine)) ?? [];
  if (!method) return NOT_HTTP;
  const fault = targetFault(target);
  if (fault) return fault;

  const pairs: [string, string][] = [];
  if (referer && referer !== "-") pairs.push(["referer", unescaped(referer)]);
  if (userAgent && userAgent !== "-") pairs.push(["user-agent", unescaped(userAgent)]);
  // nginx's packaged format ends with this header. Other formats put other things there.
  if (forwardedFor && canonicalAddress(forwardedFor.split(",").at(-1)?.trim() ?? "")) {
    pairs.push(["x-forwarded-for", forwardedFor]);
  }
  const headers = loggedHeaders(pairs);
  if (!headers) return BAD_HEADER;

  const records: Detail[] = userAgent === undefined ? ["time"] : ["time", "referer", "user agent"];
  if (who.host) records.push("host");
  if (canonicalAddress(who.client)) records.push("address");
  return {
    url: wholeUrl(target, who.host ? siteOf(who.host, site) : site),
    method: method.toUpperCase(),
    headers,
    cf: { clientIp: who.client, httpProtocol: protocolOf(version) },
    time,
    response: { status: Number(status) },
    records,
  };
}

/** Reads `[host] client ident user`. A user's name may hold spaces, and the client may be a chain of addresses. */
function peersOf(text: string): { host?: string; client: string } | undefined {
  const words = text.trim().replaceAll(", ", ",").split(/\s+/);
  const [first = "", second = "", third] = words.slice(0, 3).map((word) => word.split(",", 1)[0]);
  if (third === undefined) return undefined;
  if (second === "-" || words.length === 3) return { client: first };
  return third === "-" ? { host: first, client: second } : undefined;
}

/** The logged port is the server's own. Only the two usual ones say how the visitor came. */
function siteOf(virtualHost: string, site: string): string {
  const [, host, port] = /^(.*?)(?::(\d+))?$/s.exec(virtualHost) ?? [];
  const scheme = port === "80" ? "http" : port === "443" ? "https" : site.slice(0, site.indexOf(":"));
  return `${scheme}://${host}`;
}

function timeOf(text: string): number {
  const [, day, name = "", year, clock, zone = "Z"] = COMMON_TIME.exec(text) ?? [];
  if (!day) return isoTime(text);
  const month = String(MONTHS.indexOf(name.toLowerCase()) + 1);
  return isoTime(`${year}-${month.padStart(2, "0")}-${day.padStart(2, "0")}T${clock}${zone}`);
}

/** nginx writes `\xHH`, or JSON's escapes if told to. Apache also writes `\"`, `\\` and C's letters. */
function unescaped(text: string): string {
  return text.replace(ESCAPE, (found) => {
    const kind = found.charAt(1);
    if (found.length === 2) return LETTER_ESCAPES[kind] ?? ('"\\/'.includes(kind) ? kind : found);
    const hex = found.replace(/\\./g, "");
    return kind === "u" ? String.fromCharCode(Number.parseInt(hex, 16)) : Buffer.from(hex, "hex").toString();
  });
}
