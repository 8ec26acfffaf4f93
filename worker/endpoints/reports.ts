// Who may post a browser's measurements, and how much.
import { isbot } from "isbot";
import type { BeaconConfig } from "../config/beacon.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { clientNetwork } from "../util/address.ts";
import { concatenate } from "../util/bytes.ts";

const MAX_COUNTED_CLIENTS = 10_000;
const MAX_USER_AGENT_LENGTH = 512;

/** Why a report was refused, and the status that says so. A bot is told nothing. */
export const REJECTIONS = { site: 403, bot: 204, rate: 429, size: 413, invalid: 400 } as const;
export type Rejection = keyof typeof REJECTIONS;

/** `report` is parsed JSON of any shape. */
export type Admission = { report: unknown } | { rejection: Rejection };

export function createReportGate(
  config: BeaconConfig,
): (exchange: Exchange, maxBytes: number) => Promise<Admission> {
  const sites = new Set(config.sites);
  const isOverRate = countByMinute(config.reports_per_minute);

  return async ({ facts, body }, maxBytes) => {
    if (!isOwnSite(facts) && !sites.has(siteOf(facts))) return { rejection: "site" };
    const userAgent = userAgentOf(facts);
    if (userAgent === "" || isbot(userAgent)) return { rejection: "bot" };
    if (isOverRate(facts)) return { rejection: "rate" };
    if (Number(facts.headers.get("content-length")) > maxBytes) return { rejection: "size" };
    try {
      const text = await readAtMost(body, maxBytes);
      return text === undefined ? { rejection: "size" } : { report: JSON.parse(text) };
    } catch {
      return { rejection: "invalid" };
    }
  };
}

/** The origin of the page that sent a report. */
export function siteOf({ headers, scheme, authority }: RequestFacts): string {
  const origin = headers.get("origin") ?? "";
  // Under `Referrer-Policy: no-referrer` a browser sends `Origin: null` even to the page's own site.
  const isHidden = origin === "" || origin === "null";
  return isHidden && headers.get("sec-fetch-site") === "same-origin" ? `${scheme}://${authority}` : origin;
}

/** The scheme is left out, since a proxy in front may have ended TLS. */
export const isOwnSite = (facts: RequestFacts) =>
  siteOf(facts).replace(/^https?:\/\//, "") === facts.authority;

export const userAgentOf = ({ headers }: RequestFacts) =>
  headers.get("user-agent")?.slice(0, MAX_USER_AGENT_LENGTH) ?? "";

/** Counts in this isolate alone: asking a Durable Object would cost more than the report does. */
export function countByMinute(limit: number): (facts: RequestFacts) => boolean {
  const counts = new Map<string, number>();
  let minute = 0;
  return ({ clientIp, now }) => {
    // With no address, all visitors would share one count.
    if (clientIp === undefined) return false;
    if (Math.floor(now / 60_000) > minute || counts.size >= MAX_COUNTED_CLIENTS) {
      minute = Math.floor(now / 60_000);
      counts.clear();
    }
    const client = clientNetwork(clientIp);
    const count = (counts.get(client) ?? 0) + 1;
    counts.set(client, count);
    return count > limit;
  };
}

export async function readAtMost(body: Exchange["body"], maxBytes: number): Promise<string | undefined> {
  const bytes = await bytesUpTo(body, maxBytes);
  return bytes && new TextDecoder().decode(bytes);
}

/** Undefined if there are more. */
export async function bytesUpTo(body: Exchange["body"], maxBytes: number): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body instanceof Uint8Array ? [body] : (body ?? [])) {
    size += chunk.length;
    if (size > maxBytes) return undefined;
    chunks.push(chunk);
  }
  return concatenate(chunks);
}
