// Cloudflare nests rulesets through `execute`. Merlon has one list of rules, in the order that they would run.
import { PHASES } from "../../worker/config/rules.ts";
import { MAX_RULES } from "../../worker/config/schema.ts";
import { UserError } from "../command.ts";
import { asArray, asObject, asText, type JsonObject } from "../loose-json.ts";
import type { Ruleset } from "./export.ts";
import { type Imported, note } from "./imported.ts";

const MAX_NESTING = 8;
const MANAGED =
  "Cloudflare's managed rulesets cannot be exported. In their place Merlon runs its own managed rules and " +
  "attack score on every request; tune those under [waf]";
const NO_RULES = "the export has none of this ruleset's rules. If it has any, fetch it by its id";

export function flatten(exported: readonly Ruleset[]): Imported[] {
  const rulesets = withoutRepeats(exported);
  const byId = new Map(rulesets.map((ruleset) => [ruleset.id ?? "", ruleset]));
  const imported: Imported[] = [];
  const visited = new Set<Ruleset>();
  const uniqueId = idMaker();
  let visits = 0;

  function add(rule: JsonObject, original: JsonObject, within: Ruleset[]): Imported {
    const id = uniqueId(asText(rule.id) ?? asText(rule.ref) ?? `rule-${imported.length + 1}`);
    const { record = original, notes = [] } = within.at(-1)?.drafts?.get(original) ?? {};
    const entry: Imported = { id, rule: { ...rule, id }, original: record, within, fate: "kept", notes: [] };
    for (const [fate, text] of notes) note(entry, fate, text);
    imported.push(entry);
    return entry;
  }

  function visit(ruleset: Ruleset, outer: Ruleset[], adjust: (rule: JsonObject) => JsonObject): void {
    const within = [...outer, ruleset];
    visited.add(ruleset);
    for (const original of ruleset.rules ?? []) {
      if (++visits > MAX_RULES)
        throw new UserError(`A config holds at most ${MAX_RULES} rules, and this export has more.`);
      const rule = adjust(original);
      const target = byId.get(executedId(rule) ?? "-");
      const obstacle = rule.action === "execute" && obstacleTo(rule, target, within);
      if (obstacle) note(add(rule, original, within), "left-out", obstacle);
      else if (target) visit(target, within, (inner) => executedBy(rule, inner));
      else add(rule, original, within);
    }
  }

  const entryPhases = new Set(rulesets.filter((set) => isEntry(set) && set.rules).map(({ phase }) => phase));
  const executed = new Set(
    rulesets.flatMap(({ rules = [] }) => rules.flatMap((rule) => executedId(rule) ?? [])),
  );
  // IP Access rules run first, then an account's rules, then a zone's. A ruleset that is executed runs only there.
  const rank = ({ kind, id = "" }: Ruleset) =>
    kind === "first" ? -1 : kind === "root" ? 0 : executed.has(id) ? 2 : 1;
  for (const ruleset of rulesets.toSorted((a, b) => rank(a) - rank(b))) {
    const { id, name, kind, phase, rules } = ruleset;
    if (visited.has(ruleset)) continue;
    if (kind === "managed" || !rules) {
      note(
        add({ id, description: name }, {}, [ruleset]),
        "left-out",
        kind === "managed" ? MANAGED : NO_RULES,
      );
      continue;
    }
    const first = imported.length;
    visit(ruleset, [], (rule) => rule);
    if (kind !== "custom" || !entryPhases.has(phase)) continue;
    for (const entry of imported.slice(first))
      note(entry, "disabled", "no rule in the export executes its ruleset");
  }
  return imported;
}

const isEntry = ({ kind }: Ruleset) => kind === "zone" || kind === "root";

const executedId = (rule: JsonObject) =>
  rule.action === "execute" ? asText(asObject(rule.action_parameters).id) : undefined;

/** A ruleset that is executed twice gives each of its rules twice. */
function idMaker(): (wanted: string) => string {
  const uses = new Map<string, number>();
  return function unique(wanted): string {
    const count = (uses.get(wanted) ?? 0) + 1;
    uses.set(wanted, count);
    return count === 1 ? wanted : unique(`${wanted}-${count}`);
  };
}

/** The list of all rulesets names again those that were fetched one by one. */
function withoutRepeats(rulesets: readonly Ruleset[]): Ruleset[] {
  const fetched = new Set(rulesets.filter(({ rules }) => rules).map(({ id }) => id));
  const wanted = rulesets.filter(({ id, rules }) => rules || id === undefined || !fetched.has(id));
  return [...new Map(wanted.map((ruleset) => [JSON.stringify(ruleset), ruleset])).values()];
}

function obstacleTo(rule: JsonObject, target: Ruleset | undefined, within: Ruleset[]): string | undefined {
  const executes = `it executes the ruleset ${target?.name ?? executedId(rule)}`;
  if (target ? target.kind === "managed" : within[0]?.phase === PHASES.managed)
    return `${executes}. ${MANAGED}`;
  if (!target?.rules)
    return `${executes}, whose rules are not in the export. Fetch it by its id, and import both`;
  if (within.includes(target) || within.length >= MAX_NESTING)
    return `${executes}, in a loop or nested too deep`;
  return undefined;
}

/** A rule as it runs under an `execute` rule: only where that matches, and with its overrides. */
function executedBy(outer: JsonObject, rule: JsonObject): JsonObject {
  const overrides = asObject(asObject(outer.action_parameters).overrides);
  const tags = asArray(rule.categories);
  const layers = [
    overrides,
    ...asArray(overrides.categories)
      .map(asObject)
      .filter(({ category }) => tags.includes(category)),
    ...asArray(overrides.rules)
      .map(asObject)
      .filter(({ id }) => id === rule.id),
  ];
  const last = (key: string) => layers.findLast((layer) => key in layer)?.[key] ?? rule[key];
  const narrowed = (inner: unknown) =>
    asText(inner) && asText(outer.expression)?.trim() !== "true"
      ? `(${outer.expression}) and (${inner})`
      : inner;

  const action = last("action");
  const limit = rule.ratelimit && asObject(rule.ratelimit);
  return {
    ...rule,
    action,
    action_parameters: action === rule.action ? rule.action_parameters : undefined,
    enabled: outer.enabled === false ? false : last("enabled"),
    expression: narrowed(rule.expression),
    ratelimit: limit && { ...limit, counting_expression: narrowed(asObject(limit).counting_expression) },
  };
}
