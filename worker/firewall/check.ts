import { PHASES, type Rule } from "../config/rules.ts";
import type { FirewallEvent, MatchedRule, ScoreFinding } from "../pipeline/report.ts";
import type { LimitCheck } from "./rate-limit/rules.ts";

export const SCORE_RULE = "attack-score";

export type GuardRule = Rule & {
  action: "block" | "challenge" | "js_challenge" | "managed_challenge" | "log" | "skip";
};
export type CustomResponse = NonNullable<
  NonNullable<(Rule & { action: "block" })["action_parameters"]>["response"]
>;

/** A rule of any source, reduced to what enforcing it takes. */
export interface Guard extends MatchedRule {
  readonly effect: FirewallEvent["action"];
  readonly source: FirewallEvent["source"];
  readonly reason: string;
  readonly finding?: ScoreFinding | undefined;
  readonly response?: CustomResponse | undefined;
  /** For a `skip` rule: whether it passes over a later one. */
  readonly skips?: (later: Guard) => boolean;
  readonly unlogged?: boolean;
}

/** A guard that matched a request. */
export interface Check {
  readonly guard: Guard;
  /** Set for a rate limit, whose effect depends on its counter. */
  readonly limit: LimitCheck | undefined;
}

export function checkOf(guard: Guard, limit?: LimitCheck): Check {
  return { guard, limit };
}

const MAX_REASON_LENGTH = 200;

export function guardOf(rule: GuardRule): Guard {
  const { id, phase, action } = rule;
  const source = phase === PHASES.rateLimit ? "rate-limit" : "custom";
  const reason = (rule.description || rule.expression).slice(0, MAX_REASON_LENGTH);
  const guard = { id, phase, action, source, reason } as const;
  switch (rule.action) {
    case "block":
      return { ...guard, effect: "block", response: rule.action_parameters?.response };
    case "skip":
      return { ...guard, effect: "skip", skips: skipsOf(rule), unlogged: rule.logging?.enabled === false };
    case "log":
      return { ...guard, effect: "log" };
    default:
      return { ...guard, effect: "challenge" };
  }
}

function skipsOf({ phase: own, action_parameters }: Rule & { action: "skip" }): (later: Guard) => boolean {
  const { ruleset, phase, phases, rulesets, rules } = action_parameters;
  const skippedPhases = new Set<string>(ruleset || phase ? [own, ...phases] : phases);
  const skippedIds = new Set(Object.values(rules).flat());
  if (rulesets.includes(SCORE_RULE)) skippedIds.add(SCORE_RULE);
  return (later) =>
    skippedPhases.has(later.phase) ||
    skippedIds.has(later.id) ||
    (later.source === "managed" && rulesets.includes("managed"));
}
