// What passes between the edge and the objects of the upper tier.

import type { CacheConfig } from "../../config/cache.ts";
import { RequestHeaders } from "../../http/request-headers.ts";
import { type CachePlan, type Exchange, newExchange } from "../../pipeline/exchange.ts";
import type { Background, Env } from "../../runtime.ts";
import { asciiJson } from "../entry.ts";
import type { Origin } from "../origin.ts";
import { hasNoBody } from "../policy/statuses.ts";
import type { Answer, Decision } from "../resolution.ts";
import { type Bytes, discard, sendable } from "../streams.ts";
import { PARTIAL_REQUEST } from "../upstream.ts";

/** Objects for each origin and region. URLs are spread over them, since one takes about 1,000 requests a second. */
export const SHARDS = 4;

export interface Deployment {
  config: CacheConfig;
  origin: Origin;
}

/**
 * An object runs the same script as the edge, so the edge that the script built at start-up lends it its origins.
 * During a deploy an object may have another config than its caller; it then refuses, and the caller goes on.
 */
const deployments = new Map<string, Deployment>();

export function registerDeployment(id: string, deployment: Deployment): void {
  deployments.set(id, deployment);
}

export function deploymentOf(id: string): Deployment {
  const deployment = deployments.get(id);
  if (!deployment) throw new Error("this object runs another config; is the edge created at start-up?");
  return deployment;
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

/** A lower tier's miss. */
export interface Question {
  deployment: string;
  exchange: PackedExchange;
  plan: CachePlan;
  key: string;
  /** The last purge that the lower tier knows. The upper tier catches up first. */
  seq: number;
}

export interface ReplyHead extends Pick<Answer, "requestTime" | "responseTime" | "stamp" | "failed"> {
  status: number;
  statusText: string;
  headers: [string, string][];
  decision: Decision;
  origin: Exchange["report"]["origin"];
}

/** The status of a reply that cannot carry the origin's. The caller asks the origin itself. */
export const DECLINED = 204;
const REPLY_HEADER = "merlon-reply";

/** Always a 200, so that the runtime leaves the real status and coding alone. */
export function packReply(head: ReplyHead, body: Bytes | null, length: number | undefined): Response {
  const content = body && length !== undefined ? sendable(body, length) : body;
  return new Response(content, { headers: { [REPLY_HEADER]: asciiJson(head) } });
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
  deployment: string;
  exchange: PackedExchange;
}

/** It is stored, so it holds nothing of the visitor whose request named the origin. */
export function probeFor(deployment: string, exchange: Exchange): Probe {
  const { facts, route } = packExchange(exchange);
  const root = { ...facts, path: "/", rawPath: "/", rawQuery: "", clientIp: undefined };
  const headers: [string, string][] = [["user-agent", "Merlon probe"]];
  return {
    deployment,
    exchange: { facts: root, headers, route, query: "", requestHeaderEdits: [], viaTrustedProxy: false },
  };
}
