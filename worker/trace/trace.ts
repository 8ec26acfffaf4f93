// Lays out what the pipeline did to one request, phase by phase.
import type { Cache } from "../cache/cache.ts";
import { PHASES, rulesOf } from "../config/rules.ts";
import { scoreClass } from "../engine/scorer.ts";
import type { Nearness } from "../engine/similar.ts";
import { guardOf } from "../firewall/check.ts";
import { normalisePath, normaliseQuery, withQuery } from "../http/url.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { listRules } from "./catalogue.ts";
import { changesBearingOn } from "./live.ts";
import { positionOf, titledPhases } from "./phases.ts";
import type { OfflineRequest, Pipeline, Run } from "./runner.ts";
import type { Trace, TracedCache, TracedPhase } from "./wire.ts";

export interface TraceParts extends Pipeline {
  cache: Pick<Cache, "explain">;
  /** Whether the site has hooks. They run only if `hooks` is given. */
  hasHooks: boolean;
}

/** The phases that a request for one of Merlon's own endpoints passes. */
const OWN_PHASES: string[] = [
  PHASES.settings,
  PHASES.redirect,
  PHASES.origin,
  PHASES.custom,
  PHASES.rateLimit,
  PHASES.managed,
  PHASES.responseHeaders,
];

export function traceOf(parts: TraceParts, request: OfflineRequest, run: Run): Trace {
  const { decision, exchange, route } = run;
  const facts = exchange?.facts;
  const score = facts?.score;
  const similar = exchange && nearnessOf(parts, exchange);
  return {
    ...decision,
    method: request.method,
    url: exchange ? arrivedUrl(parts, exchange) : request.url,
    ip: facts?.clientIp,
    settings: exchange?.report.matched?.some(({ phase }) => phase === PHASES.settings)
      ? { mode: exchange.mode, waf: exchange.scoring }
      : undefined,
    phases: phasesOf(parts, run),
    events: exchange?.report.events ?? [],
    score: score && { ...score, class: scoreClass(score.score) },
    similar,
    route,
    cache: exchange && route && route.origin !== "none" ? cacheOf(parts, exchange) : undefined,
    requestHeaders: [...(exchange?.requestHeaderEdits ?? [])],
    responseHeaders: [...run.responseHeaderEdits],
    live: exchange && parts.live && changesBearingOn(exchange, parts.live, similar),
    hooks: parts.hasHooks ? { file: parts.config.hooks, ran: exchange?.hookState !== undefined } : undefined,
  };
}

/** The facts hold the URL as rewritten, so this starts again from the raw one. */
function arrivedUrl({ config }: TraceParts, { facts }: Exchange): string {
  const path = normalisePath(facts.rawPath, config.merge_slashes);
  return `${facts.scheme}://${facts.authority}${withQuery(path, normaliseQuery(facts.rawQuery))}`;
}

/** The file's rules and the live ones may read the same list, and then the nearer value is shown. */
function nearnessOf({ config, policy }: TraceParts, { facts, live }: Exchange): Nearness[] | undefined {
  if (!Object.values(config.lists.values).some(({ kind }) => kind === "similar")) return undefined;
  const distanceOf = ({ nearest }: Nearness) => nearest?.distance ?? Number.MAX_VALUE;
  const all = [...policy.nearness(facts), ...(live?.rules?.program.nearness(facts) ?? [])]
    .sort((a, b) => distanceOf(a) - distanceOf(b))
    .filter(({ list }, at, sorted) => sorted.findIndex((each) => each.list === list) === at);
  return all.length > 0 ? all : undefined;
}

function cacheOf({ cache }: TraceParts, exchange: Exchange): TracedCache | undefined {
  return exchange.cachePlan && cache.explain(exchange, exchange.cachePlan);
}

function phasesOf({ config }: TraceParts, { decision, exchange }: Run): TracedPhase[] {
  const { own, filtering, answeredBy } = exchange ?? {};
  const live = exchange?.live?.rules?.rules ?? [];
  const matched = exchange?.report.matched ?? [];
  const matchedIds = new Set(matched.map(({ id }) => id));
  const descriptions = new Map(listRules(config, live).map(({ id, description }) => [id, description]));
  const skips = rulesOf([...live, ...config.rules], PHASES.custom, "skip")
    .filter(({ id }) => matchedIds.has(id))
    .map(guardOf);
  const lastPhase = matched.findLast(({ id }) => id === decision.rule)?.phase;

  function stateOf(phase: string): TracedPhase["state"] {
    if (answeredBy?.name === "bans" && phase !== PHASES.settings) return "not-reached";
    if (decision.outcome === "refuse") return "not-reached";
    // A rule's own answer is a response too, and its headers can be edited.
    const isPast = lastPhase !== undefined && positionOf(phase) > positionOf(lastPhase);
    if (isPast && !(answeredBy?.answers === "rule" && phase === PHASES.responseHeaders)) return "not-reached";
    const isSkipped = skips.some((skip) => phase !== skip.phase && skip.skips?.({ ...skip, id: "", phase }));
    return !filtering || isSkipped || (own && !OWN_PHASES.includes(phase)) ? "skipped" : "ran";
  }

  return titledPhases(config).map(({ phase, title }) => {
    const rules = matched
      .filter((rule) => rule.phase === phase)
      .map(({ id, action }) => ({ id, action, description: descriptions.get(id) }));
    return { phase, title, state: rules.length > 0 ? "ran" : stateOf(phase), rules };
  });
}
