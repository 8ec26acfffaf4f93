// The JSON logs of Caddy, Traefik and nginx, each read into nginx's variables.
import { canonicalAddress } from "../../worker/util/address.ts";
import { asArray, asObject, asText, isObject, type JsonObject } from "../loose-json.ts";
import type { Read, Unreadable } from "./entry.ts";
import { headerVariable, requestFrom, type Variables } from "./variables.ts";

const NOT_AN_ACCESS: Unreadable = { cause: "it is one of the server's own messages", notAVisit: true };
const noKeyFor = (what: string): Unreadable => ({
  cause: `the JSON has no key that is known to hold ${what}. Give --format`,
});

export const scalar = (value: unknown) =>
  typeof value === "string" || typeof value === "number" ? String(value) : undefined;
/** Both servers write this in place of a secret. */
const isShown = (value: string | undefined) => value !== "REDACTED";

export function readCaddyRecord(record: JsonObject, site: string): Read {
  // A request that fails is in the error log as well.
  if (!isObject(record.request) || /^http\.(?:log\.error|handlers)/.test(asText(record.logger) ?? ""))
    return NOT_AN_ACCESS;
  const { request } = record;
  const variables: Variables = { http_user_agent: "", http_referer: "" };
  for (const [name, values] of Object.entries(asObject(request.headers)))
    variables[headerVariable(name)] = asArray(values).map(scalar).filter(isShown).join(", ") || undefined;
  const read = requestFrom(
    {
      ...variables,
      // Caddy has already looked behind the proxies that it trusts.
      remote_addr: scalar(request.client_ip ?? request.remote_ip ?? request.remote_addr),
      request_method: scalar(request.method),
      request_uri: scalar(request.uri),
      host: scalar(request.host),
      scheme: request.tls ? "https" : undefined,
      server_protocol: scalar(request.proto),
      status: scalar(record.status),
      msec: scalar(record.ts),
    },
    site,
  );
  return "cause" in read || !request.headers ? read : { ...read, records: [...read.records, "headers"] };
}

export function readTraefikRecord(record: JsonObject, site: string): Read {
  if (!("RequestMethod" in record)) return NOT_AN_ACCESS;
  const variables: Variables = {};
  for (const [key, value] of Object.entries(record))
    if (key.startsWith("request_") && isShown(scalar(value)))
      variables[headerVariable(key.slice("request_".length))] = scalar(value);
  // ClientHost is the whole of X-Forwarded-For where Traefik trusts that.
  const host = scalar(record.ClientHost) ?? "";
  const isChain = host.includes(",");
  return requestFrom(
    {
      ...variables,
      ...(isChain && { http_x_forwarded_for: host }),
      remote_addr: isChain || !host ? scalar(record.ClientAddr) : host,
      request_method: scalar(record.RequestMethod),
      request_uri: scalar(record.RequestPath),
      host: scalar(record.RequestHost ?? record.RequestAddr),
      scheme: scalar(record.RequestScheme),
      server_protocol: scalar(record.RequestProtocol),
      status: scalar(record.DownstreamStatus),
      time_iso8601: scalar(record.StartUTC ?? record.StartLocal ?? record.time),
    },
    site,
  );
}

/** Whoever writes a JSON `log_format` chooses its keys. These are the usual ones, the surest first. */
const KEYS = {
  remote_addr: "remoteaddr remoteip remoteaddress clientip clientaddr clientaddress client srcip sourceip ip",
  request: "request requestline",
  request_method: "requestmethod method httpmethod verb",
  request_uri: "requesturi requesturl url uri requestpath path",
  args: "args querystring requestquery query",
  host: "httphost host vhost requesthost domain",
  server_name: "servername",
  scheme: "scheme requestscheme",
  server_protocol: "serverprotocol requestproto requestprotocol protocol proto",
  status: "status statuscode responsestatus httpstatus responsecode",
  time_iso8601: "timeiso8601 timelocal msec timestamp time ts datetime",
  http_user_agent: "httpuseragent useragent agent ua",
  http_referer: "httpreferer httpreferrer referer referrer",
  http_x_forwarded_for: "httpxforwardedfor xforwardedfor forwardedfor xff",
  ssl_protocol: "sslprotocol",
  ssl_cipher: "sslcipher",
};
const ALIASES = Object.entries(KEYS).map(([name, keys]) => [name, keys.split(" ")] as const);
const NOT_HEADERS = /^http_(?:host|method|status|version|protocol|referrer)/;

export function readNginxRecord(record: JsonObject, site: string): Read {
  const values = new Map<string, string>();
  const variables: Variables = {};
  // Some formats group their keys, as under `request` or `httpRequest`. An upstream's are not the visitor's.
  const groups = ["request", "httpRequest", "http", "nginx"].map((key) => asObject(record[key]));
  for (const [key, value] of [record, ...groups].flatMap(Object.entries)) {
    const text = scalar(value);
    if (text === undefined) continue;
    values.set(key.toLowerCase().replace(/[^a-z\d]/g, ""), text);
    if (/^http_\w+$/.test(key) && !NOT_HEADERS.test(key)) variables[key] = text;
  }
  for (const [name, keys] of ALIASES) {
    const found = keys.flatMap((key) => values.get(key) ?? []);
    const filled = found.filter((text) => text !== "" && text !== "-");
    // Logstash's convention has the server's own address under `host`, and the Host under another key.
    const named = name === "host" ? filled.find((text) => !canonicalAddress(text)) : undefined;
    variables[name] = named ?? filled[0] ?? found[0];
  }
  // `request` may be the whole request line, or only its target.
  if (variables.request?.startsWith("/")) variables.request_uri = variables.request;
  if (!variables.request && !variables.request_uri)
    return record.level && record.msg ? NOT_AN_ACCESS : noKeyFor("the request");
  if (variables.request_method === undefined && variables.request_uri && !variables.request?.includes(" "))
    return noKeyFor("the method");
  const hasAddress = () => [...values.values()].some((text) => canonicalAddress(text));
  const forwarded =
    variables.http_x_forwarded_for ?? variables.http_cf_connecting_ip ?? variables.http_x_real_ip;
  return (variables.remote_addr ?? forwarded) === undefined && hasAddress()
    ? noKeyFor("the client's address")
    : requestFrom(variables, site);
}
