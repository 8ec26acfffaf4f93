import { compileBots } from "../bots/verify.ts";
import { watchOverrides } from "../config/overrides.ts";
import { PHASES } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { secretsOf, secretValue } from "../config/secrets.ts";
import type { Engine } from "../engine/engine.ts";
import { LiveLists } from "../engine/live-lists.ts";
import { createAttackScore } from "../firewall/attack-score.ts";
import { errorPageStep } from "../firewall/error-page.ts";
import { compileGuards, ruleIdsOf } from "../firewall/guards.ts";
import { applyHeaderEdits } from "../http/header-edits.ts";
import { errorPage } from "../http/pages.ts";
import { createArrivals, type Rejection, type RequestHead } from "../pipeline/arrival.ts";
import { type Exchange, newExchange } from "../pipeline/exchange.ts";
import { Program, readsBody, readsScore, type Source, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { RequestStep, ResponseStep } from "../pipeline/runner.ts";
import { compileBulkRedirects, compileRedirects } from "../routing/redirects.ts";
import { compileResponses } from "../routing/respond.ts";
import { compileHeaderRewrites, compileUrlRewrites } from "../routing/rewrites.ts";
import { compileRoutes } from "../routing/routes.ts";
import type { Background, Env } from "../runtime.ts";
import { log } from "../util/log.ts";
import { CachePlans, cacheRulesOf } from "./cache-plans.ts";
import { compileSettings, settingsRulesOf } from "./settings.ts";

/**
 * A config, compiled into the steps that the pipeline runs. It never changes, and holds nothing that requests
 * change: the scorer, the counters and the cache all outlive it. A step is undefined where it has no rules.
 */
export interface Policy {
  readonly config: Config;
  readonly engine: Engine;
  /** The lists that can change while it runs. Undefined if none can. */
  readonly lists: LiveLists | undefined;
  /** Those of the file's rules and the built-in ones. */
  readonly ruleIds: ReadonlySet<string>;
  /** Every filter, and every value expression, with the fields that it reads. */
  readonly sources: readonly Source[];
  readonly values: readonly Source[];
  /** Whether anything in the file reads a request's body. */
  readonly inspectsBody: boolean;
  /** Whether a rule reads it once there is a response. */
  readonly readsBodyLater: boolean;
  readonly cachePlans: CachePlans;
  readonly nearness: Program["nearness"];
  /** Whether MERLON_MODE is set, which overrides every other say in the mode. */
  isModeForced(env: Env): boolean;
  /** A request's exchange before any phase has run, or why it cannot be served. */
  open(request: RequestHead, body: Exchange["body"], env: Env, ctx: Background): Exchange | Rejection;

  readonly verifyBots: RequestStep | undefined;
  readonly configure: RequestStep | undefined;
  readonly redirect: RequestStep | undefined;
  readonly rewriteUrl: RequestStep | undefined;
  readonly score: RequestStep | undefined;
  readonly route: RequestStep | undefined;
  readonly matchFirewallRules: RequestStep;
  readonly respond: RequestStep | undefined;
  readonly bulkRedirect: RequestStep | undefined;
  readonly rewriteRequestHeaders: RequestStep | undefined;
  readonly planCaching: RequestStep;
  readonly errorPage: ResponseStep | undefined;
  readonly rewriteResponseHeaders: ResponseStep | undefined;
}

/** Throws a ConfigError. */
export function compilePolicy(config: Config, engine: Engine): Policy {
  const program = new Program();
  const arrive = createArrivals(config);
  const overrides = watchOverrides(config);
  const scoring = { action: config.waf.action, threshold: config.waf.threshold };
  const secrets = secretsOf(config);
  const cachePlans = new CachePlans(config);

  const isModeForced = (env: Env) => overrides(env).isModeForced;
  const lists = changeableLists(config, engine);

  const configure = compileSettings(config, program, isModeForced);
  const redirect = compileRedirects(config, program);
  const rewriteUrl = compileUrlRewrites(config, program);
  const score = compileScore(config, program, engine);
  const route = compileRoutes(config, program);
  const guards = compileGuards(config, program);
  const respond = compileResponses(config, program);
  const bulkRedirect = compileBulkRedirects(config, program);
  const requestHeaders = compileHeaderRewrites(config, program, PHASES.requestHeaders);
  const planCaching = compileCaching(config, program, cachePlans);
  const responseHeaders = compileHeaderRewrites(config, program, PHASES.responseHeaders);
  program.compile(engine, config.lists.values, lists, config.bots !== undefined);

  const sources = program.groups.flat();
  const actions = [scoring, ...settingsRulesOf(config).map((rule) => rule.action_parameters.waf)];
  const scores = program.reads(readsScore) || actions.some((set) => (set?.action ?? "off") !== "off");
  const scoreForLiveRules: RequestStep = (exchange) =>
    exchange.live?.rules?.readsScore ? score(exchange) : undefined;

  return {
    config,
    engine,
    lists,
    ruleIds: ruleIdsOf(config),
    isModeForced,
    sources,
    values: program.values,
    inspectsBody: scores || program.reads(readsBody),
    readsBodyLater: [...sources, ...program.values].some(
      ({ moment, fields }) => moment === "response" && fields?.some(readsBody),
    ),
    cachePlans,
    nearness: (facts) => program.nearness(facts),

    open(request, body, env, ctx) {
      const arrival = arrive(request, env);
      if ("cause" in arrival) return arrival;
      const { mode, defaultRoute } = overrides(env);
      return newExchange(arrival, body, defaultRoute, env, ctx, mode, scoring);
    },

    verifyBots: config.bots && compileBots(config.bots, lists),
    configure,
    redirect,
    rewriteUrl,
    score: scores ? score : config.live.enabled ? scoreForLiveRules : undefined,
    route,
    matchFirewallRules(exchange) {
      exchange.checks = guards(exchange.facts, exchange.scoreEvents, exchange.live?.rules?.matchers);
    },
    respond,
    bulkRedirect,
    rewriteRequestHeaders:
      requestHeaders &&
      ((exchange) => {
        const missing = secrets.find(({ name }) => secretValue(exchange.env, name) === undefined);
        if (missing) return withoutSecret(exchange, missing.name);
        exchange.requestHeaderEdits = requestHeaders(exchange);
        return undefined;
      }),
    planCaching,
    errorPage: errorPageStep(config),
    rewriteResponseHeaders:
      responseHeaders &&
      ((exchange, { status, headers }) => {
        // The runtime cannot copy a response with any other status, so its headers stay read-only.
        if (status < 200 || status > 599) return;
        exchange.facts.response = { status, headers };
        exchange.responseHeaderEdits = responseHeaders(exchange);
        applyHeaderEdits(headers, exchange.responseHeaderEdits);
      }),
  };
}

/** Start-up checks for this too, but cannot where the variables come only with a request. */
function withoutSecret({ facts }: Exchange, name: string): Response {
  log("bad-variable", { cause: `A rule sends the variable ${name}, which is not set.` });
  return errorPage(facts, 500, "Merlon could not answer. Its log has the cause.");
}

/** A list that never changes is merged into the rules' indexes, so only those that must are kept apart. */
function changeableLists({ live, bans, bots = [], lists }: Config, engine: Engine): LiveLists | undefined {
  const askedDirectly = [
    ...(bans.auto?.trusted_lists ?? []),
    ...bots.flatMap(({ ranges, signer }) => [ranges, signer?.keys]),
  ];
  const changeable = Object.entries(lists.values).filter(
    ([name]) => live.enabled || lists.feeds.has(name) || askedDirectly.includes(name),
  );
  if (changeable.length === 0) return undefined;
  return new LiveLists(engine, Object.fromEntries(changeable), [...lists.feeds.keys()]);
}

function compileScore({ waf }: Config, program: Program, engine: Engine): RequestStep {
  const exceptions = program.positions(
    waf.exceptions.map(({ expression = "true" }, index) => ({
      expression,
      path: ["waf", "exceptions", index, "expression"],
      moment: "before-score",
    })),
  );
  const attackScore = createAttackScore(waf);
  return (exchange) => {
    const { facts, scoring } = exchange;
    const live = exchange.live?.rules?.exceptions;
    const excepted = live ? [...exceptions(facts), ...live.matching(facts)] : exceptions(facts);
    const scoreOf = live?.attackScore ?? attackScore;
    exchange.scoreEvents = engine.run(({ scorer }) => scoreOf(scorer, facts, excepted, scoring));
  };
}

/** The cache's settings, and whether a page gets the beacon before it is stored. */
function compileCaching(config: Config, program: Program, plans: CachePlans): RequestStep {
  const rules = cacheRulesOf(config);
  const matching = program.positions(rules.map((rule) => sourceOf(rule, "request")));
  const { enabled: beacon, inject } = config.beacon;
  const injections = program.positions(
    beacon && typeof inject === "string"
      ? [{ expression: inject, path: ["beacon", "inject"], moment: "request" }]
      : [],
  );
  return (exchange) => {
    const { facts, report } = exchange;
    exchange.injectBeacon = beacon && (inject === true || injections(facts).length > 0);
    const matched = matching(facts);
    for (const position of matched) noteMatch(report, rules[position] as (typeof rules)[number]);
    exchange.cachePlan = plans.for(matched);
  };
}
