import type { CachePlan } from "../../pipeline/exchange.ts";
import { contentTypeOf } from "../policy/content-types.ts";
import type { Decision } from "../resolution.ts";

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
export function addStatus(headers: Headers, plan: CachePlan, decision: Decision, ttl?: number): void {
  headers.append("cache-status", member("Merlon", decision, ttl));
  if (plan.timed && contentTypeOf(headers).essence === "text/html") {
    headers.append("server-timing", `merlon-cache;desc=${decision.outcome}`);
  }
}

export function addUpperStatus(headers: Headers, decision: Decision): void {
  headers.append("cache-status", member("Merlon-Upper", decision));
}
