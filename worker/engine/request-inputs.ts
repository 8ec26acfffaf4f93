// Reads the engine's inputs from a request. wasm/rules/src/fields.rs declares each field and names its source.

import { headerList } from "../http/request-headers.ts";
import { withQuery } from "../http/url.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { randomBytes, toHex } from "../util/bytes.ts";

type Scalar = string | number | boolean;
/** Null and undefined are missing. An array is a list: a map's holds names and values in turn. */
export type Reading = Scalar | readonly Scalar[] | null | undefined;
type Reader = (facts: RequestFacts) => Reading;
type Properties = Record<string, Reading> | undefined;

export interface Input {
  /** Such as `network:city`. */
  source: string;
  /** Where it goes in the wire's table. */
  slot: number;
  takesNumbers: boolean;
  read: Reader;
}

const site = (facts: RequestFacts) => `${facts.scheme}://${facts.authority}`;

/** Cloudflare replaces Accept-Encoding before a Worker sees it, while its own rules see the client's. */
function clientHeaders({ cf, headers: { list } }: RequestFacts): readonly string[] {
  const written = cf?.clientAcceptEncoding;
  if (typeof written !== "string") return list;
  const at = list.findIndex((name, index) => name === "accept-encoding" && index % 2 === 0);
  if (at < 0) return written ? [...list, "accept-encoding", written] : list;
  return written ? list.with(at + 1, written) : list.toSpliced(at, 2);
}

/** A key may lead into a nested object, as `edgeL4.deliveryRate` does. */
function within(outer: (facts: RequestFacts) => unknown, key: string): Reader {
  const [first = "", second] = key.split(".");
  const read: Reader = (facts) => (outer(facts) as Properties)?.[first];
  return second === undefined ? read : within(read, second);
}

/** What is more than one property. A source names these with `()`. */
const COMPUTED: Record<string, Reader> = {
  url: (facts) => site(facts) + withQuery(facts.path, facts.query),
  rawUrl: (facts) => site(facts) + withQuery(facts.rawPath, facts.rawQuery),
  headerList: clientHeaders,
  seconds: ({ now }) => Math.floor(now / 1000),
  milliseconds: ({ now }) => Math.floor(now % 1000),
  isSecure: ({ scheme }) => scheme === "https",
  seed: (facts) => (facts.randomSeed ??= toHex(randomBytes(16))),
  zero: () => 0,
  no: () => false,
  // The bytes follow the text.
  bodyBytes: () => "",
  bodySize: ({ body }) => body?.size ?? 0,
  bodyTruncated: ({ body }) => body?.truncated ?? false,
  bodyInspected: ({ body }) => body?.inspected ?? true,
  status: ({ response }) => response?.status,
  responseHeaderList: ({ response }) => response && headerList(response.headers),
  mediaType: ({ response }) =>
    response && (response.headers.get("content-type") ?? "").replace(/;.*/, "").trim().toLowerCase(),
  subdivision: ({ cf }) => (cf?.country && cf.regionCode ? `${cf.country}-${cf.regionCode}` : undefined),
  isInEurope: ({ cf }) => (cf?.country || cf?.isEUCountry ? cf.isEUCountry === "1" : undefined),
  certPresented: ({ cf }) => cf?.tlsClientAuth && cf.tlsClientAuth.certPresented === "1",
  certVerified: ({ cf }) => cf?.tlsClientAuth && cf.tlsClientAuth.certVerified === "SUCCESS",
  certRevoked: ({ cf }) => cf?.tlsClientAuth && cf.tlsClientAuth.certRevoked === "1",
  isTcp: ({ cf }) => cf?.httpProtocol && cf.httpProtocol !== "HTTP/3",
  hostMetadata: ({ cf }) => (cf?.hostMetadata ? JSON.stringify(cf.hostMetadata) : undefined),
  // Cloudflare sends an empty object where it has none.
  detectionIds: ({ cf }) => cf?.botManagement?.detectionIds && Object.values(cf.botManagement.detectionIds),
};

/** For the commonest sources, a function of their own is several times quicker than one that takes a key. */
const DIRECT: Record<string, Reader> = {
  "request:method": ({ method }) => method,
  "request:host": ({ host }) => host,
  "request:port": ({ port }) => port,
  "request:path": ({ path }) => path,
  "request:query": ({ query }) => query,
  "request:rawPath": ({ rawPath }) => rawPath,
  "request:rawQuery": ({ rawQuery }) => rawQuery,
  "request:clientIp": ({ clientIp }) => clientIp,
  "network:asn": ({ cf }) => cf?.asn,
  "network:country": ({ cf }) => cf?.country,
  "score:score": ({ score }) => score?.score,
  // With `[bots]`, Merlon's verdict stands in for these three.
  "bots:verifiedBot": ({ bot, cf }) =>
    bot ? (bot.category === undefined ? undefined : bot.category !== "") : cf?.botManagement?.verifiedBot,
  "bots:signedAgent": ({ bot, cf }) => (bot ? bot.signed : (cf?.botManagement as Properties)?.signedAgent),
  "network:verifiedBotCategory": ({ bot, cf }) =>
    bot ? bot.category : (cf as Properties)?.verifiedBotCategory,
};

/** For each other kind of source, how one property is read. */
const PROPERTY: Record<string, (key: string) => Reader> = {
  network: (key) => within((facts) => facts.cf, key),
  bots: (key) => within((facts) => facts.cf?.botManagement, key),
  score: (key) => (facts) => (facts.score as Properties)?.[key],
};

/** Takes an entry of the engine's list of inputs, such as `104 text network:city`. */
export function inputFrom(entry: string): Input {
  const [slot, form, source = ""] = entry.split(" ");
  const [kind = "", key = ""] = source.split(":");
  const read = DIRECT[source] ?? (key.endsWith("()") ? COMPUTED[key.slice(0, -2)] : PROPERTY[kind]?.(key));
  if (!read) throw new Error(`the engine asks for ${source}, which nothing supplies`);
  return { source, slot: Number(slot), takesNumbers: form === "number", read };
}
