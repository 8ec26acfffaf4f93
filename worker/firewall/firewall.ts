import type { Config } from "../config/schema.ts";
import { type Exchange, NONE } from "../http/exchange.ts";
import { applyHeaderEdits } from "../http/header-edits.ts";
import { degraded } from "../http/log.ts";
import { errorPage } from "../http/pages.ts";
import { createBodyInspector } from "./body.ts";
import { type Challenge, createChallenge } from "./challenge/challenge.ts";
import type { Check } from "./check.ts";
import { createEnforcer } from "./enforce.ts";
import type { Policy } from "./policy.ts";
import { createLimiter } from "./rate-limit/limiter.ts";

export interface Passage {
  /** False in observe mode. */
  enforcing: boolean;
  /** True for Merlon's own endpoints, whose bodies are not inspected and whose URLs and headers are not rewritten. */
  own: boolean;
  /**
   * Answers a request that was let through, with a response whose headers can be edited.
   * `judged` is false when the engine failed, so that some rules, the cache's too, may not have run.
   */
  next(exchange: Exchange, judged: boolean): Response | Promise<Response>;
}

export interface Firewall {
  /** Runs every phase of rules around `next`. */
  filter(exchange: Exchange, passage: Passage): Promise<Response>;
  /** Picks the origin and the headers that it is sent, and runs nothing else. */
  routeOnly(exchange: Exchange): void;
  challenge: Challenge;
}

/** Each firewall has counters of its own, so a second one on the same policy can try requests out. */
export function createFirewall(config: Config, policy: Policy): Firewall {
  const inspectBody = createBodyInspector(config.waf);
  const limiter = createLimiter();
  const challenge = createChallenge(config.challenge);
  const enforce = createEnforcer(config, limiter, challenge);

  async function filter(exchange: Exchange, passage: Passage): Promise<Response> {
    const { facts, body } = exchange;
    let release: (() => void) | undefined;
    if (body instanceof ReadableStream && policy.inspectsBody && !passage.own) {
      const read = await inspectBody(body, facts.headers, passage.enforcing);
      if ("refused" in read) return errorPage(facts, read.refused, read.reason);
      ({ inspected: facts.body, forward: exchange.body, release } = read);
    }

    let checks: readonly Check[] = NONE;
    let redirection: Response | undefined;
    let judged = true;
    try {
      const verdict = policy.judge(exchange, !passage.own);
      if (verdict instanceof Response) redirection = verdict;
      else checks = verdict;
      const refusal = checks.length > 0 && (await enforce(exchange, checks, passage.enforcing));
      if (refusal) return refusal;
      if (!passage.own) redirection ??= policy.admit(exchange);
    } catch (error) {
      const failure = engineFailure(exchange, passage, error);
      if (failure) return failure;
      judged = false;
      routeOnly(exchange);
    } finally {
      release?.();
    }

    const response = redirection ?? (await passage.next(exchange, judged));
    if (checks.length === 0 && !policy.responseHeaderEdits) return response;
    try {
      finish(exchange, checks, response, passage.own);
      return response;
    } catch (error) {
      return engineFailure(exchange, passage, error) ?? response;
    }
  }

  /** The response's phases: counting toward rate limits, and header rules. */
  function finish(exchange: Exchange, checks: readonly Check[], response: Response, own: boolean): void {
    const { facts, ctx } = exchange;
    facts.response = { status: response.status, headers: response.headers };
    policy.engine(({ rules }) => rules.changed(facts, "response"));
    for (const { limit } of checks) {
      const cost = limit?.costOfResponse
        ? policy.engine(({ rules }) => limit.costOfResponse?.(rules, exchange))
        : 0;
      if (limit && cost) ctx.waitUntil(limiter(exchange, limit, { cost, ask: false }, facts.now));
    }
    // The runtime cannot copy a response with any other status, so its headers stay read-only.
    if (policy.responseHeaderEdits && !own && response.status >= 200 && response.status <= 599) {
      applyHeaderEdits(response.headers, policy.responseHeaderEdits(exchange));
    }
  }

  function engineFailure({ facts }: Exchange, { enforcing }: Passage, error: unknown): Response | undefined {
    degraded("engine", error);
    if (!enforcing || config.on_error === "allow") return undefined;
    return errorPage(facts, 503, "The firewall could not check this request. Please try again.");
  }

  function routeOnly(exchange: Exchange): void {
    try {
      policy.route(exchange);
    } catch (error) {
      degraded("engine", error);
    }
  }

  return { filter, routeOnly, challenge };
}
