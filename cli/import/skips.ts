// A `skip` rule names rulesets, which the config no longer has. Here it is pointed at the same rules by their ids.
import { PHASES } from "../../worker/config/rules.ts";
import { asArray, asObject, asText, type JsonObject } from "../loose-json.ts";
import { type Imported, isWritten, note, phaseOf } from "./imported.ts";

/** Cloudflare's Managed, Free Managed and OWASP rulesets, and what does their work here. */
const COUNTERPARTS = new Map([
  ["efb7b8c949ac4650a09736fc376e9aee", ["managed", "attack-score"]],
  ["77454fe2d30c4220b5701f6fdfb893ba", ["managed", "attack-score"]],
  ["4814384a9e5d4991b9815dcfc25d2f1f", ["attack-score"]],
]);
const STRICTER = "so Merlon's managed rules and attack score may stop requests that it exempted";

export function pointSkips(all: readonly Imported[]): void {
  const written = all.filter(isWritten);
  for (const [index, skip] of written.entries()) {
    if (skip.rule.action !== "skip" || !skip.rule.action_parameters) continue;
    const { rulesets, rules, ...rest } = asObject(skip.rule.action_parameters);
    const remaining = rest.ruleset === "current" ? restOfRuleset(skip, written.slice(index + 1)) : undefined;
    if (remaining) delete rest.ruleset;
    const builtIn = counterpartsOf(skip, asArray(rulesets));
    const targets = [
      ...(remaining ?? []),
      ...asArray(rulesets).flatMap((id) => wholeRuleset(skip, id, written)),
      ...Object.entries(asObject(rules)).flatMap(([id, ids]) =>
        namedRules(skip, asArray(ids), membersOf(id, written)),
      ),
    ];
    skip.rule.action_parameters = {
      ...rest,
      ...(builtIn.length > 0 && { rulesets: builtIn }),
      ...(targets.length > 0 && { rules: idsByRuleset(targets) }),
    };
  }
}

/** Undefined when that is the rest of the phase, which is what `ruleset = "current"` means here. */
function restOfRuleset(skip: Imported, later: Imported[]): Imported[] | undefined {
  // In the managed phase, what follows is Merlon's own rules.
  if (phaseOf(skip) === PHASES.managed) return undefined;
  const depth = skip.within.length - 1;
  const samePhase = later.filter((other) => phaseOf(other) === phaseOf(skip));
  const end = samePhase.findIndex((other) => other.within[depth] !== skip.within[depth]);
  return end < 0 ? undefined : samePhase.slice(0, end);
}

function counterpartsOf(skip: Imported, ids: unknown[]): string[] {
  const names = ids.flatMap((id) => {
    const counterparts = COUNTERPARTS.get(asText(id) ?? "") ?? [];
    if (counterparts.length > 0)
      note(
        skip,
        "changed",
        `in place of Cloudflare's ruleset ${id}, it skips Merlon's ${counterparts.join(" and ")}`,
      );
    return counterparts;
  });
  return [...new Set(names)];
}

const membersOf = (rulesetId: unknown, written: Imported[]) =>
  written.filter(({ within }) => within.some(({ id }) => id === rulesetId));

function wholeRuleset(skip: Imported, id: unknown, written: Imported[]): Imported[] {
  const members = membersOf(id, written);
  if (members.length === 0 && !COUNTERPARTS.has(asText(id) ?? ""))
    note(skip, "changed", `the ruleset ${id} that it skips is not imported, ${STRICTER}`);
  return members;
}

function namedRules(skip: Imported, ids: unknown[], members: Imported[]): Imported[] {
  const present = new Set(members.map(({ original }) => original.id));
  const lost = ids.filter((id) => !present.has(id));
  if (lost.length > 0)
    note(skip, "changed", `rules that it skips are not imported (${lost.join(", ")}), ${STRICTER}`);
  return members.filter(({ original }) => ids.includes(original.id));
}

function idsByRuleset(targets: Imported[]): JsonObject {
  const groups = Map.groupBy(new Set(targets), ({ within }) => within.at(-1)?.name);
  return Object.fromEntries([...groups].map(([name, members]) => [name, members.map(({ id }) => id)]));
}
