import { normalisePath } from "../http/url.ts";
import type { Exchange } from "../pipeline/exchange.ts";

const SAFE_METHODS = new Set(["GET", "HEAD", "OPTIONS", "TRACE"]);

/** The URLs that a request has changed (RFC 9111 section 4.4): its own, and those that its response names. */
export function changedBy(exchange: Exchange, { status, headers }: Response): Exchange[] {
  const { facts } = exchange;
  if (SAFE_METHODS.has(facts.method) || status < 200 || status > 399) return [];
  const base = `${facts.scheme}://${facts.authority}${facts.path}`;
  const named = [headers.get("location"), headers.get("content-location")].flatMap((reference) => {
    const url = reference !== null && URL.canParse(reference, base) ? new URL(reference, base) : undefined;
    // Another host's response must not be able to empty this host's cache.
    if (url?.host !== facts.authority) return [];
    return [
      { ...exchange, facts: { ...facts, path: normalisePath(url.pathname) }, query: url.search.slice(1) },
    ];
  });
  return [exchange, ...named];
}
