// Whether a stored copy may answer now: RFC 9111 sections 4.2 and 5.2.1, and RFC 5861.

import {
  cacheControlOf,
  type Directives,
  deltaSeconds,
  parseCacheControl,
  secondsOf,
} from "../../http/cache-control.ts";
import type { HeaderReader } from "../../http/request-headers.ts";
import { tokensOf } from "../../http/tokens.ts";
import type { Terms } from "./storability.ts";

export const ageOf = (terms: Terms, now: number) => Math.max(0, Math.floor((now - terms.born) / 1000));

export const expiryOf = (terms: Terms) => terms.born + terms.lifetime * 1000;

/** Seconds past its expiry, or below 0 while it is fresh. A soft purge ends its life at once. */
export function staleness(terms: Terms, now: number, softPurgedAt: number | undefined): number {
  const natural = (now - expiryOf(terms)) / 1000;
  if (softPurgedAt !== undefined) return Math.max(0, natural, (now - softPurgedAt) / 1000);
  // Another machine's clock may be behind, which must not give life to a copy that has none.
  return terms.lifetime === 0 ? Math.max(0, natural) : natural;
}

/** The client's own directives. Pragma counts only without Cache-Control. */
export function clientDirectives(headers: HeaderReader): Directives {
  const directives = cacheControlOf(headers);
  const pragma = directives.size === 0 && tokensOf(headers.get("pragma")).includes("no-cache");
  return pragma ? parseCacheControl("no-cache") : directives;
}

/** Whether the client refuses a copy of this age. */
export function clientRefuses(client: Directives, terms: Terms, now: number): boolean {
  if (client.size === 0) return false;
  const maxAge = secondsOf(client, "max-age") ?? Number.POSITIVE_INFINITY;
  const minFresh = secondsOf(client, "min-fresh");
  return (
    client.has("no-cache") ||
    now - terms.born >= maxAge * 1000 ||
    (minFresh !== undefined && expiryOf(terms) - now < minFresh * 1000)
  );
}

/** Whether the client's `max-stale` covers a stale copy. */
export function clientTolerates(client: Directives, terms: Terms, staleFor: number): boolean {
  const limit = client.get("max-stale");
  if (limit === undefined || terms.strict || terms.lifetime === 0) return false;
  return limit === "" || staleFor <= (deltaSeconds(limit) ?? -1);
}

const KEPT_FOR_REVALIDATION_SECONDS = 86_400;
const LONGEST_KEEP_SECONDS = 365 * 86_400;

/** How long a store should hold a copy. After it expires, it can still be revalidated or served stale. */
export function keepSeconds(terms: Terms, now: number): number {
  const afterExpiry = Math.max(KEPT_FOR_REVALIDATION_SECONDS, terms.whileRevalidate, terms.ifUnreachable);
  return Math.min(LONGEST_KEEP_SECONDS, Math.ceil(Math.max(0, expiryOf(terms) - now) / 1000) + afterExpiry);
}
