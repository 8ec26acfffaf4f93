// Live rules and exceptions, as a small program beside the file's. It shares the engine and the lists.
import { parseConfig } from "../config/parse.ts";
import { ConfigError, type ConfigProblem, describeProblem } from "../config/problems.ts";
import type { Rule } from "../config/rules.ts";
import type { WafConfig } from "../config/waf.ts";
import { type AttackScoreStep, createAttackScore } from "../firewall/attack-score.ts";
import { checkOf, type GuardRule, guardOf } from "../firewall/check.ts";
import { compileMatchers, type Matchers, UNDER_ATTACK_RULE } from "../firewall/guards.ts";
import { listsIn } from "../lists/kinds.ts";
import { type Evaluate, Program, readsBody, readsScore, sourceOf } from "../pipeline/program.ts";
import { type Runtime, reviewDeployment } from "../policy/review.ts";
import type { Policy } from "../policy/snapshot.ts";
import type { Draft } from "./records.ts";

export type Compilable = Extract<Draft, { kind: "rule" | "exception" | "under-attack" }>;

interface LiveExceptions {
  /** The score, with the live exceptions after the file's. */
  readonly attackScore: AttackScoreStep;
  /** The positions, in that joint list, of the live ones that match. */
  readonly matching: Evaluate<readonly number[]>;
  /** The key of the record at such a position. */
  keyAt(position: number): string | undefined;
}

export interface LiveRules {
  readonly matchers: Matchers;
  /** Each one's `path` starts with the key of its record. */
  readonly rules: readonly Rule[];
  readonly exceptions: LiveExceptions | undefined;
  readonly program: Program;
  readonly readsBody: boolean;
  readonly readsScore: boolean;
  readonly warnings: readonly ConfigProblem[];
}

export { UNDER_ATTACK_RULE };

const FIREWALL_ACTIONS = ["block", "challenge", "js_challenge", "managed_challenge", "log", "skip"];

const UNDER_ATTACK = {
  id: UNDER_ATTACK_RULE,
  description: "The site is under attack",
  expression: "not (cf.client.bot or len(cf.verified_bot_category) gt 0)",
  action: "managed_challenge",
  acknowledge_missing_fields: true,
};

type Parsed = { rule: Rule } | { exception: WafConfig["exceptions"][number] };
const parsed = new WeakMap<Compilable, Parsed>();

/** A record is checked as the file is, so that one from an older or a newer release is refused and not misread. */
function parse(key: string, record: Compilable): Parsed {
  try {
    if (record.kind === "exception") {
      const [exception] = parseConfig({ waf: { exceptions: [record.exception] } }).waf.exceptions;
      return { exception } as Parsed;
    }
    const written = record.kind === "rule" ? record.rule : UNDER_ATTACK;
    if (record.kind === "rule") refuseUnlessFirewall(record.rule);
    return { rule: { ...(parseConfig({ rules: [written] }).rules[0] as Rule), path: [key] } };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const depth = record.kind === "exception" ? 3 : 2;
    throw new ConfigError(
      error.problems.map((each) => ({ ...each, path: [key, ...each.path.slice(depth)] })),
    );
  }
}

function refuseUnlessFirewall({ action, action_parameters: parameters }: Record<string, unknown>): void {
  const refuse = (key: string, message: string) => new ConfigError([{ path: ["rules", 0, key], message }]);
  if (!FIREWALL_ACTIONS.includes(action as string))
    throw refuse("action", `a live rule's action is one of ${FIREWALL_ACTIONS.join(", ")}`);
  const type = (parameters as { response?: { content_type?: unknown } } | null)?.response?.content_type;
  // A page can redirect, or run a script on the site's own origin.
  if (type === "text/html" || type === "text/xml")
    throw refuse("action_parameters", "a live rule may answer with plain text or JSON only");
}

export const idTaken = (id: string) => `the file or Merlon itself has a rule with the id "${id}"`;

/** Whether the file has this rule, but so far down that it skips less there, or is itself skipped. */
function outdoesCopy(rule: Rule, file: readonly Rule[], newer: readonly Rule[]): boolean {
  const position = file.findIndex(({ id, action }) => id === rule.id && action === rule.action);
  if (!file[position]?.enabled) return false;
  const own = guardOf(rule as GuardRule);
  return [...newer, ...file.slice(0, position)]
    .filter(({ enabled, phase }) => enabled && phase === rule.phase)
    .map((earlier) => guardOf(earlier as GuardRule))
    .some((earlier) => own.skips?.(earlier) || earlier.skips?.(own));
}

/** Throws a ConfigError, each of whose paths starts with the key of a record. */
export function compileLiveRules(
  policy: Policy,
  runtime: Runtime,
  records: ReadonlyMap<string, Compilable>,
  otherIds: Iterable<string> = [],
): LiveRules {
  const { config, engine, lists } = policy;
  const program = new Program();
  const rules: Rule[] = [];
  const last: GuardRule[] = [];
  const excepted: [string, WafConfig["exceptions"][number]][] = [];
  const refuse = (path: string[], message: string) => program.problems.push({ path, message });

  // Newest first, since whether a rule is still needed depends on those that follow it.
  for (const [key, record] of [...records].reverse()) {
    const part = parsed.get(record) ?? parse(key, record);
    parsed.set(record, part);
    if ("exception" in part) excepted.unshift([key, part.exception]);
    else if (record.kind === "under-attack") last.push(part.rule as GuardRule);
    else if (policy.ruleIds.has(part.rule.id) && !outdoesCopy(part.rule, config.rules, rules))
      refuse([key, "id"], idTaken(part.rule.id));
    else rules.unshift(part.rule);
  }
  const exceptions = new Map(excepted);

  const liveIds = new Set([...otherIds, ...rules.map(({ id }) => id)]);
  const skippable = {
    has: (id: string) => liveIds.has(id) || policy.ruleIds.has(id),
    keys: () => [...liveIds, ...policy.ruleIds],
  };
  const afterCustom = program.filters(last, (rule) => sourceOf(rule, "request"));
  const matchers: Matchers = {
    ...compileMatchers(rules, skippable, program),
    afterCustom: (facts) => afterCustom(facts).map((rule) => checkOf(guardOf(rule))),
  };
  const matching = program.positions(
    [...exceptions].map(([key, { expression = "true" }]) => ({
      expression,
      path: [key, "expression"],
      moment: "before-score",
    })),
  );

  // A list that cannot change cannot be shared either, so it is built again only if a rule names it.
  const named = [...program.groups.flat(), ...program.values].flatMap(({ expression }) =>
    listsIn(expression).map(([name]) => name),
  );
  const needed = Object.entries(config.lists.values).filter(
    ([name]) => lists?.has(name) || named.includes(name),
  );
  try {
    program.compile(engine, Object.fromEntries(needed), lists, config.bots !== undefined);
    const sources = program.groups.flat();
    // Only the file can ask for a body to be kept until the response.
    const late = sources.find(({ moment, fields }) => moment === "response" && fields?.some(readsBody));
    if (late)
      throw new ConfigError([{ path: late.path, message: "in a live rule, this cannot read the body" }]);
    const warnings = reviewDeployment(
      { engine, config: { ...config, rules }, sources, values: program.values },
      runtime,
    );
    const first = config.waf.exceptions.length;
    return {
      matchers,
      rules: [...rules, ...last],
      exceptions:
        exceptions.size === 0
          ? undefined
          : {
              attackScore: createAttackScore({
                ...config.waf,
                exceptions: [...config.waf.exceptions, ...exceptions.values()],
              }),
              matching: (facts) => matching(facts).map((position) => first + position),
              keyAt: (position) => [...exceptions.keys()][position - first],
            },
      program,
      readsBody: program.reads(readsBody) || program.reads(readsScore),
      readsScore: program.reads(readsScore),
      warnings: warnings.filter(({ path }) => path[0] !== UNDER_ATTACK_RULE),
    };
  } catch (error) {
    program.retire();
    throw error;
  }
}

/** As the API words it, without the record's key. */
export const describeFault = (problem: ConfigProblem) =>
  describeProblem({ ...problem, path: problem.path.slice(1) });
