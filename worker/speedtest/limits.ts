import type { Limiter } from "../firewall/rate-limit/limiter.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { clientNetwork } from "../util/address.ts";

export const MINUTE_MS = 60_000;

/** Spends from what a client may use in a minute. Resolves to 0, or to the milliseconds until there is enough. */
export type Allowance = (exchange: Exchange, cost: number) => Promise<number>;

export function perMinute(limiter: Limiter, name: string, limit: number): Allowance {
  const quota = { limit, periodMs: MINUTE_MS, mitigationMs: 0 };
  return async (exchange, cost) => {
    if (cost === 0) return 0;
    if (cost > limit) return MINUTE_MS;
    const key = `speedtest ${name} ${clientNetwork(exchange.facts.clientIp)}`;
    return limiter(exchange, { key, quota }, { cost, ask: true }, Date.now());
  };
}

export function refuse(status: number, error: string, headers: Record<string, string> = {}): Response {
  return Response.json({ error }, { status, headers: { "cache-control": "no-store", ...headers } });
}

export function tooSoon(waitMs: number, headers: Record<string, string> = {}): Response {
  const error = "This is more than one address may use of the speed test in a minute.";
  return refuse(429, error, { ...headers, "retry-after": String(Math.ceil(waitMs / 1000)) });
}
