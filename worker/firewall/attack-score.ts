import type { WafConfig } from "../config/waf.ts";
import { ATTACK_NAMES } from "../engine/attacks.ts";
import type { ScorePolicy, Scorer } from "../engine/scorer.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import type { FirewallEvent, ScoreFinding } from "../pipeline/report.ts";

const NO_EVENTS: readonly FirewallEvent[] = Object.freeze([]);
/** Such a finding's class is a guess, and would mislead in a log. */
const OVER_THE_CAP = "in a request with too many";

/** What a rule may set for one request, in place of the `[waf]` table's own. */
export interface ScoreOverrides {
  readonly action?: WafConfig["action"] | undefined;
  readonly threshold?: number | undefined;
}

/**
 * Scores a request, sets `facts.score` and gives its events, a block last.
 * `exceptions` are the positions in `waf.exceptions` whose expression matched.
 */
export type AttackScoreStep = (
  scorer: Scorer,
  facts: RequestFacts,
  exceptions: readonly number[],
  overrides?: ScoreOverrides,
) => readonly FirewallEvent[];

export function createAttackScore(waf: WafConfig): AttackScoreStep {
  const policy: ScorePolicy = {
    logOnly: waf.log_only,
    exceptions: waf.exceptions.map(({ fields }) => fields),
  };
  const always = waf.exceptions.flatMap(({ expression }, position) =>
    expression === undefined ? position : [],
  );

  return (scorer, facts, exceptions, overrides) => {
    const action = overrides?.action ?? waf.action;
    const threshold = overrides?.threshold ?? waf.threshold;
    const active = exceptions.length === 0 ? always : [...always, ...exceptions];
    const { score, finding, logged } = scorer.scoreRequest(facts, policy, active, threshold);
    facts.score = score;
    if (action === "off" || !(finding || logged)) return NO_EVENTS;
    return [...(logged ? [event("log", logged)] : []), ...(finding ? [event(action, finding)] : [])];
  };
}

function event(action: "block" | "log", finding: ScoreFinding): FirewallEvent {
  // Acronyms keep their capitals.
  const attack = ATTACK_NAMES[finding.attack].replace(/^[A-Z](?=[a-z]{2})/, (first) => first.toLowerCase());
  const what = finding.reason?.includes(OVER_THE_CAP) ? "too much to inspect" : attack;
  const reason = `${what} in ${finding.field} (score ${finding.score})`;
  return { rule: "attack-score", source: "score", action, enforced: true, reason, finding };
}
