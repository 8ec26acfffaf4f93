import { PHASES } from "../../worker/config/rules.ts";
import type { Config } from "../../worker/config/schema.ts";
import { OUTCOMES } from "../../worker/trace/runner.ts";
import { Groups, type Replayed } from "./groups.ts";
import type { RuleResults } from "./wire.ts";

const STOPS = ["block", "challenge", "rate-limit", "respond"];

/** What one config does to a log, rule by rule. */
export function tallyByRule(config: Config, maxSamples: number) {
  const outcomes = Object.fromEntries(OUTCOMES.map((outcome) => [outcome, 0])) as RuleResults["outcomes"];
  const fired = new Groups<{ id: string; action: string }>(maxSamples);
  const refused = new Groups<{ reason: string }>(maxSamples);

  return {
    add(replayed: Replayed): void {
      const { decision, exchange } = replayed.run;
      outcomes[decision.outcome]++;
      if (decision.outcome === "refuse") refused.add({ reason: decision.reason ?? "" }, replayed);
      const { matched = [], events = [] } = exchange?.report ?? {};
      for (const { id, phase, action } of matched) {
        const event = events.find(
          (event) => event.rule === id && (!event.finding || event.action === action),
        );
        // A rate limit fires only once it is exceeded.
        if (phase === PHASES.rateLimit && !event) continue;
        const isDecisive = id === decision.rule && action !== "log";
        fired.add(
          { id, action: isDecisive ? decision.outcome : action },
          replayed,
          event?.finding && event.reason,
        );
      }
    },

    results(): RuleResults {
      const stops = ({ action }: { action: string }) => Number(STOPS.includes(action));
      const rules = fired.largestFirst().sort((a, b) => stops(b) - stops(a));
      const firedIds = new Set(rules.map(({ id }) => id));
      const neverFired = [...config.routes, ...config.rules]
        .filter(({ id, enabled }) => enabled && !firedIds.has(id))
        .map(({ id }) => id);
      return { outcomes, rules, refused: refused.largestFirst(), neverFired };
    },
  };
}
