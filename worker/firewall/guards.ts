// The phases that can turn a request away: custom rules, rate limits, managed rules and the attack score.
import { PHASES, type Phase, type Rule, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { suggest } from "../config/suggest.ts";
import { lenientPaths } from "../http/url.ts";
import { NONE } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { type Evaluate, type Program, type Source, sourceOf } from "../pipeline/program.ts";
import type { FirewallEvent } from "../pipeline/report.ts";
import { type Check, checkOf, type Guard, guardOf, SCORE_RULE } from "./check.ts";
import { MANAGED_RULES } from "./managed-rules.ts";
import { compileLimits, eitherReading } from "./rate-limit/rules.ts";

/** What is to be done about a request, in order. It ends at the first block. */
export type Guards = (
  facts: RequestFacts,
  scoreEvents: readonly FirewallEvent[],
  live?: Matchers,
) => readonly Check[];

/** The rules of each phase that match a request. */
export interface Matchers {
  custom: Evaluate<readonly Check[]>;
  /** Custom rules that come last, where any `skip` rule can pass over them. */
  afterCustom?: Evaluate<readonly Check[]>;
  limits: Evaluate<readonly Check[]>;
  managed: Evaluate<readonly Check[]>;
}

/** The ids that a `skip` rule may name. */
interface Skippable {
  has(id: string): boolean;
  keys(): Iterable<string>;
}

/** The live switch's rule, which runs after the custom rules. The file may skip it whether or not it is on. */
export const UNDER_ATTACK_RULE = "under-attack";

export const ruleIdsOf = ({ rules }: Config) =>
  new Set([SCORE_RULE, UNDER_ATTACK_RULE, ...[...rules, ...MANAGED_RULES].map(({ id }) => id)]);

export function compileMatchers(
  rules: readonly Rule[],
  skippable: Skippable,
  program: Program,
  builtIn: ReturnType<typeof enabledManagedRules> = [],
): Matchers {
  const written = (phase: Phase) =>
    rulesOf(rules, phase, "block", "challenge", "js_challenge", "managed_challenge", "log", "skip").map(
      (rule) => {
        if (rule.action === "skip") checkSkipTargets(rule, skippable, program);
        return { source: sourceOf(rule, "request"), check: checkOf(guardOf(rule)) };
      },
    );
  function matching(entries: { source: Source; check: Check }[]): Evaluate<readonly Check[]> {
    const matches = program.positions(entries.map(({ source }) => source));
    return (facts) => {
      const positions = matches(facts);
      return positions.length === 0 ? NONE : positions.map((position) => entries[position]?.check as Check);
    };
  }
  return {
    custom: matching(written(PHASES.custom)),
    limits: compileLimits(rules, program),
    managed: matching([...written(PHASES.managed), ...builtIn]),
  };
}

export function compileGuards(config: Config, program: Program): Guards {
  const file = compileMatchers(
    config.rules,
    ruleIdsOf(config),
    program,
    enabledManagedRules(config, program),
  );

  const match: Guards = (facts, scoreEvents, live) => {
    // In each phase the live rules come first, so that one can overrule the file.
    const custom = live
      ? [...live.custom(facts), ...file.custom(facts), ...(live.afterCustom?.(facts) ?? NONE)]
      : file.custom(facts);
    const limits = live ? [...live.limits(facts), ...file.limits(facts)] : file.limits(facts);
    const managed = live ? [...live.managed(facts), ...file.managed(facts)] : file.managed(facts);
    if (custom.length + limits.length + managed.length + scoreEvents.length === 0) return NONE;
    return reached([...custom, ...limits, ...managed, ...scoreEvents.map(scoreCheck)]);
  };

  return (facts, scoreEvents, live) => {
    let checks = match(facts, scoreEvents, live);
    for (const path of lenientPaths(facts.path))
      checks = merged(checks, match({ ...facts, path }, scoreEvents, live));
    return checks;
  };
}

/** What either of two readings of the path calls for, with each rule once. */
function merged(first: readonly Check[], later: readonly Check[]): Check[] {
  const limitIn = (checks: readonly Check[], { id }: Guard) =>
    checks.find(({ guard }) => guard.id === id)?.limit;
  const known = new Set(first.map(({ guard }) => guard.id));
  const kept = first.map((check) => {
    const again = check.limit && limitIn(later, check.guard);
    return check.limit && again ? checkOf(check.guard, eitherReading(check.limit, again)) : check;
  });
  return [...kept, ...later.filter(({ guard }) => !known.has(guard.id))];
}

/** Drops what a `skip` rule passes over and what a block cuts off. */
function reached(matches: readonly Check[]): Check[] {
  const checks: Check[] = [];
  const skips: NonNullable<Guard["skips"]>[] = [];
  for (const check of matches) {
    const { guard } = check;
    if (skips.some((skipped) => skipped(guard))) continue;
    checks.push(check);
    if (guard.skips) skips.push(guard.skips);
    if (guard.effect === "block" && !check.limit) break;
  }
  return checks;
}

function scoreCheck({ rule, action, reason, finding }: FirewallEvent): Check {
  return checkOf({
    id: rule,
    phase: PHASES.managed,
    action,
    effect: action,
    source: "score",
    reason,
    finding,
  });
}

function enabledManagedRules({ waf }: Config, program: Program) {
  const ids = MANAGED_RULES.map(({ id }) => id);
  for (const [index, id] of waf.disabled_rules.entries()) {
    if (ids.includes(id)) continue;
    program.problems.push({
      path: ["waf", "disabled_rules", index],
      message: `there is no managed rule "${id}"`,
      hint: suggest(id, ids),
    });
  }
  return MANAGED_RULES.filter(({ id }) => waf.managed && !waf.disabled_rules.includes(id)).map(
    ({ id, description, expression }) => ({
      source: { expression, path: ["waf", "managed"], moment: "request" as const },
      check: checkOf({
        id,
        phase: PHASES.managed,
        action: "block",
        effect: "block",
        source: "managed",
        reason: description,
      }),
    }),
  );
}

function checkSkipTargets(rule: Rule & { action: "skip" }, known: Skippable, program: Program): void {
  for (const [ruleset, ids] of Object.entries(rule.action_parameters.rules)) {
    for (const id of ids.filter((id) => !known.has(id))) {
      const path = [...rule.path, "action_parameters", "rules", ruleset];
      program.problems.push({
        path,
        message: `there is no rule "${id}" to skip`,
        hint: suggest(id, [...known.keys()]),
      });
    }
  }
}
