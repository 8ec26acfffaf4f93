import type { FixedOrComputed } from "../config/actions.ts";
import { BOT_FIELDS } from "../config/bots.ts";
import { ConfigError, type ConfigPath, type ConfigProblem } from "../config/problems.ts";
import type { Engine, LoadedRules } from "../engine/engine.ts";
import type { LiveLists } from "../engine/live-lists.ts";
import { type Lists, ProgramError, type Rules, underline } from "../engine/rules.ts";
import { withExpression } from "../engine/rules-check.ts";
import type { Nearness } from "../engine/similar.ts";
import { listsIn } from "../lists/kinds.ts";
import { NONE } from "./exchange.ts";
import type { RequestFacts } from "./facts.ts";

/** When an expression runs, which settles what it may read. */
export type Moment = "arrival" | "before-score" | "request" | "response";

export interface Source {
  expression: string;
  path: ConfigPath;
  moment: Moment;
  /** Whether a match turns the request away; for a value, whether its absence could. */
  stops?: boolean;
  /** Whether a match passes over later rules. */
  skips?: boolean;
  acknowledged?: boolean;
  /** Whether the same expression is in the program already, so that its faults are reported there. */
  repeated?: boolean;
  /** The fields that it reads, once compiled. */
  fields?: readonly string[];
  /** The feeds without which it would catch those whom they are meant to spare, and so matches nothing. */
  needs?: string[];
  /** The same, for a request that names a bot which cannot be checked yet. */
  needsBots?: boolean;
}

interface FilterRule {
  expression: string;
  path: ConfigPath;
  action: string;
  acknowledge_missing_fields: boolean;
}

export type Value = string | number | boolean | undefined;
export type Evaluate<Result> = (facts: RequestFacts) => Result;

export function sourceOf(rule: FilterRule, moment: Moment): Source {
  return {
    expression: rule.expression,
    path: [...rule.path, "expression"],
    moment,
    stops: rule.action === "block" || rule.action.endsWith("challenge"),
    skips: rule.action === "skip",
    acknowledged: rule.acknowledge_missing_fields,
  };
}

export const readsResponse = (field: string) => field.startsWith("http.response.");
export const readsBody = (field: string) => field.startsWith("http.request.body.");
export const readsScore = (field: string) => field.startsWith("cf.waf.score");

/** Gathers every expression of a config, so that all are compiled at once and each fault is traced to its key. */
export class Program {
  readonly groups: Source[][] = [];
  readonly values: Source[] = [];
  readonly problems: ConfigProblem[] = [];
  #rules: LoadedRules | undefined;
  #live: LiveLists | undefined;

  /** Adds filters that run together. The result gives the positions of those that match. */
  positions(sources: Source[]): Evaluate<readonly number[]> {
    if (sources.length === 0) return () => NONE;
    const group = this.groups.push(sources) - 1;
    const canAct = ({ needs, needsBots }: Source, { bot }: RequestFacts) =>
      !needs?.some((name) => this.#live?.isUnloaded(name)) &&
      !(needsBots && bot && bot.category === undefined);
    return (facts) => {
      this.#live?.show(facts.lists);
      const matches = this.#loaded((rules) => rules.match(group, facts));
      return this.#live && matches.length > 0
        ? matches.filter((position) => canAct(sources[position] as Source, facts))
        : matches;
    };
  }

  /** As `positions`, but the result gives the entries themselves. */
  filters<Entry>(entries: readonly Entry[], source: (entry: Entry) => Source): Evaluate<readonly Entry[]> {
    const matches = this.positions(entries.map(source));
    return (facts) => {
      const positions = matches(facts);
      return positions.length === 0 ? NONE : positions.map((position) => entries[position] as Entry);
    };
  }

  value(source: Source): Evaluate<Value> {
    const index = this.values.push(source) - 1;
    return (facts) => {
      this.#live?.show(facts.lists);
      return this.#loaded((rules) => rules.value(index, facts));
    };
  }

  /** Undefined when a computed value is missing. */
  text(
    { value, expression }: FixedOrComputed,
    path: ConfigPath,
    moment: Moment,
  ): Evaluate<string | undefined> {
    if (expression === undefined) return () => value;
    const compute = this.value({ expression, path: [...path, "expression"], moment });
    return (facts) => compute(facts)?.toString();
  }

  /** Throws a ConfigError with every fault found. */
  compile(engine: Engine, lists: Lists, live?: LiveLists, verifiesBots = false): void {
    this.#live = live;
    const texts = (sources: Source[]) => sources.map(({ expression }) => expression);
    try {
      this.#rules = engine.load({ lists, live, groups: this.groups.map(texts), values: texts(this.values) });
    } catch (error) {
      if (!(error instanceof ProgramError)) throw error;
      throw new ConfigError([...this.problems, ...error.problems.map((fault) => this.#traceBack(fault))]);
    }
    this.#loaded((rules) => this.#noteFields(rules));
    const problems = this.problems.concat([...this.groups.flat(), ...this.values].flatMap(readsTooEarly));
    if (problems.length > 0) throw new ConfigError(problems);
    if (live?.feeds.length || verifiesBots)
      for (const group of this.groups) noteNeeds(group, engine, lists, live?.feeds ?? []);
  }

  /** For a trace: how near the request is to each `similar` list that any expression reads. */
  nearness(facts: RequestFacts): Nearness[] {
    this.#live?.show(facts.lists);
    return this.#loaded((rules) => rules.nearness(facts));
  }

  /** The size of its compiled regexes. */
  regexBytes(): number {
    return this.#loaded((rules) => rules.regexBytes());
  }

  /** Says that no new request will use it. */
  retire(): void {
    this.#rules?.retire();
  }

  /** Whether any expression reads such a field, once compiled. */
  reads(isSuch: (field: string) => boolean): boolean {
    return this.#loaded((rules) => [...rules.fields].some(isSuch));
  }

  #loaded<Result>(work: (rules: Rules) => Result): Result {
    if (!this.#rules) throw new Error("the program has not been compiled");
    return this.#rules(work);
  }

  #noteFields(rules: Rules): void {
    for (const [group, sources] of this.groups.entries()) {
      for (const [index, source] of sources.entries()) source.fields = rules.fieldsOf(group, index);
    }
    for (const [index, source] of this.values.entries()) source.fields = rules.fieldsOfValue(index);
  }

  #traceBack({ where, problem }: ProgramError["problems"][number]): ConfigProblem {
    const { message, hint } = problem;
    if ("list" in where) {
      return {
        path: ["lists", where.list, ...(where.item === undefined ? [] : [where.item])],
        message,
        hint,
      };
    }
    const source =
      "group" in where
        ? this.groups[where.group]?.[where.index]
        : "value" in where
          ? this.values[where.value]
          : undefined;
    if (!source) return { path: ["rules"], message, hint };
    return { path: source.path, message, hint, excerpt: underline(source.expression, problem) };
  }
}

function noteNeeds(group: Source[], engine: Engine, lists: Lists, feeds: readonly string[]): void {
  const kinds = Object.fromEntries(Object.entries(lists).map(([name, { kind }]) => [name, kind]));
  const skippedBy: string[] = [];
  for (const source of group) {
    const { expression, stops, skips, fields } = source;
    const named = feeds.filter((feed) => listsIn(expression).some(([name]) => name === feed));
    const widens = (empty: string[], missing: string[]) =>
      engine.run(({ wasm }) =>
        withExpression(wasm, expression, { kind: "filter", lists: kinds, empty }, (builder) =>
          ["always", "wider"].includes(builder.lastWithout(missing)),
        ),
      );
    const needs = named.filter((feed) => widens([feed], []));
    if (fields?.some((field) => BOT_FIELDS.includes(field))) source.needsBots = widens([], BOT_FIELDS);
    // An allow list may also be written as a `skip` on the feed, and then a block of `true`.
    if (stops && fields?.length === 0) needs.push(...skippedBy);
    if (skips) skippedBy.push(...named);
    if (needs.length > 0) source.needs = needs;
  }
}

function readsTooEarly({ fields = [], moment, path }: Source): ConfigProblem[] {
  const response = moment !== "response" && fields.find(readsResponse);
  if (response) {
    const hint = "Only response header rules and a rate limit's `counting_expression` can read it.";
    return [{ path, message: `\`${response}\` is not known yet when this runs`, hint }];
  }
  const unread = moment === "arrival" && fields.find((field) => readsBody(field) || readsScore(field));
  if (unread) {
    const hint = "`set_config` rules run first, since they settle how the body is read and scored.";
    return [{ path, message: `\`${unread}\` is not known yet when this runs`, hint }];
  }
  const score = moment === "before-score" && fields.find(readsScore);
  if (!score) return [];
  const hint = "The request is scored after redirects, URL rewrites and exceptions.";
  return [{ path, message: `\`${score}\` is not known yet when this runs`, hint }];
}
