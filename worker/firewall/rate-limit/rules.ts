import type { RateLimitConfig } from "../../config/actions.ts";
import { PHASES, type Rule, rulesOf } from "../../config/rules.ts";
import { type Exchange, NONE } from "../../pipeline/exchange.ts";
import type { RequestFacts } from "../../pipeline/facts.ts";
import {
  type Evaluate,
  type Program,
  readsResponse,
  type Source,
  sourceOf,
  type Value,
} from "../../pipeline/program.ts";
import { clientNetwork } from "../../util/address.ts";
import { type Check, checkOf, guardOf } from "../check.ts";
import type { Hit, Quota } from "./window.ts";

export interface LimitCheck {
  rule: string;
  /** The rule and the request's characteristics, unambiguously joined. */
  key: string;
  quota: Quota;
  /** What to do before the origin is asked, if anything. */
  hit: Hit | undefined;
  /** For limits that count responses: what this one costs. */
  costOfResponse: ((exchange: Exchange) => number) | undefined;
}

/** The rate limits that a request is subject to or counts toward. */
export function compileLimits(all: readonly Rule[], program: Program): Evaluate<readonly Check[]> {
  const rules = rulesOf(
    all,
    PHASES.rateLimit,
    "block",
    "challenge",
    "js_challenge",
    "managed_challenge",
    "log",
  );
  const entries = rules.flatMap((rule) => {
    const { ratelimit } = rule;
    if (!ratelimit) return [];
    const path = [...rule.path, "ratelimit"];
    const source = sourceOf(rule, "request");
    const counting: Source | undefined = ratelimit.counting_expression.trim()
      ? {
          expression: ratelimit.counting_expression,
          path: [...path, "counting_expression"],
          moment: "response",
        }
      : undefined;
    const keyOf = compileKey(rule.id, ratelimit, { ...source, path }, program);
    const guard = { ...guardOf(rule), reason: rule.description || describe(ratelimit) };
    const byAddress = ratelimit.characteristics.some((expression) => expression.trim() === "ip.src");
    return [{ guard, ratelimit, source, counting, keyOf, byAddress, quota: quotaOf(ratelimit) }];
  });
  if (entries.length === 0) return () => NONE;
  const matching = program.filters(entries, ({ source }) => source);
  const counted = program.filters(
    entries,
    ({ counting, source }) => counting ?? { ...source, repeated: true },
  );

  return (facts) => {
    const subjectTo = matching(facts);
    const countedNow = counted(facts);
    const checks: Check[] = [];
    for (const entry of entries) {
      const { guard, ratelimit, counting, quota } = entry;
      // Clients with no address would share one counter, and any of them could use it up for all.
      if (entry.byAddress && facts.clientIp === undefined) continue;
      const ask = subjectTo.includes(entry);
      const needsResponse = counting?.fields?.some(readsResponse) === true;
      const counts = needsResponse || countedNow.includes(entry);
      if (!ask && !counts) continue;
      const later = needsResponse || ratelimit.requests_to_origin || ratelimit.score_per_period !== undefined;
      const cost = counts && !later ? 1 : 0;
      const costOfResponse: LimitCheck["costOfResponse"] = (exchange) =>
        !needsResponse || counted(withResponse(facts, exchange)).includes(entry)
          ? responseCost(ratelimit, exchange)
          : 0;
      checks.push(
        checkOf(guard, {
          rule: guard.id,
          key: entry.keyOf(facts),
          quota,
          hit: ask || cost > 0 ? { cost, ask } : undefined,
          costOfResponse: counts && later ? costOfResponse : undefined,
        }),
      );
    }
    return checks;
  };
}

/** One reading of the path, once the response is known. */
const withResponse = (reading: RequestFacts, { facts }: Exchange): RequestFacts =>
  reading === facts ? facts : { ...reading, response: facts.response };

/**
 * One limit under two readings of a path. The request is subject to it, and counts toward it, if either
 * reading says so. The later reading is the plainer one, so its key is shared by every spelling.
 */
export function eitherReading(first: LimitCheck, later: LimitCheck): LimitCheck {
  const ask = first.hit?.ask === true || later.hit?.ask === true;
  const cost = Math.max(first.hit?.cost ?? 0, later.hit?.cost ?? 0);
  const costs = [first, later].flatMap(({ costOfResponse }) => costOfResponse ?? []);
  return {
    rule: first.rule,
    key: first.hit && !later.hit ? first.key : later.key,
    quota: first.quota,
    hit: ask || cost > 0 ? { cost, ask } : undefined,
    costOfResponse:
      costs.length > 0 ? (exchange) => Math.max(...costs.map((costOf) => costOf(exchange))) : undefined,
  };
}

function quotaOf(limit: RateLimitConfig): Quota {
  return {
    limit: limit.requests_per_period ?? limit.score_per_period ?? 0,
    periodMs: limit.period * 1000,
    mitigationMs: limit.mitigation_timeout * 1000,
  };
}

function describe({
  requests_per_period: requests,
  score_per_period: score,
  period,
}: RateLimitConfig): string {
  return `${requests ? `more than ${requests} requests` : `a cost above ${score}`} in ${period} s`;
}

function compileKey(
  id: string,
  { characteristics }: RateLimitConfig,
  rule: Source,
  program: Program,
): Evaluate<string> {
  const names = characteristics.map((expression) => expression.trim());
  // Beside the address, a missing value only makes the key coarser.
  const stops = rule.stops && !names.includes("ip.src");
  const parts = names.flatMap((expression, index): Evaluate<Value>[] => {
    const path = [...rule.path, "characteristics", index];
    // Counters are always kept apart by data centre.
    if (expression === "cf.colo.id") return [];
    if (expression === "ip.src") return [(facts) => clientNetwork(facts.clientIp)];
    if (expression !== "cf.unique_visitor_id") return [program.value({ ...rule, expression, path, stops })];
    program.problems.push({
      path,
      message: "a Worker is not told Cloudflare's visitor id",
      hint: 'Write "ip.src".',
    });
    return [];
  });
  // JSON writes a missing value as null, which keeps it apart from an empty one.
  return (facts) => JSON.stringify([id, ...parts.map((part) => part(facts))]);
}

/** Cloudflare's bounds on what an origin may charge for one response. */
const MAX_COST = 1_000_000;

function responseCost(
  { requests_to_origin, score_response_header_name: header }: RateLimitConfig,
  { facts, report }: Exchange,
): number {
  if (requests_to_origin && !report.origin) return 0;
  if (header === undefined) return 1;
  const cost = Number(facts.response?.headers.get(header));
  return Number.isInteger(cost) && cost > 0 && cost <= MAX_COST ? cost : 0;
}
