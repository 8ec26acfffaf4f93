// Most formats are read into nginx's variables, such as `remote_addr` and `http_referer`, and become a request here.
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
} from "./entry.ts";

/** A variable that the log does not record is absent. One that the request lacked is empty, or `-`. */
export type Variables = Record<string, string | undefined>;

const DETAILS: [Detail, string][] = [
  ["user agent", "http_user_agent"],
  ["referer", "http_referer"],
  ["cookies", "http_cookie"],
  ["TLS details", "ssl_protocol"],
];
const BAD_CLIENT: Unreadable = { cause: "what should be the client's address is not one. Give --format" };
const BAD_STATUS: Unreadable = { cause: "what should be the status is not one. Give --format" };

export function requestFrom(variables: Variables, site: string): Read {
  const first = (...names: string[]) =>
    names.map((name) => variables[name]).find((value) => value && value !== "-");
  const [, lineMethod, lineTarget, lineVersion] = REQUEST_LINE.exec(first("request") ?? "") ?? [];
  const method = first("request_method") ?? lineMethod;
  const target = lineTarget ?? withQuery(first("request_uri", "uri"), first("args", "query_string"));
  if (!method || !target || !/^[\w-]+$/.test(method)) return NOT_HTTP;
  const fault = targetFault(target);
  if (fault) return fault;

  const stamp = first("time_iso8601", "time_local", "msec");
  const time = stamp === undefined ? undefined : timeOf(stamp);
  if (Number.isNaN(time)) return BAD_TIME;
  const status = first("status") ?? "0";
  if (!/^\d{1,3}$/.test(status)) return BAD_STATUS;
  // A format that leaves out the peer logs what its proxy said instead.
  const peer = first("remote_addr", "realip_remote_addr");
  const client =
    peer ?? first("http_cf_connecting_ip", "http_x_real_ip", "http_x_forwarded_for")?.split(",")[0];
  const address = client && canonicalAddress(client);
  // A server always has a peer, so a dash in its place means that the fields are out of step.
  if (!client && variables.remote_addr === "-") return BAD_CLIENT;
  if (peer && !address && !/^(?:unix:|[\w.-]*[a-z])$/i.test(peer)) return BAD_CLIENT;

  const headers = loggedHeaders(
    Object.entries(variables).flatMap(([name, value]): [string, string][] =>
      name.startsWith("http_") && name !== "http_host" && value && value !== "-"
        ? [[name.slice("http_".length).replaceAll("_", "-"), value]]
        : [],
    ),
  );
  if (!headers) return BAD_HEADER;

  const [siteScheme, siteHost] = site.split("://");
  const written = first("scheme")?.toLowerCase();
  const scheme = written === "http" || written === "https" ? written : siteScheme;
  // `_` is the name of nginx's catch-all server.
  const host = first("http_host", "host") ?? first("server_name")?.replace(/^_$/, "");
  const version = lineVersion ?? first("server_protocol");
  const records = DETAILS.filter(([, name]) => variables[name] !== undefined).map(([detail]) => detail);
  if (time !== undefined) records.push("time");
  if (address) records.push("address");
  if (host || !target.startsWith("/")) records.push("host");
  return {
    url: wholeUrl(target, `${scheme}://${host || siteHost}`).replace(USUAL_PORT, "$1$2/"),
    method: method.toUpperCase(),
    headers,
    cf: {
      clientIp: client ?? "",
      httpProtocol: version && protocolOf(version),
      tlsVersion: first("ssl_protocol"),
      tlsCipher: first("ssl_cipher"),
    },
    time,
    response: { status: Number(status) },
    records,
  };
}

const USUAL_PORT = /^(?:(https:\/\/[^/]*):443|(http:\/\/[^/]*):80)\//;

function withQuery(path: string | undefined, query = ""): string | undefined {
  return path && query && !path.includes("?") ? path + query.replace(/^\??/, "?") : path;
}

/** The variable that holds a request header. */
export const headerVariable = (name: string) => `http_${name.toLowerCase().replaceAll("-", "_")}`;
