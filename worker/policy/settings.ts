// `set_config` rules: the mode and the attack score's settings, by expression.
import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { lenientPaths } from "../http/url.ts";
import type { Exchange, Scoring } from "../pipeline/exchange.ts";
import { type Program, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { Env } from "../runtime.ts";

/** Mildest first. */
const SCORE_ACTIONS: Scoring["action"][] = ["off", "log", "block"];

export const settingsRulesOf = ({ rules }: Config) => rulesOf(rules, PHASES.settings, "set_config");

/** For each setting the last match wins. Undefined when the config has no such rules. */
export function compileSettings(
  config: Config,
  program: Program,
  isModeForced: (env: Env) => boolean,
): ((exchange: Exchange) => void) | undefined {
  const rules = settingsRulesOf(config);
  if (rules.length === 0) return undefined;
  const matching = program.filters(rules, (rule) => sourceOf(rule, "arrival"));

  function resolve(exchange: Exchange, matched: readonly (typeof rules)[number][]) {
    let { mode, scoring } = exchange;
    for (const { action_parameters: set } of matched) {
      const { action = scoring.action, threshold = scoring.threshold } = set.waf ?? {};
      mode = set.mode ?? mode;
      scoring = { action, threshold };
    }
    return { mode, scoring };
  }

  return (exchange) => {
    const { facts } = exchange;
    const readings = [
      matching(facts),
      ...lenientPaths(facts.path).map((path) => matching({ ...facts, path })),
    ];
    if (readings.every((matched) => matched.length === 0)) return;
    for (const rule of new Set(readings.flat())) noteMatch(exchange.report, rule);
    // The strictest reading holds, or `/observed/..;/admin` would carry an attack past the firewall.
    const { mode, scoring } = readings.map((matched) => resolve(exchange, matched)).reduce(stricter);
    exchange.scoring = scoring;
    if (!isModeForced(exchange.env) && !exchange.live?.mode) exchange.mode = mode;
  };
}

type Settings = Pick<Exchange, "mode" | "scoring">;

function stricter(a: Settings, b: Settings): Settings {
  const isFirmer = SCORE_ACTIONS.indexOf(b.scoring.action) > SCORE_ACTIONS.indexOf(a.scoring.action);
  return {
    mode: b.mode === "enforce" ? b.mode : a.mode,
    scoring: {
      action: (isFirmer ? b : a).scoring.action,
      threshold: Math.max(a.scoring.threshold, b.scoring.threshold),
    },
  };
}
