import type { Decision } from "../resolution.ts";

/** One member of Cache-Status (RFC 9211). `ttl` is the freshness left, in seconds. */
export function cacheStatus(name: string, decision: Decision, ttl?: number): string {
  const { forward, forwardStatus, collapsed, stored, reason } = decision;
  let member = name;
  if (collapsed) member += "; fwd=uri-miss; collapsed";
  else if (forward) member += `; fwd=${forward}`;
  else if (decision.outcome !== "miss") member += "; hit";
  if (forwardStatus !== undefined && (forward === "stale" || forward === "request"))
    member += `; fwd-status=${forwardStatus}`;
  if (stored) member += "; stored";
  if (ttl !== undefined) member += `; ttl=${ttl}`;
  const detail = reason || (collapsed ? "waited" : forward ? "upper" : decision.tier);
  return `${member}; detail=${detail}`;
}

export const EDGE_NAME = "Merlon";
export const UPPER_NAME = "Merlon-Upper";
