// Expressions that are not in the config, compiled for one use.

import type { Config } from "../config/schema.ts";
import { Engine, type Instance } from "../engine/engine.ts";
import type { LiveLists } from "../engine/live-lists.ts";
import {
  checkExpression,
  describeFields,
  describeFunctions,
  RuleMemoryError,
  Rules,
} from "../engine/rules.ts";
import { createAttackScore } from "../firewall/attack-score.ts";
import { lenientPaths } from "../http/url.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { readsResponse } from "../pipeline/program.ts";
import type { ExpressionProblem, RulesAnswer, TraceAnswer } from "./wire.ts";

/** Wasm memory never shrinks, so an instance that has grown past this is let go. */
const MAX_KEPT_BYTES = 16 * 2 ** 20;

export interface Drafts {
  vocabulary(): Pick<RulesAnswer, "fields" | "functions">;
  check(expression: string): ExpressionProblem | undefined;
  /** As a custom rule would. A request that was refused on arrival has no facts, and meets no rule. */
  evaluate(expression: string, facts: RequestFacts | undefined): NonNullable<TraceAnswer["draft"]>;
}

/** Drafts run in an instance of their own, so that none can harm the one that serves the site. */
export function createDrafts(config: Config, module: WebAssembly.Module, changeable?: LiveLists): Drafts {
  const lists = Object.entries(config.lists.values);
  const kinds = Object.fromEntries(lists.map(([name, { kind }]) => [name, kind]));
  const attackScore = createAttackScore(config.waf);
  let engine: Engine | undefined;

  function scratch<Result>(work: (instance: Instance) => Result): Result {
    engine ??= new Engine(module, 0);
    return engine.run((instance) => {
      const result = work(instance);
      if (instance.wasm.memory.buffer.byteLength > MAX_KEPT_BYTES) engine = undefined;
      return result;
    });
  }

  function check(expression: string): ExpressionProblem | undefined {
    const { problem, fields } = scratch(({ wasm }) =>
      checkExpression(wasm, expression, { kind: "filter", lists: kinds }),
    );
    const early = fields.find(readsResponse);
    if (!early) return problem;
    const start = Math.max(0, expression.indexOf(early));
    return {
      message: `\`${early}\` is not known yet when the firewall runs`,
      start,
      end: start + early.length,
    };
  }

  function matches({ wasm, scorer }: Instance, expression: string, original: RequestFacts): boolean {
    const named = Object.fromEntries(lists.filter(([name]) => expression.includes(`$${name}`)));
    const live = engine && changeable?.copyFor(engine);
    const rules = new Rules(wasm, { lists: named, live, groups: [[expression]], values: [] });
    const facts = { ...original };
    // The config may never score a request, though it would with the draft in it.
    if (!facts.score) attackScore(scorer, facts, []);
    const paths = [facts.path, ...lenientPaths(facts.path)];
    const found = paths.some((path) => rules.match(0, { ...facts, path }).length > 0);
    rules.free();
    live?.free();
    return found;
  }

  return {
    vocabulary: () =>
      scratch(({ wasm }) => ({ fields: describeFields(wasm), functions: describeFunctions(wasm) })),
    check,
    evaluate(expression, facts) {
      const problem = check(expression);
      if (problem) return { problem };
      try {
        return {
          matches: facts !== undefined && scratch((instance) => matches(instance, expression, facts)),
        };
      } catch (error) {
        if (!(error instanceof RuleMemoryError)) throw error;
        return { problem: { message: error.message, start: 0, end: expression.length } };
      }
    },
  };
}
