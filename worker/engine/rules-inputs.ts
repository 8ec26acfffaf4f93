// Where each of the engine's inputs comes from. Fields that are not here, such as the query's arguments,
// the engine works out from these.

import { headerList, requestHeader, requestHeaderList } from "../http/header-list.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { scoreClass } from "./scorer.ts";

/** A part of the facts that can change while a request is handled. */
export type Part = "uri" | "body" | "score" | "response";

type Scalar = string | number | boolean;
/** Null and undefined are missing. An array is a list: a map's holds names and values in turn. */
export type Reading = Scalar | readonly Scalar[] | null | undefined;
type Reader = (facts: RequestFacts) => Reading;

export interface Input {
  read: Reader;
  part: Part | undefined;
}

/** What Cloudflare sends but its published types leave out. */
interface Unlisted {
  verifiedBotCategory?: string;
  botManagement?: { ja3Hash?: string; ja4?: string };
}

const header = (name: string) => (facts: RequestFacts) => requestHeader(facts.headers, name) ?? "";
const target = (path: string, query: string) => (query === "" ? path : `${path}?${query}`);
const site = (facts: RequestFacts) => `${facts.scheme}://${facts.authority}`;

/** By the request's own headers, which copies of its facts share. */
const seeds = new WeakMap<Headers, string>();

function randomSeed({ headers }: RequestFacts): string {
  const bytes = () => crypto.getRandomValues(new Uint8Array(16));
  const seed =
    seeds.get(headers) ?? Array.from(bytes(), (byte) => byte.toString(16).padStart(2, "0")).join("");
  seeds.set(headers, seed);
  return seed;
}

/** Cloudflare's network supplies these on every plan. */
const NETWORK: Record<string, Reader> = {
  "http.request.version": ({ cf }) => cf?.httpProtocol,
  "ip.src.asnum": ({ cf }) => cf?.asn,
  "ip.src.country": ({ cf }) => cf?.country,
  "ip.src.continent": ({ cf }) => cf?.continent,
  "ip.src.city": ({ cf }) => cf?.city,
  "ip.src.region": ({ cf }) => cf?.region,
  "ip.src.region_code": ({ cf }) => cf?.regionCode,
  "ip.src.postal_code": ({ cf }) => cf?.postalCode,
  "ip.src.metro_code": ({ cf }) => cf?.metroCode,
  "ip.src.lat": ({ cf }) => cf?.latitude,
  "ip.src.lon": ({ cf }) => cf?.longitude,
  "ip.src.timezone.name": ({ cf }) => cf?.timezone,
  "ip.src.subdivision_1_iso_code": ({ cf }) =>
    cf?.country && cf.regionCode ? `${cf.country}-${cf.regionCode}` : undefined,
  "ip.src.is_in_european_union": ({ cf }) =>
    cf?.country || cf?.isEUCountry ? cf.isEUCountry === "1" : undefined,
  "cf.tls_version": ({ cf }) => cf?.tlsVersion,
  "cf.tls_cipher": ({ cf }) => cf?.tlsCipher,
  "cf.tls_client_auth.cert_presented": ({ cf }) =>
    cf?.tlsClientAuth && cf.tlsClientAuth.certPresented === "1",
  "cf.tls_client_auth.cert_verified": ({ cf }) =>
    cf?.tlsClientAuth && cf.tlsClientAuth.certVerified === "SUCCESS",
  "cf.tls_client_auth.cert_revoked": ({ cf }) => cf?.tlsClientAuth && cf.tlsClientAuth.certRevoked === "1",
  "cf.verified_bot_category": ({ cf }) => (cf as Unlisted | undefined)?.verifiedBotCategory,
};

const BOT_MANAGEMENT: Record<string, Reader> = {
  "cf.client.bot": ({ cf }) => cf?.botManagement?.verifiedBot,
  "cf.bot_management.verified_bot": ({ cf }) => cf?.botManagement?.verifiedBot,
  "cf.bot_management.score": ({ cf }) => cf?.botManagement?.score,
  "cf.bot_management.static_resource": ({ cf }) => cf?.botManagement?.staticResource,
  "cf.bot_management.corporate_proxy": ({ cf }) => cf?.botManagement?.corporateProxy,
  "cf.bot_management.ja3_hash": ({ cf }) => (cf as Unlisted | undefined)?.botManagement?.ja3Hash,
  "cf.bot_management.ja4": ({ cf }) => (cf as Unlisted | undefined)?.botManagement?.ja4,
  "cf.bot_management.detection_ids": ({ cf }) => {
    // Cloudflare sends an empty object where it has none.
    const ids = cf?.botManagement?.detectionIds;
    return ids && Object.values(ids);
  },
};

export const NETWORK_FIELDS = Object.keys(NETWORK);
export const BOT_MANAGEMENT_FIELDS = Object.keys(BOT_MANAGEMENT);

const FIXED: Record<string, Reader> = {
  ...NETWORK,
  ...BOT_MANAGEMENT,
  "http.host": (facts) => facts.host,
  "http.request.method": (facts) => facts.method,
  "raw.http.request.full_uri": (facts) => site(facts) + target(facts.rawPath, facts.rawQuery),
  "raw.http.request.uri": (facts) => target(facts.rawPath, facts.rawQuery),
  "raw.http.request.uri.path": (facts) => facts.rawPath,
  "raw.http.request.uri.query": (facts) => facts.rawQuery,
  "http.user_agent": header("user-agent"),
  "http.referer": header("referer"),
  "http.cookie": header("cookie"),
  "http.x_forwarded_for": header("x-forwarded-for"),
  "http.request.headers": (facts) => requestHeaderList(facts.headers),
  "http.request.headers.truncated": () => false,
  "http.request.timestamp.sec": (facts) => Math.floor(facts.now / 1000),
  "http.request.timestamp.msec": (facts) => Math.floor(facts.now % 1000),
  ssl: (facts) => facts.scheme === "https",
  "ip.src": (facts) => facts.clientIp,
  "cf.threat_score": () => 0,
  "cf.edge.server_port": (facts) => facts.port,
  "cf.ray_id": header("cf-ray"),
  "cf.worker.upstream_zone": header("cf-worker"),
  "cf.random_seed": randomSeed,
};

const CHANGING: Record<Part, Record<string, Reader>> = {
  uri: {
    "http.request.full_uri": (facts) => site(facts) + target(facts.path, facts.query),
    "http.request.uri": (facts) => target(facts.path, facts.query),
    "http.request.uri.path": (facts) => facts.path,
    "http.request.uri.query": (facts) => facts.query,
  },
  body: {
    // The bytes follow the lines.
    "http.request.body.raw": () => "",
    "http.request.body.size": ({ body }) => body?.size ?? 0,
    "http.request.body.truncated": ({ body }) => body?.truncated ?? false,
    "http.request.body.inspected": ({ body }) => body?.inspected ?? true,
  },
  score: {
    "cf.waf.score": ({ score }) => score?.score,
    "cf.waf.score.sqli": ({ score }) => score?.sqli,
    "cf.waf.score.xss": ({ score }) => score?.xss,
    "cf.waf.score.rce": ({ score }) => score?.rce,
    "cf.waf.score.traversal": ({ score }) => score?.traversal,
    "cf.waf.score.class": ({ score }) => score && scoreClass(score.score),
  },
  response: {
    "http.response.code": ({ response }) => response?.status,
    "http.response.headers": ({ response }) => response && headerList(response.headers),
    "http.response.content_type.media_type": ({ response }) =>
      response && (response.headers.get("content-type") ?? "").replace(/;.*/, "").trim().toLowerCase(),
  },
};

/** Takes a name from the engine's list of inputs: a field's, or `header:` and a request header's. */
export function inputNamed(name: string): Input {
  if (name.startsWith("header:")) {
    const key = name.slice("header:".length);
    return { read: (facts) => requestHeader(facts.headers, key), part: undefined };
  }
  const part = (Object.keys(CHANGING) as Part[]).find((each) => name in CHANGING[each]);
  const read = (part ? CHANGING[part] : FIXED)[name];
  if (!read) throw new Error(`the engine asks for ${name}, which nothing supplies`);
  return { read, part };
}
