// Compiling a whole program, and reading its results.
import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import type { LiveLists } from "./live-lists.ts";
import { type ListKind, type Problem, takeProblem } from "./rules-check.ts";
import { MAX_DISTANCE } from "./similar.ts";

/** Only a `similar` list has a `distance`. */
export type Lists = Record<
  string,
  { kind: ListKind; items: readonly (string | number)[]; distance?: number }
>;

export interface RuleProgram {
  lists: Lists;
  /** Those of the lists that can change. Every program reads one copy of them. */
  live?: LiveLists | undefined;
  /** Each group is one phase's filters, in order. */
  groups: readonly (readonly string[])[];
  /** Value expressions: redirect and rewrite targets, header values, rate-limit characteristics. */
  values: readonly string[];
}

/** Empty for a problem with the program as a whole. */
export type Place =
  | { group: number; index: number }
  | { value: number }
  | { list: string; item?: number }
  | Record<never, never>;

export interface PlacedProblem {
  where: Place;
  problem: Problem;
}

export class ProgramError extends Error {
  override name = "ProgramError";
  /** In the program's order. Checking stops after 200. */
  readonly problems: PlacedProblem[];

  constructor(problems: PlacedProblem[]) {
    const more = problems.length > 1 ? ` (and ${problems.length - 1} more)` : "";
    super(`${problems[0]?.problem.message}${more}`);
    this.problems = problems;
  }
}

/** The rules needed more memory for one request than they may have. The engine is unharmed. */
export class RuleMemoryError extends Error {
  override name = "RuleMemoryError";

  constructor() {
    super("the request and what a rule computes from it take more than 32 MiB or a million elements");
  }
}

export const joinItems = (items: Lists[string]["items"]) =>
  items.map((item) => `${String(item).replaceAll("\0", "\\0")}\0`).join("");

function addList(
  wasm: Bindings,
  builder: Wasm.RuleBuilder,
  name: string,
  list: Lists[string],
  live?: LiveLists,
) {
  if (!live?.has(name)) return builder.addList(name, list.kind, joinItems(list.items), list.distance);
  const problems: Wasm.RuleProblem[] = [];
  const oversized = builder.addLiveList(name, live.inWasm(wasm, name, problems), list.items.length);
  return oversized ? [oversized, ...problems] : problems;
}

function* addParts(
  wasm: Bindings,
  builder: Wasm.RuleBuilder,
  { lists, live, groups, values }: RuleProgram,
): Generator<PlacedProblem> {
  for (const [list, contents] of Object.entries(lists)) {
    const { distance = 0 } = contents;
    if (!Number.isInteger(distance) || distance < 0 || distance > MAX_DISTANCE) {
      const message = `a list's distance is a whole number from 0 to ${MAX_DISTANCE}`;
      yield { where: { list }, problem: { message, start: 0, end: 0 } };
    }
    yield* addList(wasm, builder, list, contents, live).map((held) => {
      const { item } = held;
      return { where: item === undefined ? { list } : { list, item }, problem: takeProblem(held) };
    });
  }
  for (const [group, filters] of groups.entries()) {
    for (const [index, filter] of filters.entries()) {
      const held = builder.add(group, filter);
      if (held) yield { where: { group, index }, problem: takeProblem(held) };
    }
  }
  for (const [value, expression] of values.entries()) {
    const held = builder.add(undefined, expression);
    if (held) yield { where: { value }, problem: takeProblem(held) };
  }
}

/** Uses no randomness and no I/O, so a Worker may call it at start-up. */
export function compileProgram(wasm: Bindings, program: RuleProgram): Wasm.RuleEngine {
  const expressions = [...program.groups.flat(), ...program.values];
  const length = expressions.reduce((sum, expression) => sum + expression.length, 0);
  const tooLarge = wasm.RuleBuilder.checkSize(expressions.length, length);
  if (tooLarge) throw new ProgramError([{ where: {}, problem: takeProblem(tooLarge) }]);

  const builder = new wasm.RuleBuilder();
  const problems: PlacedProblem[] = [];
  for (const problem of addParts(wasm, builder, program)) {
    if (problems.push(problem) >= wasm.RuleBuilder.mostProblems()) break;
  }
  if (problems.length === 0) return builder.compile();
  builder.free();
  throw new ProgramError(problems);
}

export const NO_MATCHES: readonly number[] = Object.freeze([]);

const EXHAUSTED = 1;

/** Reads the answers of an engine's `run`. */
export class Matches {
  readonly #memory: WebAssembly.Memory;
  /** It goes empty when Wasm's memory grows. */
  #words = new Int32Array(0);

  constructor(wasm: Bindings) {
    this.#memory = wasm.memory;
  }

  at(address: number): readonly number[] {
    if (address === 0) return NO_MATCHES;
    if (address === EXHAUSTED) throw new RuleMemoryError();
    if (this.#words.length === 0) this.#words = new Int32Array(this.#memory.buffer);
    const words = this.#words;
    const start = address >>> 2;
    const matches: number[] = [];
    for (let at = 1; at <= (words[start] ?? 0); at++) matches.push(words[start + at] ?? 0);
    return matches;
  }
}
