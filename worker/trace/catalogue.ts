import { PHASES, type Rule } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { SCORE_RULE } from "../firewall/check.ts";
import { UNDER_ATTACK_RULE } from "../firewall/guards.ts";
import { MANAGED_RULES } from "../firewall/managed-rules.ts";
import type { Live } from "../live/live.ts";
import { positionOf } from "./phases.ts";
import type { ListedRule, RulesAnswer } from "./wire.ts";

/** Everything that can match a request, in the order that it runs. */
export function listRules({ routes, rules, waf }: Config, live: readonly Rule[] = []): ListedRule[] {
  const last = live.filter(({ id }) => id === UNDER_ATTACK_RULE);
  const first = live.filter((rule) => !last.includes(rule));
  const written = [...routes, ...first, ...rules, ...last].map((rule): ListedRule => {
    const { id, phase, action, expression, description, enabled } = rule;
    const listed = { id, phase, action, expression, description, enabled };
    return "origin" in rule
      ? { ...listed, source: "route", origin: rule.origin }
      : { ...listed, source: "rule", ...(live.includes(rule) && { live: true }) };
  });
  const managed = MANAGED_RULES.map(
    (rule): ListedRule => ({
      ...rule,
      source: "managed",
      phase: PHASES.managed,
      action: "block",
      enabled: waf.managed && !waf.disabled_rules.includes(rule.id),
    }),
  );
  const score: ListedRule = {
    id: SCORE_RULE,
    source: "managed",
    phase: PHASES.managed,
    action: waf.action === "log" ? "log" : "block",
    expression: `cf.waf.score le ${waf.threshold}`,
    description: "The attack score",
    enabled: waf.action !== "off",
  };
  return [...written, ...managed, score].sort((a, b) => positionOf(a.phase) - positionOf(b.phase));
}

export function listLists({ lists }: Config, live?: Live): RulesAnswer["lists"] {
  const added = new Map(live?.feeds.statuses().map(({ list, items = 0 }) => [list, items]));
  for (const record of live?.state.current(Date.now()) ?? []) {
    if (record.kind === "entry" && !record.fault)
      added.set(record.list, (added.get(record.list) ?? 0) + (record.listed ? 1 : -1));
  }
  return [
    ...Object.entries(lists.values).map(([name, { kind, items }]) => ({
      name,
      kind,
      size: Math.max(0, items.length + (added.get(name) ?? 0)),
    })),
    ...[...lists.redirects].map(([name, items]) => ({ name, kind: "redirect" as const, size: items.length })),
  ];
}
