// Fits each rule to the config's own schema, and notes whatever does not fit.
import * as v from "valibot";
import { parseConfig } from "../../worker/config/parse.ts";
import {
  ConfigError,
  type ConfigPath,
  type ConfigProblem,
  describeProblem,
} from "../../worker/config/problems.ts";
import { PHASES, possiblePhases, ruleSchema } from "../../worker/config/rules.ts";
import { asObject, asText, isObject, type JsonObject } from "../loose-json.ts";
import { type Imported, note, phaseOf } from "./imported.ts";

const ACTIONS: unknown[] = ruleSchema.options.flatMap(({ entries: { action } }) =>
  "literal" in action ? action.literal : action.options,
);
const KNOWN_PHASES: unknown[] = Object.values(PHASES);
const MAX_DROPPED_KEYS = 20;

/** Puts the keys in the order that people read them, without those that say nothing. */
export function tidy(imported: Imported): void {
  const {
    id,
    ref,
    description,
    enabled,
    expression,
    action,
    action_parameters,
    ratelimit,
    logging,
    ...others
  } = imported.rule;
  // Cloudflare's own bookkeeping has no effect on a request.
  const {
    version: _version,
    last_updated: _updated,
    categories: _tags,
    phase: ownPhase,
    ...unknown
  } = others;
  const phase = phaseOf(imported) ?? ownPhase;
  const isBare = action !== "skip" && action !== "set_cache_settings" && isEmpty(action_parameters);
  imported.rule = defined({
    id,
    ref: ref === id || ref === "" ? undefined : ref,
    description: description || undefined,
    enabled: enabled === true ? undefined : enabled,
    phase,
    expression,
    action,
    action_parameters: isBare ? undefined : action_parameters,
    ratelimit: isObject(ratelimit) ? withoutUnset(ratelimit) : ratelimit,
    logging: asObject(logging).enabled === true ? undefined : logging,
    ...unknown,
  });
  if (imported.fate === "left-out") return;
  if (phase !== undefined && !KNOWN_PHASES.includes(phase))
    note(imported, "left-out", `Merlon has no phase ${phase}`);
  else if (action !== undefined && !ACTIONS.includes(action))
    note(imported, "left-out", `Merlon has no action ${asText(action) ?? JSON.stringify(action)}`);
  // Cloudflare's settings share only the action's name with Merlon's.
  else if (action === "set_config")
    note(
      imported,
      "left-out",
      `Merlon has no setting ${Object.keys(asObject(action_parameters)).join(" or ")}`,
    );
}

const isEmpty = (value: unknown) => isObject(value) && Object.keys(value).length === 0;
const defined = (object: JsonObject) =>
  Object.fromEntries(Object.entries(object).filter(([, value]) => value !== undefined));

/** In a `ratelimit`, zero, false and empty text all mean that the key is not set. */
const withoutUnset = (limit: JsonObject) =>
  Object.fromEntries(Object.entries(limit).filter(([, value]) => value));

/** Drops the keys that Merlon does not have. A rule that still does not fit is left out. */
export function fit(imported: Imported): void {
  // The schema names one unknown key of a table at a time.
  for (let dropped = 0; dropped < MAX_DROPPED_KEYS; dropped++) {
    const { issues = [] } = v.safeParse(ruleSchema, imported.rule);
    const issue = issues.find(({ type, expected }) => expected === "never" || type === "literal");
    if (!issue) break;
    dropKey(imported, issue);
  }

  try {
    parseConfig({ rules: [imported.rule] });
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    for (const problem of error.problems) note(imported, "left-out", describeWithin(problem));
    return;
  }
  const phases = possiblePhases(v.parse(ruleSchema, imported.rule));
  const isImplied = phases[0] === imported.rule.phase && !phases.includes(PHASES.responseHeaders);
  if (isImplied) imported.rule = without(imported.rule, ["phase"]);
}

function dropKey(imported: Imported, issue: v.BaseIssue<unknown>): void {
  const path = (issue.path ?? []).map(({ key }) => key as string | number);
  const isUnknown = issue.type === "strict_object";
  imported.rule = without(imported.rule, path);
  note(
    imported,
    "changed",
    `\`${path.join(".")}\` is dropped: ${isUnknown ? "Merlon has no such key" : issue.message}`,
  );
  if (path[0] === "exposed_credential_check")
    note(imported, "disabled", "without it, the rule would match every login");
  if (path.includes("cache_key") && isUnknown)
    note(imported, "disabled", "with less in the cache key, one visitor could be served another's copy");
}

/** A problem at `rules[n]`, told from within that rule. */
export function describeWithin({ path, message, hint, excerpt }: ConfigProblem): string {
  const key = path.slice(2).join(".");
  const sentence = describeProblem({ path: [], message });
  // An expression may run to thousands of characters, so its fault needs a landmark.
  const [line = "", marks = ""] = excerpt?.split("\n") ?? [];
  const fault = line.slice(marks.indexOf("^"));
  return [key && `\`${key}\`:`, sentence, fault && `See \`${fault}\`.`, hint].filter(Boolean).join(" ");
}

function without<Value>(value: Value, [key, ...rest]: ConfigPath): Value {
  if (Array.isArray(value))
    return value.map((item, index) => (index === key ? without(item, rest) : item)) as Value;
  const pairs = Object.entries(asObject(value)).flatMap(([name, inner]) => {
    if (name !== key) return [[name, inner]];
    return rest.length > 0 ? [[name, without(inner, rest)]] : [];
  });
  return Object.fromEntries(pairs);
}
