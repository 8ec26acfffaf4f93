import type { WafConfig } from "../config/waf.ts";
import type { ScorePolicy, Scorer } from "../engine/scorer.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import type { FirewallEvent, ScoreFinding } from "../pipeline/report.ts";

const NO_EVENTS: readonly FirewallEvent[] = Object.freeze([]);

const ATTACK_NAMES: Record<ScoreFinding["attack"], string> = {
  sqli: "SQL injection",
  xss: "cross-site scripting",
  rce: "command injection",
  traversal: "path traversal",
};

/**
 * Returns the step that scores a request, sets `facts.score` and gives its events, a block last.
 * Its `exceptions` are the positions in `waf.exceptions` whose expression matched.
 */
export function createAttackScore(
  waf: WafConfig,
): (scorer: Scorer, facts: RequestFacts, exceptions: readonly number[]) => readonly FirewallEvent[] {
  const { action } = waf;
  const policy: ScorePolicy = {
    threshold: waf.threshold,
    logOnly: waf.log_only,
    exceptions: waf.exceptions.map(({ fields }) => fields),
  };
  const always = waf.exceptions.flatMap(({ expression }, position) =>
    expression === undefined ? position : [],
  );

  return (scorer, facts, exceptions) => {
    const active = exceptions.length === 0 ? always : [...always, ...exceptions];
    const { score, finding, logged } = scorer.scoreRequest(facts, policy, active);
    facts.score = score;
    if (action === "off" || !(finding || logged)) return NO_EVENTS;
    return [...(logged ? [event("log", logged)] : []), ...(finding ? [event(action, finding)] : [])];
  };
}

function event(action: "block" | "log", finding: ScoreFinding): FirewallEvent {
  const reason = `${ATTACK_NAMES[finding.attack]} in ${finding.field} (score ${finding.score})`;
  return { rule: "attack-score", source: "score", action, enforced: true, reason, finding };
}
