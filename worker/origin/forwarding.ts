// What changes in the headers as a request and its response cross the proxy.

import { applyHeaderEdits } from "../http/header-edits.ts";
import { isFieldName, tokensOf } from "../http/tokens.ts";
import { isPseudoIpv4 } from "../pipeline/arrival.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { runtimeOf } from "../runtime.ts";
import { canonicalAddress } from "../util/address.ts";
import type { UrlBackend } from "./backend.ts";

const HOP_BY_HOP = [
  "connection",
  "keep-alive",
  "proxy-authenticate",
  "proxy-authentication-info",
  "proxy-authorization",
  "proxy-connection",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
];

/** Headers that origins believe because a proxy is meant to have set them. None is part of the cache key. */
const CLAIMS = [
  "x-forwarded(?:-.*)?",
  "forwarded(?:-for)?",
  "x-original-.*",
  "x-rewrite-url",
  "x-host",
  "x-real-ip",
  "(?:x-|true-|x-cluster-)?client-ip",
  "cf-connecting-ip(?:v6)?",
  "x-url-scheme",
  "x-scheme",
  "front-end-https",
  "x-middleware-subrequest",
  "(?:x-)?merlon-.*",
  "proxy",
];

/** CGI turns dashes into underscores, so to many origins the two spellings are one header. */
const anyOf = (patterns: string[]) => new RegExp(`^(?:${patterns.join("|").replaceAll("-", "[-_]")})$`);
const DROPPED = [...HOP_BY_HOP, ...CLAIMS, "host", "expect"];
const DROPPED_FROM_WRITES = anyOf(DROPPED);
// Applications tunnel PUT through POST with a method override. On a read, it would poison the cache.
const DROPPED_FROM_READS = anyOf([...DROPPED, "x-(?:http-)?method(?:-override)?", "content-length"]);

export const isRead = (method: string) => method === "GET" || method === "HEAD";

/** The request's headers as the origin gets them. */
export function forwardedHeaders({ facts, env, viaTrustedProxy, requestHeaderEdits }: Exchange): Headers {
  const headers = new Headers(facts.headers.raw);
  const dropped = isRead(facts.method) ? DROPPED_FROM_READS : DROPPED_FROM_WRITES;
  const list = facts.headers.list;
  for (let index = 0; index < list.length; index += 2) {
    const name = list[index] ?? "";
    if (!dropped.test(name)) continue;
    if (name === "connection") dropNamedByConnection(headers);
    headers.delete(name);
  }
  if (facts.clientIp !== undefined) {
    const isVouchedFor = viaTrustedProxy || runtimeOf(env).setsConnectingIp;
    const client = (isVouchedFor && pseudoIpv4Of(facts)) || facts.clientIp;
    const chain = viaTrustedProxy ? facts.headers.get("x-forwarded-for") : null;
    headers.set("x-forwarded-for", chain ? provenHops(chain, client) : client);
    headers.set("x-real-ip", client);
    if (runtimeOf(env).setsConnectingIp) headers.set("cf-connecting-ip", client);
    if (client !== facts.clientIp) headers.set("cf-connecting-ipv6", facts.clientIp);
  }
  headers.set("x-forwarded-host", facts.authority);
  headers.set("x-forwarded-proto", facts.scheme);
  applyHeaderEdits(headers, requestHeaderEdits);
  return headers;
}

/** A zone has Pseudo IPv4 on because its origin cannot read IPv6, so the origin gets that address still. */
function pseudoIpv4Of({ clientIp, headers }: RequestFacts): string | undefined {
  if (!clientIp?.includes(":")) return undefined;
  const pseudo = canonicalAddress(headers.get("cf-connecting-ip") ?? "");
  return pseudo !== undefined && isPseudoIpv4(pseudo) ? pseudo : undefined;
}

/** The client and the trusted proxies after it. Whatever stands before the client, the client wrote. */
function provenHops(chain: string, client: string): string {
  const hops = tokensOf(chain);
  const start = hops.lastIndexOf(client);
  return start < 0 ? client : hops.slice(start).join(", ");
}

/** One header of a read as the origin would get it. `name` is in lower case. */
export function forwardedHeader(exchange: Exchange, name: string): string | null {
  const { facts, requestHeaderEdits } = exchange;
  const isEdited = requestHeaderEdits.some((edit) => edit.name.toLowerCase() === name);
  if (isEdited || DROPPED_FROM_READS.test(name)) return forwardedHeaders(exchange).get(name);
  const value = facts.headers.get(name);
  return value === null || tokensOf(facts.headers.get("connection")).includes(name) ? null : value;
}

function dropNamedByConnection(headers: Headers): void {
  const named = headers.get("connection");
  if (named === "keep-alive") return;
  for (const name of tokensOf(named)) if (isFieldName(name)) headers.delete(name);
}

/** The origin's response with headers that can be edited, and without those of the last hop. */
export function forwardedResponse(response: Response): Response {
  const { status } = response;
  if (status === 101) return new Response(null, response);
  // The Response constructor refuses such a status, so the original is the only way to pass it on.
  if (status > 599) return response;
  const copy = new Response(
    status === 204 || status === 205 || status === 304 ? null : response.body,
    response,
  );
  const { headers } = copy;
  dropNamedByConnection(headers);
  for (const name of HOP_BY_HOP) headers.delete(name);
  return copy;
}

/** Points a redirect at the site, where the origin wrote its own address. */
export function rewriteLocation(headers: Headers, backend: UrlBackend, facts: RequestFacts): void {
  const location = headers.get("location");
  if (location === null || !URL.canParse(location, backend.origin)) return;
  const isPath = /^\/(?![/\\])/.test(location);
  if (!isPath && !/^(https?:)?\/\//i.test(location)) return;
  const target = new URL(location, backend.origin);
  const inside = `${target.pathname}/`.startsWith(`${backend.basePath}/`);
  if (target.origin !== backend.origin || !inside || (isPath && backend.basePath === "")) return;
  const path = target.pathname.slice(backend.basePath.length) || "/";
  headers.set("location", `${facts.scheme}://${facts.authority}${path}${target.search}${target.hash}`);
}
