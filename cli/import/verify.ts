// Compiles the imported rules as `merlon check` will, and disables each one that would not pass.

import { parseConfig } from "../../worker/config/parse.ts";
import { ConfigError, type ConfigProblem } from "../../worker/config/problems.ts";
import { Engine } from "../../worker/engine/engine.ts";
import { type Runtime, reviewDeployment } from "../../worker/policy/review.ts";
import { compilePolicy } from "../../worker/policy/snapshot.ts";
import { UserError } from "../command.ts";
import { emptyListWarnings, type ListFile } from "../config/list-file.ts";
import { asObject, asText, type JsonObject } from "../loose-json.ts";
import { loadEngineModule } from "../package.ts";
import { type Imported, isWritten, note } from "./imported.ts";
import { describeWithin } from "./shape.ts";

/** A string, raw or quoted, or else a list's name. */
const STRING_OR_LIST =
  /\br(#{0,255})"[\s\S]*?(?:"\1|$)|"[^"\\]*(?:\\[\s\S][^"\\]*)*"?|\$([a-z0-9_]+(?:\.[a-z0-9_]+)*)/g;

/** Cloudflare keeps lists apart from rulesets. With an empty one, `not ip.src in $office` would match everyone. */
export function noteMissingLists(imported: Imported, supplied: readonly string[]): string[] {
  const { expression, ratelimit, action_parameters } = imported.rule;
  const named = [expression, asObject(ratelimit).counting_expression]
    .flatMap((text) => [...(asText(text) ?? "").matchAll(STRING_OR_LIST)])
    .map(([, , name]): string | undefined => name)
    .concat(asText(asObject(asObject(action_parameters).from_list).name));
  const missing = [...new Set(named)]
    .filter((name) => name !== undefined)
    .filter((name) => !supplied.includes(name));
  for (const name of missing) {
    const holder = name.startsWith("cf.")
      ? "which only Cloudflare has"
      : "which a ruleset export does not hold";
    note(
      imported,
      "disabled",
      `it needs the list $${name}, ${holder}. Add that to [lists], then enable the rule`,
    );
  }
  return missing;
}

/** `settings` is the rest of the config. Rules that were exported disabled are tried too, to warn of what they would meet. */
export function verify(
  all: readonly Imported[],
  settings: JsonObject,
  lists: Map<string, ListFile>,
  runtime: Runtime,
): void {
  const written = all.filter(isWritten);
  const ruleAt = ({ path: [section, index] }: ConfigProblem) =>
    section === "rules" && typeof index === "number" ? written[index] : undefined;

  // The engine stops at so many problems, and the review comes only after it is content.
  for (;;) {
    const rules = written.map(({ rule, fate }) => ({ ...rule, enabled: fate !== "disabled" }));
    try {
      const config = parseConfig({ ...settings, rules });
      const policy = compilePolicy(config, new Engine(loadEngineModule(), 0));
      const warnings = [...reviewDeployment(policy, runtime), ...emptyListWarnings(lists, config, policy)];
      for (const warning of warnings) {
        const imported = ruleAt(warning);
        if (imported) note(imported, "changed", describeWithin(warning));
      }
      return;
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      const faults = error.problems.map((problem) => ({ problem, imported: ruleAt(problem) }));
      if (faults.some(({ imported }) => !imported || imported.fate === "disabled"))
        throw new UserError(error.message);
      for (const { problem, imported } of faults)
        if (imported) note(imported, "disabled", describeWithin(problem));
    }
  }
}
