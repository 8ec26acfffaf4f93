// Pages that exist to be cached and purged. They go through the real cache, with this file as their origin.
import type { Cache } from "../cache/cache.ts";
import type { Origin } from "../cache/tiers/upstream.ts";
import type { CachePlan, Exchange } from "../pipeline/exchange.ts";
import { plainExchange } from "./origins.ts";
import { TEST_TAG, type TestPage } from "./wire.ts";

const PLAN: CachePlan = { id: "doctor", settings: {}, timed: false };

/** No other request for one of Merlon's own paths reaches the cache. */
export function withTestPages<Real extends Origin>(origin: Real): Real {
  const fetch: Origin["fetch"] = (exchange, options) =>
    exchange.own ? Promise.resolve({ response: make(exchange) }) : origin.fetch(exchange, options);
  return { ...origin, fetch };
}

function make({ facts: { scheme, authority, path } }: Exchange): Response {
  const page: TestPage = { url: `${scheme}://${authority}${path}`, copy: crypto.randomUUID() };
  const headers = {
    "cache-control": "public, max-age=300",
    ...(path.endsWith("/tag") && { "merlon-cache-tag": TEST_TAG }),
  };
  return Response.json(page, { headers });
}

export async function readTestPage(from: Exchange, cache: Pick<Cache, "serve">): Promise<TestPage> {
  const exchange = { ...plainExchange(from, "GET", from.facts.path, undefined), own: true };
  exchange.facts = { ...exchange.facts, cf: { ...exchange.facts.cf, clientAcceptEncoding: "identity" } };
  return (await cache.serve(exchange, PLAN)).json();
}
