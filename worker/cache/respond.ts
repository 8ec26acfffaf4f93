// The response that a client gets, with its Cache-Status.

import type { CacheSettings } from "../config/cache.ts";
import { CLOUDFLARE_CACHE_CONTROL, cacheControlOf } from "../http/cache-control.ts";
import { type Accepted, acceptedBy, codingOf, decoded, isCoding } from "../http/codings.ts";
import { isConditional, isNotModified, rangeOf, weakened } from "../http/conditionals.ts";
import { contentTypeOf } from "../http/content-types.ts";
import { declaredLength } from "../http/length.ts";
import {
  addVary,
  isEditable,
  markAltered,
  markDecoded,
  markRecoded,
  mayBeWrittenBack,
} from "../http/representation.ts";
import type { HeaderReader } from "../http/request-headers.ts";
import type { CachePlan, Exchange } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import type { Report } from "../pipeline/report.ts";
import type { Transform } from "../transform/transform.ts";
import { type ByteRange, type Bytes, counted, discard, sendable } from "../util/streams.ts";
import { closeBody, type Entry, type EntryHead, TAG_HEADERS } from "./entry.ts";
import type { Lookup } from "./key.ts";
import { ageOf } from "./policy/freshness.ts";
import { hasNoBody } from "./policy/statuses.ts";
import type { Answer, Decision, Resolution } from "./resolution.ts";

/** The commonest decision. Its headers are built once a second, not once a request. */
export const MEMORY_HIT: Decision = Object.freeze({ outcome: "hit", reason: "", tier: "memory" });

/** An entry in one coding, ready to send. */
export interface View {
  age: number;
  /** It has no body, so requests may share it. The runtime reads one more quickly than it does a plain object. */
  init: Response;
  body: Entry["body"];
  /** Infinity for a body of no stated length that is still arriving. */
  length: number;
  /** Set where the client cannot read the only coding that is stored. */
  decodeFrom: "br" | "gzip" | undefined;
}

const MIN_RANGED_BYTES = 64 * 1024;
const PLAIN: Accepted = { codings: [], header: "identity" };

/**
 * Turns a stored copy into the response for one client: its coding, its validators and its range.
 * Only a large body makes it wait, and gives undefined if that has gone since its head was read.
 */
export function presentStored(
  lookup: Lookup,
  entry: Entry,
  decision: Decision,
  now: number,
): Response | Promise<Response | undefined> {
  const { exchange, plan } = lookup;
  const { facts, report } = exchange;
  const { head } = entry;
  const age = ageOf(head.terms, now);
  const wantsRange = facts.headers.has("range") && facts.method === "GET" && head.status === 200;
  // A range of a compressed body is of no use to most clients.
  const accepted = wantsRange && head.renditions.length > 1 ? PLAIN : acceptedBy(facts);
  const view =
    decision === MEMORY_HIT
      ? keptView(entry, accepted, plan, age)
      : viewOf(entry, accepted, plan, decision, age);
  const { init, body, length, decodeFrom } = view;
  const isSized = !decodeFrom && Number.isFinite(length);
  const range = wantsRange && isSized ? rangeOf(facts.headers, init.headers, length) : undefined;

  report.cache = decision;
  const empty = withoutBody(facts, view);
  if (empty || range === "unsatisfiable") {
    closeBody(entry);
    report.bytes = 0;
    report.spared = 0;
    return empty ?? unsatisfiable(view);
  }
  const sent = range ? range.end - range.start : length;
  report.bytes = isSized ? sent : undefined;
  if (decision.tier !== "origin") report.spared = range ? sent : originLengthOf(head);
  if (body instanceof Uint8Array)
    return withBody(report, view, range ? body.subarray(range.start, range.end) : body, range);
  return body
    .open(lookup, range ?? { start: 0, end: length })
    .then((stream) => stream && withBody(report, view, stream, range));
}

function withoutBody(
  { method, headers }: RequestFacts,
  { init, length, decodeFrom }: View,
): Response | undefined {
  if (isConditional(headers) && isNotModified(headers, init.status, init.headers))
    return notModified(init.headers);
  if (method !== "HEAD" && !hasNoBody(init.status)) return undefined;
  const response = new Response(null, init);
  if (!decodeFrom && Number.isFinite(length) && !hasNoBody(init.status))
    response.headers.set("content-length", String(length));
  return response;
}

function unsatisfiable({ init, length }: View): Response {
  const headers = {
    "content-range": `bytes */${length}`,
    "cache-status": init.headers.get("cache-status") ?? "",
  };
  return new Response(null, { status: 416, headers });
}

function withBody(
  report: Report,
  { init, length, decodeFrom }: View,
  body: Bytes,
  range: ByteRange | undefined,
): Response {
  if (decodeFrom) return new Response(reported(report, decoded(body, decodeFrom)), init);
  if (!range) return new Response(sendable(body), init);
  const response = new Response(sendable(body), {
    status: 206,
    statusText: "Partial Content",
    headers: init.headers,
    encodeBody: "manual",
  });
  response.headers.set("content-range", `bytes ${range.start}-${range.end - 1}/${length}`);
  response.headers.set("content-length", String(range.end - range.start));
  response.headers.delete("content-digest");
  return response;
}

function originLengthOf({ altered, originLength, renditions }: EntryHead): number | undefined {
  const length = altered ? originLength : renditions[0]?.length;
  return Number.isFinite(length) ? length : undefined;
}

/** For a body that already passes through JavaScript, and whose length is known only at its end. */
function reported(report: Report, body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  report.counting = true;
  return counted(body, (length) => {
    report.bytes = length;
  });
}

function keptView(entry: Entry, accepted: Accepted, plan: CachePlan, age: number): View {
  const kept = entry.views?.get(accepted.header);
  if (kept?.age === age) return kept;
  const view = viewOf(entry, accepted, plan, MEMORY_HIT, age);
  entry.views ??= new Map();
  entry.views.set(accepted.header, view);
  return view;
}

function viewOf(
  { head, body }: Entry,
  accepted: Accepted,
  plan: CachePlan,
  decision: Decision,
  age: number,
): View {
  const { status, statusText, terms } = head;
  const headers = new Headers(head.headers);
  // The first release compressed these too.
  const renditions =
    !head.altered && mayBeWrittenBack(headers, true) ? head.renditions.slice(0, 1) : head.renditions;
  const choices = [...accepted.codings, ""].map((coding) =>
    renditions.findIndex((each) => each.coding === coding),
  );
  const chosen = choices.find((index) => index >= 0);
  const { coding, length } = renditions[chosen ?? 0] ?? { coding: "", length: 0 };
  const decodeFrom = chosen === undefined && isCoding(coding) && length > 0 ? coding : undefined;
  const start = renditions.slice(0, chosen ?? 0).reduce((sum, each) => sum + each.length, 0);

  dropEdgeHeaders(headers);
  if (head.altered) markAltered(headers);
  if (decodeFrom) markDecoded(headers, true);
  else if (coding !== (headers.get("content-encoding") ?? "") && (chosen || head.altered))
    markRecoded(headers, coding);
  else if (renditions.length > 1 || isCoding(coding)) addVary(headers, "Accept-Encoding");
  // Every header costs each hit, so ranges are offered only where a client might want one.
  if (status === 200 && !decodeFrom && length > MIN_RANGED_BYTES) headers.set("accept-ranges", "bytes");
  const isFirstHand = decision.tier === "origin";
  const hasAge = !isFirstHand || headers.has("age");
  // A 304 can make a copy personal, and then its own Cache-Control must stand.
  if (decision.stored !== false) applyBrowserTtl(headers, plan.settings, status, hasAge ? age : 0);
  if (hasAge) headers.set("age", String(age));
  if (decision.upper) addUpperStatus(headers, decision.upper);
  addStatus(headers, plan, decision, isFirstHand ? undefined : Math.floor(terms.lifetime - age));

  const bytes = body instanceof Uint8Array ? body.subarray(start, start + length) : body;
  return {
    age,
    init: new Response(null, { status, statusText, headers, encodeBody: "manual" }),
    body: bytes,
    length,
    decodeFrom,
  };
}

type Passing = Extract<Resolution, { answer: Answer }>;

/** Finishes a response that is streaming in from the origin or the upper tier. */
export function presentPassing(
  exchange: Exchange,
  plan: CachePlan,
  transform: Transform,
  passing: Passing,
  now: number,
): Response {
  const { answer, decision, whole, born } = passing;
  const { response, upper } = answer;
  const { facts, report } = exchange;
  report.cache = decision;
  if (!isEditable(response)) return response;

  const { status, headers } = response;
  dropEdgeHeaders(headers);
  if (upper) addUpperStatus(headers, upper);
  addStatus(headers, plan, decision);
  if (status === 101) return response;
  if (born !== undefined) {
    const age = Math.max(0, Math.floor((now - born) / 1000));
    if (upper || headers.has("age")) headers.set("age", String(age));
    applyBrowserTtl(headers, plan.settings, status, headers.has("age") ? age : 0);
  }
  const length = declaredLength(headers);
  if (answer.alteration || (status === 304 && holdsAlteredCopy(facts.headers, headers))) markAltered(headers);

  const body = recoded(exchange, plan, transform, passing);
  if (body) report.bytes = undefined;
  else if (length !== undefined && answer.alteration) report.bytes = length;
  // The origin never saw the client's validators or its HEAD, so they are answered here.
  // A date proves too little about a response that is made anew each time.
  const mayConfirm =
    whole && (born === undefined ? facts.headers.has("if-none-match") : isConditional(facts.headers));
  if (mayConfirm && isNotModified(facts.headers, status, headers)) {
    discard(body ?? response.body);
    if (report.spared) report.spared = 0;
    return notModified(headers);
  }
  const isHead = whole && facts.method === "HEAD";
  if (isHead) discard(body ?? response.body);
  if (!body && !isHead) return response;
  return new Response(isHead || !body ? null : reported(report, body), {
    status,
    statusText: response.statusText,
    headers,
    encodeBody: "manual",
  });
}

/** A client takes a 304's ETag for its copy. If Merlon changed that copy, the origin's strong one would be untrue of it. */
function holdsAlteredCopy(request: HeaderReader, response: Headers): boolean {
  const etag = response.get("etag");
  return etag !== null && (request.get("if-none-match")?.includes(weakened(etag)) ?? false);
}

/** The body in a coding that suits the client, with the headers changed to match; undefined if it already does. */
function recoded(exchange: Exchange, plan: CachePlan, transform: Transform, { answer, born }: Passing) {
  const { headers, body, status } = answer.response;
  if (!body || status === 206) return undefined;
  const coding = codingOf(headers);
  if (isCoding(coding)) {
    addVary(headers, "Accept-Encoding");
    if (acceptedBy(exchange.facts).codings.includes(coding) || declaredLength(headers) === 0)
      return undefined;
    markDecoded(headers, born !== undefined);
    return decoded(body, coding);
  }
  return coding === "" ? transform.compress(exchange, plan, answer, born !== undefined) : undefined;
}

/** These are addressed to Merlon, and tags can name things that visitors should not see. */
function dropEdgeHeaders(headers: Headers): void {
  for (const name of TAG_HEADERS) headers.delete(name);
  headers.delete(CLOUDFLARE_CACHE_CONTROL);
}

/** Applies `browser_ttl` to a response that is fit to share. A browser takes Age off the lifetime, so it is added. */
function applyBrowserTtl(
  headers: Headers,
  { browser_ttl: ttl }: CacheSettings,
  status: number,
  age: number,
): void {
  if (!ttl || ttl.mode === "respect_origin") return;
  const namesNone = cacheControlOf(headers).size === 0 && !headers.has("expires");
  if (ttl.mode === "bypass_by_default" && !namesNone) return;
  // An error that a browser keeps cannot be purged.
  if (ttl.mode === "override_origin" && status >= 400) return;
  headers.delete("expires");
  headers.set(
    "cache-control",
    ttl.mode === "override_origin" ? `max-age=${(ttl.default ?? 0) + age}` : "no-store",
  );
}

/** A 304 carries what a cache updates, and nothing that describes a body (RFC 9110 section 15.4.5). */
function notModified(full: Headers): Response {
  const response = new Response(null, { status: 304, headers: full });
  for (const name of [
    "content-length",
    "content-type",
    "content-encoding",
    "content-language",
    "accept-ranges",
  ]) {
    response.headers.delete(name);
  }
  return response;
}

/** One member of Cache-Status (RFC 9211). `ttl` is the freshness left, in seconds. */
function member(name: string, decision: Decision, ttl?: number): string {
  const { forward, forwardStatus, collapsed, stored, reason } = decision;
  let text = name;
  if (collapsed) text += "; fwd=uri-miss; collapsed";
  else if (forward) text += `; fwd=${forward}`;
  else if (decision.outcome !== "miss") text += "; hit";
  if (forwardStatus !== undefined && (forward === "stale" || forward === "request"))
    text += `; fwd-status=${forwardStatus}`;
  if (stored) text += "; stored";
  if (ttl !== undefined) text += `; ttl=${ttl}`;
  const detail = reason || (collapsed ? "waited" : forward ? "upper" : decision.tier);
  return `${text}; detail=${detail}`;
}

/** Says in a response's headers how it came about. Each cache adds its member after those nearer the origin. */
function addStatus(headers: Headers, plan: CachePlan, decision: Decision, ttl?: number): void {
  headers.append("cache-status", member("Merlon", decision, ttl));
  if (plan.timed && contentTypeOf(headers).essence === "text/html") {
    headers.append("server-timing", `merlon-cache;desc=${decision.outcome}`);
  }
}

function addUpperStatus(headers: Headers, decision: Decision): void {
  headers.append("cache-status", member("Merlon-Upper", decision));
}
