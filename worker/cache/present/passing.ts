// Finishes a response that is streaming in from the origin or the upper tier.

import type { CacheConfig } from "../../config/cache.ts";
import { codingOf, isCoding } from "../../http/codings.ts";
import { declaredLength } from "../../http/length.ts";
import type { HeaderReader } from "../../http/request-headers.ts";
import type { CachePlan, Exchange } from "../../pipeline/exchange.ts";
import { runtimeOf } from "../../runtime.ts";
import {
  acceptedBy,
  decoded,
  encoded,
  MAX_COMPRESSED_BYTES,
  MIN_COMPRESSED_BYTES,
  mayCompress,
} from "../codings.ts";
import { isConditional, isNotModified, weakened } from "../policy/conditionals.ts";
import type { Answer, Resolution } from "../resolution.ts";
import { discard } from "../streams.ts";
import { isEditable } from "../upstream.ts";
import { addStatus, addUpperStatus } from "./cache-status.ts";
import {
  addVary,
  applyBrowserTtl,
  dropEdgeHeaders,
  markAltered,
  markRecoded,
  notModified,
} from "./outgoing.ts";

/** A response that fits one packet gains nothing from being compressed for one client. */
const MIN_COMPRESSED_IN_PASSING = 1400;

type Passing = Extract<Resolution, { answer: Answer }>;

export function presentPassing(
  exchange: Exchange,
  plan: CachePlan,
  config: CacheConfig,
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
  if (answer.alteration || (status === 304 && holdsAlteredCopy(facts.headers, headers))) markAltered(headers);

  const body = recoded(exchange, plan, config, passing);
  // The origin never saw the client's validators or its HEAD, so they are answered here.
  // A date proves too little about a response that is made anew each time.
  const mayConfirm =
    whole && (born === undefined ? facts.headers.has("if-none-match") : isConditional(facts.headers));
  if (mayConfirm && isNotModified(facts.headers, status, headers)) {
    discard(body ?? response.body);
    return notModified(headers);
  }
  const isHead = whole && facts.method === "HEAD";
  if (isHead) discard(body ?? response.body);
  if (!body && !isHead) return response;
  return new Response(isHead ? null : body, {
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
function recoded({ facts, env }: Exchange, plan: CachePlan, config: CacheConfig, { answer, born }: Passing) {
  const { headers, body, status } = answer.response;
  if (!body || status === 206) return undefined;
  const coding = codingOf(headers);
  if (isCoding(coding)) {
    addVary(headers, "Accept-Encoding");
    if (acceptedBy(facts).codings.includes(coding) || declaredLength(headers) === 0) return undefined;
    markRecoded(headers, "");
    return decoded(body, coding);
  }
  if (coding !== "" || runtimeOf(env).compresses || !config.compress) return undefined;
  // A compressor holds bytes back, so a body that the origin is still writing is left alone.
  const length = declaredLength(headers) ?? 0;
  const least = born === undefined ? MIN_COMPRESSED_IN_PASSING : MIN_COMPRESSED_BYTES;
  const { compressible, plainLength = least } = answer.alteration ?? {};
  const worthwhile = compressible ? plainLength >= least : length >= least && length <= MAX_COMPRESSED_BYTES;
  if (!worthwhile || !mayCompress(headers, plan.settings.respect_strong_etags)) return undefined;
  addVary(headers, "Accept-Encoding");
  const [wanted] = acceptedBy(facts).codings;
  if (!wanted) return undefined;
  markRecoded(headers, wanted);
  return encoded(body, wanted);
}
