// The common and combined formats of nginx and Apache, with or without the virtual host in front.

import { wholeUrl } from "../../worker/trace/request.ts";
import { canonicalAddress } from "../../worker/util/address.ts";
import {
  BAD_HEADER,
  BAD_TIME,
  type Detail,
  loggedHeaders,
  NOT_HTTP,
  protocolOf,
  REQUEST_LINE,
  type Read,
  targetFault,
  timeOf,
  type Unreadable,
  unescaped,
} from "./entry.ts";

const QUOTED = String.raw`"([^"\\]*(?:\\.[^"\\]*)*)"`;
/** A client chooses its user name, but a quote in it is escaped, so it cannot forge this. A process id or the host may follow. */
const TIME = /\s\[([^[\]]{1,40})\]\s+(?:\d+\s+|((?:[\w-]+\.)+[a-z]+)\s+){0,2}(?=")/i;
const REST = new RegExp(
  String.raw`^${QUOTED}\s+(\d{3}|-)\s+(?:\d+|-)(?:(?:\s+[\d.]+){0,4}\s+${QUOTED}\s+${QUOTED}(?:\s+${QUOTED})?)?((?:\s|(?<=")\w+=).*)?$`,
  "s",
);
const HOST_NAME = /^(?:[\w-]+\.)+[a-z][\w-]*(?::\d+)?$/i;
/** `$upstream_addr`: a private address with its port. */
const UPSTREAM = /^(?:(?:10|127|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.]+|\[::1\]):\d+/;
const USER_AGENT = /^[a-z][\w-]*\/\d/i;

const NOT_A_LOG_LINE: Unreadable = { cause: "it is not in the common or combined log format" };
const CUT_SHORT: Unreadable = { cause: "it starts as a log line, but is cut short or has other fields" };
const UNCLEAR_CLIENT: Unreadable = {
  cause: "it is unclear which field is the client's address. Give --format",
};
const UNCLEAR_AGENT: Unreadable = {
  cause: "the User-Agent is not where the combined format has it. Give --format",
};

export interface AccessLogMemory {
  /** Whether a line began with a host's name, so that an address in that place is a host too. */
  hasVirtualHosts?: boolean;
}

/** `site` supplies the scheme and host where the line has none. */
export function readAccessLine(line: string, site: string, memory: AccessLogMemory = {}): Read {
  const stamp = TIME.exec(line);
  if (!stamp) return NOT_A_LOG_LINE;
  const who = peersOf(line.slice(0, stamp.index), site, memory);
  if ("cause" in who) return who;
  const host = who.host ?? stamp[2];
  const time = timeOf(stamp[1] ?? "");
  if (Number.isNaN(time)) return BAD_TIME;
  const rest = REST.exec(line.slice(stamp.index + stamp[0].length));
  if (!rest) return CUT_SHORT;
  const [, requestLine = "", status, referer, userAgent, last, tail] = rest;
  const forwardedFor = who.forwardedFor ?? last;
  // Half of the combined format would otherwise pass for a client with no User-Agent.
  if (userAgent === undefined && tail?.trimStart().startsWith('"')) return CUT_SHORT;
  const isMisplaced =
    userAgent === undefined
      ? tail?.includes('"Mozilla/')
      : /^(?:-?$|https?:)/.test(userAgent) &&
        (USER_AGENT.test(referer ?? "") ||
          last?.startsWith("Mozilla/") ||
          (HOST_NAME.test(referer ?? "") && USER_AGENT.test(last ?? "")));
  if (isMisplaced) return UNCLEAR_AGENT;
  const [, method, target = "", version = "HTTP/0.9"] = REQUEST_LINE.exec(unescaped(requestLine)) ?? [];
  if (!method) return NOT_HTTP;
  const fault = targetFault(target);
  if (fault) return fault;

  const pairs: [string, string][] = [];
  if (referer && referer !== "-") pairs.push(["referer", unescaped(referer)]);
  if (userAgent && userAgent !== "-") pairs.push(["user-agent", unescaped(userAgent)]);
  // nginx's packaged format ends with this header. Other formats put other things there.
  const lastHop = forwardedFor?.split(",").at(-1)?.trim() ?? "";
  if (forwardedFor && canonicalAddress(lastHop) && !UPSTREAM.test(forwardedFor))
    pairs.push(["x-forwarded-for", forwardedFor]);
  const headers = loggedHeaders(pairs);
  if (!headers) return BAD_HEADER;

  const records: Detail[] = userAgent === undefined ? ["time"] : ["time", "referer", "user agent"];
  if (host) records.push("host");
  if (canonicalAddress(who.client)) records.push("address");
  return {
    url: wholeUrl(target, host ? siteOf(host, site) : site),
    method: method.toUpperCase(),
    headers,
    cf: { clientIp: who.client, httpProtocol: protocolOf(version) },
    time,
    response: { status: Number(status) },
    records,
  };
}

interface Peers {
  client: string;
  host?: string | undefined;
  forwardedFor?: string | undefined;
}

/** Reads `[host] client ident user`. A user's name may hold spaces, and the client may be a chain of addresses. */
function peersOf(text: string, site: string, memory: AccessLogMemory): Peers | Unreadable {
  // Elastic Beanstalk puts X-Forwarded-For in brackets after the peer.
  const [, peer = "", forwardedFor] = /^(\S+) \(([^()]*)\) \S+ /.exec(text) ?? [];
  if (canonicalAddress(peer)) return { client: peer, forwardedFor };
  const words = text.trim().replaceAll(", ", ",").split(/\s+/);
  const [first = "", second = "", third] = words.slice(0, 3).map((word) => word.split(",", 1)[0]);
  if (third === undefined || (second !== "-" && third !== "-" && words.length > 3)) return NOT_A_LOG_LINE;
  const [firstIsAddress, secondIsAddress] = [first, second].map(canonicalAddress);

  if (firstIsAddress && !secondIsAddress) {
    // Where the ident should be, lighttpd and others write the host.
    if (HOST_NAME.test(second)) return { client: first, host: second };
    return second === "-" || words.length === 3 ? { client: first } : UNCLEAR_CLIENT;
  }
  if (firstIsAddress) {
    // Two addresses may as well be a proxy and its client, in either order.
    const isHost = memory.hasVirtualHosts || /:(?:80|443)$/.test(first) || site.endsWith(`//${first}`);
    return isHost ? { host: first, client: second } : UNCLEAR_CLIENT;
  }
  if (secondIsAddress) {
    if (first === "-") return { client: second };
    if (!/^[\w.*-]+(?::\d+)?$/.test(first)) return UNCLEAR_CLIENT;
    memory.hasVirtualHosts = true;
    // `_` is the name of nginx's catch-all server.
    return { host: first === "_" ? undefined : first, client: second };
  }
  // The server logs its clients by name, or has none to log.
  if (/\d\.\d+\.\d+\.\d+(?:\s|$)/.test(text)) return UNCLEAR_CLIENT;
  return second === "-" || words.length === 3 ? { client: first } : { host: first, client: second };
}

/** The logged port is the server's own. Only the two usual ones say how the visitor came. */
function siteOf(virtualHost: string, site: string): string {
  const [, host, port] = /^(.*?)(?::(\d+))?$/s.exec(virtualHost) ?? [];
  const scheme = port === "80" ? "http" : port === "443" ? "https" : site.slice(0, site.indexOf(":"));
  return `${scheme}://${host}`;
}
