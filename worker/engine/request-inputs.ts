// Reads the engine's inputs from a request. wasm/rules/src/fields.rs declares each field and names its source.

import { headerList } from "../http/request-headers.ts";
import { withQuery } from "../http/url.ts";
import type { BotVerdict, RequestFacts } from "../pipeline/facts.ts";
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

/** A function for each is several times quicker than one that takes a key. */
const FACTS: Record<string, Reader> = {
  method: ({ method }) => method,
  host: ({ host }) => host,
  port: ({ port }) => port,
  path: ({ path }) => path,
  query: ({ query }) => query,
  rawPath: ({ rawPath }) => rawPath,
  rawQuery: ({ rawQuery }) => rawQuery,
  clientIp: ({ clientIp }) => clientIp,
};

/** For each kind of source, how one property is read. */
const PROPERTY: Record<string, (key: string) => Reader | undefined> = {
  request: (key) => FACTS[key],
  network: (key) => within((facts) => facts.cf, key),
  bots: (key) => within((facts) => facts.cf?.botManagement, key),
  score: (key) => (facts) => (facts.score as Properties)?.[key],
};

/** With `[bots]`, Merlon's verdict stands in for these. */
const FROM_VERDICT: Record<string, (bot: BotVerdict) => Reading> = {
  "bots:verifiedBot": ({ category }) => (category === undefined ? undefined : category !== ""),
  "bots:signedAgent": ({ signed }) => signed,
  "network:verifiedBotCategory": ({ category }) => category,
};

/** Takes an entry of the engine's list of inputs, such as `104 text network:city`. */
export function inputFrom(entry: string): Input {
  const [slot, form, source = ""] = entry.split(" ");
  const [kind = "", key = ""] = source.split(":");
  const plain = key.endsWith("()") ? COMPUTED[key.slice(0, -2)] : PROPERTY[kind]?.(key);
  if (!plain) throw new Error(`the engine asks for ${source}, which nothing supplies`);
  const verdict = FROM_VERDICT[source];
  const read: Reader = verdict ? (facts) => (facts.bot ? verdict(facts.bot) : plain(facts)) : plain;
  return { source, slot: Number(slot), takesNumbers: form === "number", read };
}
