import * as v from "valibot";
import { alertsWithoutAnalytics } from "./alerts.ts";
import { unknownTrustedLists } from "./bans.ts";
import { settleBots } from "./bots.ts";
import { explainIssues } from "./explain.ts";
import { settleLists } from "./lists.ts";
import { originUrl } from "./origins.ts";
import { settlePages } from "./pages.ts";
import { expandPresets } from "./presets.ts";
import { ConfigError, type ConfigPath, type ConfigProblem } from "./problems.ts";
import {
  PHASES,
  type Phase,
  possiblePhases,
  type RouteRule,
  type Rule,
  rulesOf,
  type WrittenRule,
} from "./rules.ts";
import { type Config, configSchema, type WrittenConfig } from "./schema.ts";
import { suggest } from "./suggest.ts";

/** Checks keys and types alone. Throws a ConfigError. */
export function checkShape(input: unknown): WrittenConfig {
  const result = v.safeParse(configSchema, input);
  if (result.success) return result.output;
  throw new ConfigError(explainIssues(configSchema, input, result.issues));
}

/** Checks everything but the expressions, which the engine checks as it compiles them. Throws a ConfigError. */
export function parseConfig(input: unknown): Config {
  const written = checkShape(input);
  const problems: ConfigProblem[] = [];
  const rules = written.rules.map((rule, index): Rule => {
    const path = ["rules", index];
    return {
      ...rule,
      id: rule.id ?? rule.ref ?? `rule-${index + 1}`,
      phase: settlePhase(rule, path, problems),
      path,
    };
  });
  const routes = written.routes.map(
    (route, index): RouteRule => ({
      ...route,
      id: route.id ?? `route-${index + 1}`,
      phase: PHASES.origin,
      action: "route",
      path: ["routes", index],
    }),
  );
  const presets = expandPresets(written.presets);
  rules.push(...presets.rules);
  const lists = settleLists(written, problems);
  const { bots, rules: forBots } = settleBots(written.bots, lists, problems);
  rules.push(...forBots);
  const config = {
    ...written,
    waf: { ...written.waf, exceptions: [...written.waf.exceptions, ...presets.exceptions] },
    rules,
    routes,
    bots,
    lists,
    pages: settlePages(written.pages, problems),
  };
  const all = problems.concat(
    repeatedIds([...routes, ...rules]),
    unknownOrigins(config),
    unknownTrustedLists(config),
    alertsWithoutAnalytics(config),
    exposedSecrets(rules),
  );
  if (all.length > 0) throw new ConfigError(all);
  return config;
}

function settlePhase(rule: WrittenRule, path: ConfigPath, problems: ConfigProblem[]): Phase {
  const possible = possiblePhases(rule);
  const hint = `Write phase = ${possible.map((phase) => `"${phase}"`).join(" or ")}.`;
  if (rule.phase === PHASES.rateLimit && possible[0] === PHASES.custom && rule.action !== "skip") {
    problems.push({ path: [...path, "phase"], message: "a rule in this phase needs a `ratelimit` table" });
  } else if (rule.phase !== undefined && !possible.includes(rule.phase)) {
    problems.push({
      path: [...path, "phase"],
      message: `this \`${rule.action}\` rule cannot run in that phase`,
      hint,
    });
  } else if (rule.phase === undefined && possible.includes(PHASES.responseHeaders)) {
    problems.push({ path, message: "say whether these are the request's headers or the response's", hint });
  }
  return rule.phase ?? possible[0];
}

function exposedSecrets(rules: readonly Rule[]): ConfigProblem[] {
  return rulesOf(rules, PHASES.responseHeaders, "rewrite")
    .filter((rule) => Object.values(rule.action_parameters.headers ?? {}).some(({ secret }) => secret))
    .map(({ path }) => ({
      path: [...path, "phase"],
      message: "a response header would show its `secret` to every visitor",
      hint: `To send it to the origin, write phase = "${PHASES.requestHeaders}".`,
    }));
}

function repeatedIds(rules: readonly (Rule | RouteRule)[]): ConfigProblem[] {
  const seen = new Set<string>();
  return rules
    .filter(({ id }) => seen.size === seen.add(id).size)
    .map(({ id, path }) => ({ path: [...path, "id"], message: `another rule already has the id "${id}"` }));
}

function unknownOrigins({ origin, origins, routes }: Config): ConfigProblem[] {
  return [{ origin, path: [] }, ...routes].flatMap((named) => {
    const fault = named.origin === undefined ? undefined : originFault(named.origin, Object.keys(origins));
    return fault ? [{ path: [...named.path, "origin"], ...fault }] : [];
  });
}

/** What is wrong with the name of an origin, if anything. */
export function originFault(
  origin: string,
  pools: readonly string[],
): Omit<ConfigProblem, "path"> | undefined {
  if (origin === "none" || pools.includes(origin)) return undefined;
  if (origin.includes("://")) {
    const { issues } = v.safeParse(originUrl, origin);
    return issues && { message: issues[0].message };
  }
  const hint = /[.:]/.test(origin) ? `Did you mean "http://${origin}"?` : suggest(origin, [...pools, "none"]);
  return { message: `"${origin}" is neither a URL nor a pool in [origins]`, hint };
}
