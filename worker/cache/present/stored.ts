// Turns a stored copy into the response for one client: its coding, its validators and its range.

import { isCoding } from "../../http/codings.ts";
import type { CachePlan, Exchange } from "../../pipeline/exchange.ts";
import { type Accepted, acceptedBy, decoded } from "../codings.ts";
import type { Entry } from "../entry.ts";
import { isConditional, isNotModified, rangeOf } from "../policy/conditionals.ts";
import { ageOf } from "../policy/freshness.ts";
import { hasNoBody } from "../policy/statuses.ts";
import type { Decision } from "../resolution.ts";
import { type Bytes, discard, sendable, sliced } from "../streams.ts";
import { addStatus } from "./cache-status.ts";
import {
  addVary,
  applyBrowserTtl,
  dropEdgeHeaders,
  markAltered,
  markRecoded,
  notModified,
} from "./outgoing.ts";

/** The commonest decision. Its headers are built once a second, not once a request. */
export const MEMORY_HIT: Decision = Object.freeze({ outcome: "hit", reason: "", tier: "memory" });

/** An entry in one coding, ready to send. */
interface View {
  age: number;
  init: { status: number; statusText: string; headers: Headers; encodeBody: "manual" };
  body: Bytes;
  length: number;
  /** Set where the client cannot read the only coding that is stored. */
  decodeFrom: "br" | "gzip" | undefined;
}

const views = new WeakMap<Entry, Map<string, View>>();
const MIN_RANGED_BYTES = 64 * 1024;
const PLAIN: Accepted = { codings: [], header: "identity" };

export function presentStored(
  exchange: Exchange,
  plan: CachePlan,
  entry: Entry,
  decision: Decision,
  now: number,
): Response {
  const { facts, report } = exchange;
  const age = ageOf(entry.head.terms, now);
  const wantsRange = facts.headers.has("range") && facts.method === "GET" && entry.head.status === 200;
  // A range of a compressed body is of no use to most clients.
  const accepted = wantsRange && entry.head.renditions.length > 1 ? PLAIN : acceptedBy(facts);
  const view =
    decision === MEMORY_HIT
      ? keptView(entry, accepted, plan, age)
      : viewOf(entry, accepted, plan, decision, age);
  const { init, body, length, decodeFrom } = view;

  report.cache = decision;
  report.bytes = 0;
  if (isConditional(facts.headers) && isNotModified(facts.headers, init.status, init.headers)) {
    discard(body);
    return notModified(init.headers);
  }
  if (facts.method === "HEAD" || hasNoBody(init.status)) {
    discard(body);
    const response = new Response(null, init);
    if (!decodeFrom && !hasNoBody(init.status)) response.headers.set("content-length", String(length));
    return response;
  }
  if (decodeFrom) {
    report.bytes = undefined;
    return new Response(decoded(body, decodeFrom), init);
  }
  if (wantsRange) return presentRange(exchange, view);
  report.bytes = length;
  return new Response(sendable(body, length), init);
}

function presentRange({ facts, report }: Exchange, { init, body, length }: View): Response {
  const range = rangeOf(facts.headers, init.headers, length);
  if (range === "unsatisfiable") {
    discard(body);
    const headers = {
      "content-range": `bytes */${length}`,
      "cache-status": init.headers.get("cache-status") ?? "",
    };
    return new Response(null, { status: 416, headers });
  }
  const sent = range ? range.end - range.start : length;
  report.bytes = sent;
  if (!range) return new Response(sendable(body, length), init);
  const response = new Response(sendable(sliced(body, range), sent), {
    ...init,
    status: 206,
    statusText: "Partial Content",
  });
  response.headers.set("content-range", `bytes ${range.start}-${range.end - 1}/${length}`);
  response.headers.set("content-length", String(sent));
  response.headers.delete("content-digest");
  return response;
}

function keptView(entry: Entry, accepted: Accepted, plan: CachePlan, age: number): View {
  const kept = views.get(entry)?.get(accepted.header);
  if (kept?.age === age) return kept;
  const view = viewOf(entry, accepted, plan, MEMORY_HIT, age);
  views.set(entry, (views.get(entry) ?? new Map()).set(accepted.header, view));
  return view;
}

function viewOf(
  { head, body }: Entry,
  accepted: Accepted,
  plan: CachePlan,
  decision: Decision,
  age: number,
): View {
  const { status, statusText, renditions, terms } = head;
  const choices = [...accepted.codings, ""].map((coding) =>
    renditions.findIndex((each) => each.coding === coding),
  );
  const chosen = choices.find((index) => index >= 0);
  const { coding, length } = renditions[chosen ?? 0] ?? { coding: "", length: 0 };
  const decodeFrom = chosen === undefined && isCoding(coding) && length > 0 ? coding : undefined;
  const start = renditions.slice(0, chosen ?? 0).reduce((sum, each) => sum + each.length, 0);

  const headers = new Headers(head.headers);
  dropEdgeHeaders(headers);
  if (head.altered) markAltered(headers);
  if (decodeFrom) markRecoded(headers, "");
  else if (coding !== (headers.get("content-encoding") ?? "") && (chosen || head.altered))
    markRecoded(headers, coding);
  else if (renditions.length > 1 || isCoding(coding)) addVary(headers, "Accept-Encoding");
  // Every header costs each hit, so ranges are offered only where a client might want one.
  if (status === 200 && !decodeFrom && length > MIN_RANGED_BYTES) headers.set("accept-ranges", "bytes");
  // A 304 can make a copy personal, and then its own Cache-Control must stand.
  if (decision.stored !== false) applyBrowserTtl(headers, plan.settings, status, age);
  headers.set("age", String(age));
  addStatus(headers, plan, decision, Math.floor(terms.lifetime - age));

  const bytes = body instanceof Uint8Array ? body.subarray(start, start + length) : body;
  return {
    age,
    init: { status, statusText, headers, encodeBody: "manual" },
    body: bytes,
    length,
    decodeFrom,
  };
}
