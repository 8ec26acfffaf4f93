import { RequestHeaders } from "../http/request-headers.ts";
import { type Authority, normalisePath, normaliseQuery, parseAuthority } from "../http/url.ts";
import { type Env, runtimeOf } from "../runtime.ts";
import { addressSet, canonicalAddress } from "../util/address.ts";
import { degraded } from "../util/log.ts";
import type { RequestFacts } from "./facts.ts";

export interface Arrival {
  facts: RequestFacts;
  viaTrustedProxy: boolean;
}

/** The part of a Request that describes it. The offline tools supply one with a URL that was never parsed. */
export interface RequestHead {
  url: string;
  method: string;
  headers: Headers;
  cf?: unknown;
  /** Unix milliseconds, for a request from a log. Default: now. */
  time?: number | undefined;
}

export interface ArrivalOptions {
  trusted_proxies: readonly string[];
  merge_slashes: boolean;
}

/** Cloudflare's own limit, so that `merlon serve` accepts the same requests. */
const MAX_URL_LENGTH = 16 * 1024;
const MAX_FORWARDED_HOPS = 20;
const NO_ADDRESS =
  'requests have no CF-Connecting-IP, so nothing can act by address. Switch off the managed transform "Remove visitor IP headers"';

export type Rejection = { status: 400 | 414; cause: string };
const BAD_HOST: Rejection = { status: 400, cause: "The Host header is not a valid host name." };
const LONG_URL: Rejection = { status: 414, cause: "The address is longer than 16 KB." };

/** Settles the URL and the client's address, or says why the request cannot be served. */
export function createArrivals(
  options: ArrivalOptions,
): (request: RequestHead, env: Env) => Arrival | Rejection {
  const isTrusted = addressSet(options.trusted_proxies);
  const authorityOf = rememberLast(parseAuthority);

  return ({ url, method, headers: raw, cf: properties, time }, env) => {
    if (url.length > MAX_URL_LENGTH) return LONG_URL;
    const headers = new RequestHeaders(raw);
    const cf = properties as (RequestFacts["cf"] & { clientIp?: string }) | undefined;
    const peer = peerAddress(cf?.clientIp, headers, env);
    const viaTrustedProxy = peer !== undefined && isTrusted(peer);
    const client = viaTrustedProxy ? (forwardedClient(headers, isTrusted) ?? peer) : peer;
    const secure = url[4] === "s";
    const scheme = (viaTrustedProxy && forwardedScheme(headers)) || (secure ? "https" : "http");

    const hostStart = secure ? 8 : 7;
    const pathStart = url.indexOf("/", hostStart);
    const inUrl = url.slice(hostStart, pathStart < 0 ? url.length : pathStart);
    const inHeader = headers.get("host") ?? inUrl;
    const where = authorityOf(inUrl, scheme);
    if (!where || (inHeader !== inUrl && isMisjoined(inHeader, inUrl))) return BAD_HOST;

    const fragment = url.indexOf("#", pathStart);
    const target = pathStart < 0 ? "/" : url.slice(pathStart, fragment < 0 ? url.length : fragment);
    const mark = target.indexOf("?");
    const rawPath = mark < 0 ? target : target.slice(0, mark);
    const rawQuery = mark < 0 ? "" : target.slice(mark + 1);
    const facts: RequestFacts = {
      method,
      scheme,
      host: where.host,
      authority: where.authority,
      port: where.port,
      path: normalisePath(rawPath, options.merge_slashes),
      query: normaliseQuery(rawQuery),
      rawPath,
      rawQuery,
      headers,
      clientIp: behindPseudoIpv4(client, headers),
      cf,
      now: time ?? Date.now(),
      body: undefined,
      score: undefined,
      response: undefined,
      randomSeed: undefined,
    };
    return { facts, viaTrustedProxy };
  };
}

/** workerd joins the Host header to the raw target, so `Host: a/b?` moves the path and `GET .c/` the host. */
function isMisjoined(hostHeader: string, hostInUrl: string): boolean {
  return !parseAuthority(hostHeader, "http") || hostInUrl.startsWith(hostHeader);
}

/** Plain workerd names the socket's peer. Only on Cloudflare is CF-Connecting-IP out of the client's hands. */
function peerAddress(socketPeer: string | undefined, headers: RequestHeaders, env: Env): string | undefined {
  if (socketPeer !== undefined) return canonicalAddress(socketPeer);
  if (!runtimeOf(env).setsConnectingIp) return "127.0.0.1";
  const address = canonicalAddress(headers.get("cf-connecting-ip") ?? "");
  if (address === undefined) degraded("client-address", NO_ADDRESS);
  return address;
}

/** Pseudo IPv4 hashes an IPv6 address into 240.0.0.0/4, where no real client is. */
export const isPseudoIpv4 = (address: string) => address[0] === "2" && /^2[45]\d\./.test(address);

/** Beside a real address, the IPv6 header is the client's own word. */
function behindPseudoIpv4(address: string | undefined, headers: RequestHeaders): string | undefined {
  if (address === undefined || !isPseudoIpv4(address)) return address;
  return canonicalAddress(headers.get("cf-connecting-ipv6") ?? "") ?? address;
}

/** Each proxy appends its peer, so the last address that is not one of ours is the client. The rest is hearsay. */
function forwardedClient(
  headers: RequestHeaders,
  isTrusted: (address: string) => boolean,
): string | undefined {
  const hops = headers.get("x-forwarded-for") ?? headers.get("cf-connecting-ip") ?? "";
  let client: string | undefined;
  for (const hop of hops.split(",").slice(-MAX_FORWARDED_HOPS).reverse()) {
    const address = canonicalAddress(hop.trim());
    if (address === undefined) break;
    client = address;
    if (!isTrusted(address)) break;
  }
  return client;
}

function forwardedScheme(headers: RequestHeaders): "http" | "https" | undefined {
  const scheme = headers.get("x-forwarded-proto")?.split(",").at(-1)?.trim().toLowerCase();
  return scheme === "http" || scheme === "https" ? scheme : undefined;
}

/** Nearly every request names the same host as the one before. */
function rememberLast(parse: typeof parseAuthority): typeof parseAuthority {
  let last: { text: string; scheme: string; parsed: Authority | undefined } | undefined;
  return (text, scheme) => {
    if (last?.text !== text || last.scheme !== scheme) last = { text, scheme, parsed: parse(text, scheme) };
    return last.parsed;
  };
}
