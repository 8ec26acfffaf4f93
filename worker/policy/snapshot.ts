import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import type { Engine, Instance } from "../engine/engine.ts";
import { createAttackScore } from "../firewall/attack-score.ts";
import type { Check } from "../firewall/check.ts";
import { compileGuards } from "../firewall/guards.ts";
import type { HeaderEdit } from "../http/header-edits.ts";
import { type Exchange, NONE } from "../pipeline/exchange.ts";
import { Program, readsScore, type Source, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import { compileBulkRedirects, compileRedirects } from "../routing/redirects.ts";
import { compileHeaderRewrites, compileUrlRewrites } from "../routing/rewrites.ts";
import { compileRoutes } from "../routing/routes.ts";
import { CachePlans, cacheRulesOf } from "./cache-plans.ts";

/** A config's expressions, compiled. Each step is synchronous, and throws only if the engine traps. */
export interface Policy {
  cachePlans: CachePlans;
  engine: Engine;
  /** Every filter, with the fields that it reads. */
  sources: readonly Source[];
  /** Every value expression, likewise. */
  values: readonly Source[];
  /** Whether anything reads a request's body. */
  inspectsBody: boolean;
  /** The phases up to and including the firewall's. The result is a redirect, or the checks to enforce. */
  judge(exchange: Exchange, rewritable: boolean): Response | readonly Check[];
  /** The phases between the firewall and the cache. The result is a bulk redirect, if one applies. */
  admit(exchange: Exchange): Response | undefined;
  /** Only what it takes to reach the origin: the route, and the request headers, which may hold its password. */
  route(exchange: Exchange): void;
  /** Undefined when the config has no such rules. */
  responseHeaderEdits: ((exchange: Exchange) => readonly HeaderEdit[]) | undefined;
}

/** Throws a ConfigError. */
export function compilePolicy(config: Config, module: WebAssembly.Module): Policy {
  const { waf } = config;
  const program = new Program();
  const redirect = compileRedirects(config, program);
  const rewriteUrl = compileUrlRewrites(config, program);
  const exceptions = program.positions(
    waf.exceptions.map(({ expression = "true" }, index) => ({
      expression,
      path: ["waf", "exceptions", index, "expression"],
      moment: "before-score",
    })),
  );
  const route = compileRoutes(config, program);
  const guards = compileGuards(config, program);
  const bulkRedirect = compileBulkRedirects(config, program);
  const requestHeaders = compileHeaderRewrites(config, program, PHASES.requestHeaders);
  const cacheRules = cacheRulesOf(config);
  const cachePlans = new CachePlans(config);
  const matchingCacheRules = program.positions(cacheRules.map((rule) => sourceOf(rule, "request")));
  const { enabled: beacon, inject } = config.beacon;
  const injections = program.positions(
    beacon && typeof inject === "string"
      ? [{ expression: inject, path: ["beacon", "inject"], moment: "request" }]
      : [],
  );
  const responseHeaders = compileHeaderRewrites(config, program, PHASES.responseHeaders);

  const engine = program.compile(module, config.lists.values, waf.cache_bytes);
  const fields = engine(({ rules }) => [...rules.fields]);
  const scores = waf.action !== "off" || fields.some(readsScore);
  const attackScore = createAttackScore(waf);

  function score({ rules, scorer }: Instance, { facts }: Exchange) {
    const events = attackScore(scorer, facts, exceptions(rules, facts));
    return events;
  }

  return {
    engine,
    cachePlans,
    sources: program.groups.flat(),
    values: program.values,
    inspectsBody: scores || fields.some((field) => field.startsWith("http.request.body.")),

    judge: (exchange, rewritable) =>
      engine((instance) => {
        const { rules } = instance;
        const redirection = redirect(rules, exchange);
        if (redirection) return redirection;
        if (rewritable) rewriteUrl(rules, exchange);
        const scoreEvents = scores ? score(instance, exchange) : NONE;
        route(rules, exchange);
        return guards(rules, exchange.facts, scoreEvents);
      }),

    admit: (exchange) =>
      engine(({ rules }) => {
        const redirection = bulkRedirect(rules, exchange);
        if (redirection) return redirection;
        exchange.requestHeaderEdits = requestHeaders(rules, exchange);
        exchange.injectBeacon = beacon && (inject === true || injections(rules, exchange.facts).length > 0);
        const matched = matchingCacheRules(rules, exchange.facts);
        exchange.cachePlan = cachePlans.for(matched);
        for (const rule of matched.map((position) => cacheRules[position])) {
          if (rule) noteMatch(exchange.report, rule);
        }
        return undefined;
      }),

    route: (exchange) =>
      engine(({ rules }) => {
        route(rules, exchange);
        exchange.requestHeaderEdits = requestHeaders(rules, exchange);
      }),

    responseHeaderEdits:
      rulesOf(config.rules, PHASES.responseHeaders, "rewrite").length > 0
        ? (exchange) => engine(({ rules }) => responseHeaders(rules, exchange))
        : undefined,
  };
}
