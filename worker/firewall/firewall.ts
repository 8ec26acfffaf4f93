// What the firewall keeps from one request to the next, and the steps that use it.
import type { Config } from "../config/schema.ts";
import { errorPage } from "../http/pages.ts";
import type { RequestStep, ResponseStep } from "../pipeline/runner.ts";
import { createBodyInspector } from "./body.ts";
import { type Challenge, createChallenge } from "./challenge/challenge.ts";
import { createEnforcer } from "./enforce.ts";
import { createLimiter, type LimitWatcher } from "./rate-limit/limiter.ts";

export interface Firewall {
  challenge: Challenge;
  /** Reads the start of a body for the rules and the score. */
  bodyInspection(config: Config, readsLater: boolean): RequestStep;
  /** Gives the bytes that inspection held back to the isolate's budget. */
  releaseBody: ResponseStep;
  /** Carries out the rules that matched. */
  enforcement(config: Config): RequestStep;
  /** Counts toward the rate limits that depend on the response. */
  countResponse: ResponseStep;
}

/** Each firewall has counters of its own, so a second one on the same policy can try requests out. */
export function createFirewall(settings: Config["challenge"], watcher?: LimitWatcher): Firewall {
  const limiter = createLimiter(watcher);
  const challenge = createChallenge(settings);

  return {
    challenge,

    bodyInspection({ waf }, readsLater) {
      const inspect = createBodyInspector(waf, { readsLater });
      return (exchange) => {
        const { facts, body, mode } = exchange;
        if (!(body instanceof ReadableStream)) return undefined;
        return inspect(body, facts.headers, mode === "enforce", exchange.carrier ? 2 : 1).then((read) => {
          if ("refused" in read) return errorPage(facts, read.refused, read.reason);
          ({ inspected: facts.body, forward: exchange.body, release: exchange.releaseBody } = read);
          return undefined;
        });
      };
    },

    releaseBody: (exchange) => exchange.releaseBody?.(),

    enforcement(config) {
      const enforce = createEnforcer(config, limiter, challenge);
      return (exchange) => (exchange.checks.length === 0 ? undefined : enforce(exchange));
    },

    countResponse(exchange, { status, headers }) {
      const { facts, checks, ctx } = exchange;
      for (const { limit } of checks) {
        if (!limit?.costOfResponse) continue;
        facts.response ??= { status, headers };
        const cost = limit.costOfResponse(exchange);
        if (cost) ctx.waitUntil(limiter(exchange, limit, { cost, ask: false }, facts.now));
      }
    },
  };
}
