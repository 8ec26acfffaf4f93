// Some rules hold others back. Losing one of those changes what the rules that remain do.
import { PHASES } from "../../worker/config/rules.ts";
import { asArray, asObject } from "../loose-json.ts";
import { someOf } from "../printable.ts";
import { type Imported, isLive, note, phaseOf } from "./imported.ts";

const STOPS = /^block$|challenge$/;
/** Cloudflare's older firewall rules said `allow` and `bypass`. */
const EXEMPTS = /^(?:skip|allow|bypass)$/;

export function noteConsequences(all: readonly Imported[]): void {
  for (const [index, imported] of all.entries()) {
    const { action, enabled, action_parameters } = imported.rule;
    const matchesLess = !isLive(imported) || imported.notes.some((text) => text.includes("never match"));
    if (enabled === false || !matchesLess) continue;
    if (EXEMPTS.test(String(action))) noteStricter(imported, all.slice(index + 1), all);
    if (action === "set_cache_settings" && asObject(action_parameters).cache === false)
      note(imported, "changed", "what it kept out of the cache may now be cached");
  }
}

function noteStricter(skip: Imported, later: readonly Imported[], all: readonly Imported[]): void {
  const { ruleset, phase, phases, rulesets, rules } = asObject(
    skip.rule.action_parameters ?? { ruleset: "current" },
  );
  const rest = new Set(ruleset || phase ? later.filter((other) => phaseOf(other) === phaseOf(skip)) : []);
  const ids = new Set(Object.values(asObject(rules)).flat());
  const names = all
    .filter((other) => rest.has(other) || ids.has(other.id) || asArray(phases).includes(phaseOf(other)))
    .filter((other) => isLive(other) && STOPS.test(String(other.rule.action)))
    .map(({ id }) => id);
  if (rulesets || asArray(phases).includes(PHASES.managed) || phaseOf(skip) === PHASES.managed)
    names.unshift("the managed rules", "the attack score");
  if (names.length > 0)
    note(
      skip,
      "changed",
      `later rules are now stricter. Requests that it exempted will meet ${someOf(names)}`,
    );
}
