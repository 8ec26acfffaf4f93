import type { Config } from "../config/schema.ts";
import { applyHeaderEdits } from "../http/header-edits.ts";
import { errorPage } from "../http/pages.ts";
import { type Exchange, NONE } from "../pipeline/exchange.ts";
import type { Policy } from "../policy/snapshot.ts";
import { after, type Eventual } from "../util/eventual.ts";
import { degraded } from "../util/log.ts";
import { createBodyInspector } from "./body.ts";
import { type Challenge, createChallenge } from "./challenge/challenge.ts";
import type { Check } from "./check.ts";
import { createEnforcer } from "./enforce.ts";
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
  next(exchange: Exchange, judged: boolean): Eventual<Response>;
}

export interface Firewall {
  /** Runs every phase of rules around `next`. */
  filter(exchange: Exchange, passage: Passage): Eventual<Response>;
  /** Picks the origin and the headers that it is sent, and runs nothing else. */
  routeOnly(exchange: Exchange): void;
  challenge: Challenge;
}

/** What the request's phases came to. With neither a refusal nor a redirection, the request goes on. */
interface Ruling {
  checks: readonly Check[];
  refusal?: Response | undefined;
  redirection?: Response | undefined;
  judged: boolean;
}

/** Each firewall has counters of its own, so a second one on the same policy can try requests out. */
export function createFirewall(config: Config, policy: Policy): Firewall {
  const inspectBody = createBodyInspector(config.waf);
  const limiter = createLimiter();
  const challenge = createChallenge(config.challenge);
  const enforce = createEnforcer(config, limiter, challenge);

  function filter(exchange: Exchange, passage: Passage): Eventual<Response> {
    const { facts, body } = exchange;
    if (!(body instanceof ReadableStream && policy.inspectsBody && !passage.own))
      return after(rule(exchange, passage), (ruling) => carryOut(exchange, passage, ruling));
    return inspectBody(body, facts.headers, passage.enforcing).then(async (read) => {
      if ("refused" in read) return errorPage(facts, read.refused, read.reason);
      ({ inspected: facts.body, forward: exchange.body } = read);
      const ruling = await rule(exchange, passage);
      read.release();
      return carryOut(exchange, passage, ruling);
    });
  }

  /** The request's phases. It never throws. */
  function rule(exchange: Exchange, passage: Passage): Eventual<Ruling> {
    let checks: readonly Check[] = NONE;
    const admit = (): Ruling => ({
      checks,
      redirection: passage.own ? undefined : policy.admit(exchange),
      judged: true,
    });
    function fail(error: unknown): Ruling {
      const refusal = engineFailure(exchange, passage, error);
      if (!refusal) routeOnly(exchange);
      return { checks, refusal, judged: false };
    }
    try {
      const verdict = policy.judge(exchange, !passage.own);
      if (verdict instanceof Response) return { checks, redirection: verdict, judged: true };
      checks = verdict;
      if (checks.length === 0) return admit();
      return enforce(exchange, checks, passage.enforcing)
        .then((refusal) => (refusal ? { checks, refusal, judged: true } : admit()))
        .catch(fail);
    } catch (error) {
      return fail(error);
    }
  }

  function carryOut(exchange: Exchange, passage: Passage, ruling: Ruling): Eventual<Response> {
    const { checks, refusal, redirection, judged } = ruling;
    if (refusal) return refusal;
    const answer = redirection ?? passage.next(exchange, judged);
    if (checks.length === 0 && !policy.responseHeaderEdits) return answer;
    return after(answer, (response) => {
      try {
        finish(exchange, checks, response, passage.own);
        return response;
      } catch (error) {
        return engineFailure(exchange, passage, error) ?? response;
      }
    });
  }

  /** The response's phases: counting toward rate limits, and header rules. */
  function finish(exchange: Exchange, checks: readonly Check[], response: Response, own: boolean): void {
    const { facts, ctx } = exchange;
    facts.response = { status: response.status, headers: response.headers };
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
