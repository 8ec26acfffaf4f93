import type { Config } from "../config/schema.ts";
import { errorPage, ownResponse, type PageDetails } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { Challenge } from "./challenge/challenge.ts";
import type { Guard } from "./check.ts";
import type { Limiter } from "./rate-limit/limiter.ts";
import type { Quota } from "./rate-limit/window.ts";
import { newRequestId, ruleTag } from "./request-id.ts";

/** Carries out a request's checks in order, and resolves to the answer if one turns it away. */
export type Enforcer = (exchange: Exchange) => Promise<Response | undefined>;

export function createEnforcer({ contact, pages }: Config, limiter: Limiter, challenge: Challenge): Enforcer {
  return async (exchange) => {
    const { facts, report } = exchange;
    const enforcing = exchange.mode === "enforce";
    const stop = await findStop(exchange, enforcing);
    const decisive = report.events?.at(-1);
    if (decisive) report.requestId = newRequestId(facts.now, decisive.rule);
    if (!stop || !enforcing) return undefined;

    const details = { requestId: report.requestId, contact };
    const response =
      stop.guard.effect === "challenge"
        ? await challenge.ask(exchange, { ...details, template: pages.challenge })
        : blockResponse(exchange, stop.guard, { ...details, template: pages.block });
    if (stop.quota) describeLimit(response.headers, stop.guard, stop.quota, stop.waitMs);
    return response;
  };

  /** Observe mode stops at the same check, so that it records just what enforcing would. */
  async function findStop(exchange: Exchange, enforcing: boolean) {
    for (const { guard, limit } of exchange.checks) {
      if (limit?.hit?.ask ?? !limit) noteMatch(exchange.report, guard);
      const clearance = guard.effect === "challenge" ? await challenge.clearanceOf(exchange) : undefined;
      if (clearance && !limit) continue;
      // Passing a rate limit's challenge earns a fresh count, not freedom from the limit.
      if (clearance && limit) limit.key += clearance;
      const waitMs = limit?.hit ? await limiter(exchange, limit, limit.hit, exchange.facts.now) : 0;
      if (limit && !(limit.hit?.ask && waitMs > 0)) continue;
      const stops = guard.effect === "block" || guard.effect === "challenge";
      if (!guard.unlogged) noteEvent(exchange, guard, enforcing || !stops);
      if (stops) return { guard, waitMs, quota: limit?.quota };
    }
    return undefined;
  }
}

/** RateLimit and RateLimit-Policy are the IETF's draft fields. The name is a hash, since a rule's id is the owner's own. */
function describeLimit(headers: Headers, { id }: Guard, { limit, periodMs }: Quota, waitMs: number): void {
  const [name, seconds] = [ruleTag(id), Math.ceil(waitMs / 1000)];
  headers.set("retry-after", String(seconds));
  headers.set("ratelimit", `"${name}";r=0;t=${seconds}`);
  headers.set("ratelimit-policy", `"${name}";q=${limit};w=${periodMs / 1000}`);
}

function noteEvent(
  { report }: Exchange,
  { id, source, effect, reason, finding }: Guard,
  enforced: boolean,
): void {
  report.events ??= [];
  report.events.push({ rule: id, source, action: effect, enforced, reason, finding });
}

function blockResponse({ facts }: Exchange, { source, response }: Guard, details: PageDetails): Response {
  const limited = source === "rate-limit";
  const status = response?.status_code ?? (limited ? 429 : 403);
  if (response?.content === undefined) {
    const message = limited
      ? "You have sent too many requests. Wait a little, then try again."
      : "This site's firewall stopped your request.";
    return errorPage(facts, status, message, details);
  }
  return ownResponse(status, response.content_type, response.content, details);
}
