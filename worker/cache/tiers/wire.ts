// What passes between the edge and the objects of the upper tier.

import type { CacheConfig } from "../../config/cache.ts";
import type { OriginsConfig } from "../../config/origins.ts";
import { RequestHeaders } from "../../http/request-headers.ts";
import { type CachePlan, type Exchange, newExchange } from "../../pipeline/exchange.ts";
import type { Background, Env } from "../../runtime.ts";
import { type Bytes, discard } from "../../util/streams.ts";
import { asciiJson } from "../entry.ts";
import { hasNoBody } from "../policy/statuses.ts";
import type { Answer, Decision } from "../resolution.ts";
import type { Region } from "./regions.ts";
import { PARTIAL_REQUEST } from "./upstream.ts";

/** Objects for each origin and region. URLs are spread over them, since one takes about 1,000 requests a second. */
export const SHARDS = 4;

/** What an object needs of its caller's config. It comes with each call, so the two never disagree. */
export interface Deployment {
  /** Differs between deployments whose settings differ. */
  id: string;
  config: CacheConfig;
  pools: OriginsConfig;
}

/** A GET, with as much of its exchange as the origin's request is made from. */
export interface PackedExchange
  extends Pick<Exchange, "query" | "route" | "requestHeaderEdits" | "viaTrustedProxy"> {
  facts: Pick<
    Exchange["facts"],
    "scheme" | "host" | "authority" | "port" | "path" | "rawPath" | "rawQuery" | "clientIp"
  >;
  headers: [string, string][];
}

export function packExchange({
  facts,
  query,
  route,
  requestHeaderEdits,
  viaTrustedProxy,
}: Exchange): PackedExchange {
  const { scheme, host, authority, port, path, rawPath, rawQuery, clientIp } = facts;
  return {
    facts: { scheme, host, authority, port, path, rawPath, rawQuery, clientIp },
    headers: [...facts.headers.raw].filter(([name]) => !PARTIAL_REQUEST.includes(name)),
    query,
    route,
    requestHeaderEdits,
    viaTrustedProxy,
  };
}

export function unpackExchange(packed: PackedExchange, env: Env, ctx: Background, method = "GET"): Exchange {
  const { query, route, requestHeaderEdits, viaTrustedProxy } = packed;
  const absent = { cf: undefined, body: undefined, score: undefined, response: undefined };
  const facts = {
    ...packed.facts,
    ...absent,
    method,
    query,
    headers: new RequestHeaders(new Headers(packed.headers)),
    now: Date.now(),
  };
  return { ...newExchange({ facts, viaTrustedProxy }, null, route, env, ctx), query, requestHeaderEdits };
}

export interface CallersPurges {
  /** The last purge that the lower tier knows. The upper tier catches up before it serves a copy. */
  seq: number;
  /** Whether the lower tier's lease vouches for that. If not, the upper tier reads the log itself. */
  isCurrent: boolean;
  stamp: number;
}

/** A lower tier's miss. */
export interface Question {
  deployment: Deployment;
  exchange: PackedExchange;
  plan: CachePlan;
  key: string;
  url: string;
  /** The region that is being asked. */
  region: Region;
  purges: CallersPurges;
}

export interface ReplyHead
  extends Pick<Answer, "requestTime" | "responseTime" | "fetchedAt" | "stamp" | "failed"> {
  status: number;
  statusText: string;
  headers: [string, string][];
  decision: Decision;
  origin: Exchange["report"]["origin"];
}

/** The status of a reply that cannot carry the origin's. The caller asks the origin itself. */
export const DECLINED = 204;
/** The same, where the object cannot reach this origin at all. */
export const LOOPED = 205;
const REPLY_HEADER = "merlon-reply";

/** Always a 200, so that the runtime leaves the real status and coding alone. */
export function packReply(head: ReplyHead, body: Bytes | null): Response {
  return new Response(body, { headers: { [REPLY_HEADER]: asciiJson(head) } });
}

export function unpackReply(envelope: Response): { answer: Answer; origin: ReplyHead["origin"] } {
  const text = envelope.headers.get(REPLY_HEADER);
  if (text === null) throw new Error(`the upper tier answered ${envelope.status}`);
  const { status, statusText, headers, decision, origin, ...times } = JSON.parse(text) as ReplyHead;
  if (hasNoBody(status)) discard(envelope.body);
  const body = hasNoBody(status) ? null : envelope.body;
  const response = new Response(body, { status, statusText, headers, encodeBody: "manual" });
  return { answer: { ...times, response, upper: decision }, origin };
}

/** How to time an origin. */
export interface Probe {
  /** The id of the deployment that asked. */
  deployment: string;
  /** Absent from a probe that the first release stored. */
  pools?: OriginsConfig;
  exchange: PackedExchange;
}

/** It is stored, so it holds nothing of the visitor whose request named the origin. */
export function probeFor({ id, pools }: Deployment, exchange: Exchange): Probe {
  const { facts, route } = packExchange(exchange);
  const root = { ...facts, path: "/", rawPath: "/", rawQuery: "", clientIp: undefined };
  const headers: [string, string][] = [["user-agent", "Merlon probe"]];
  return {
    deployment: id,
    pools,
    exchange: { facts: root, headers, route, query: "", requestHeaderEdits: [], viaTrustedProxy: false },
  };
}
