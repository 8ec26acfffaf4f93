import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import type { RequestFacts } from "../pipeline/facts.ts";
import { RequestWriter } from "./request-writer.ts";
import { compileProgram, Matches, NO_MATCHES, RuleMemoryError, type RuleProgram } from "./rules-program.ts";
import { type Nearness, takeNearness } from "./similar.ts";

export {
  checkExpression,
  describeFields,
  describeFunctions,
  type ListKind,
  type Problem,
  underline,
} from "./rules-check.ts";
export {
  type Lists,
  type Place,
  type PlacedProblem,
  ProgramError,
  RuleMemoryError,
  type RuleProgram,
} from "./rules-program.ts";

/** A compiled program, evaluated against requests. */
export class Rules {
  /** The canonical names of all fields that the program reads. */
  readonly fields: ReadonlySet<string>;
  readonly #engine: Wasm.RuleEngine;
  readonly #writer: RequestWriter;
  readonly #matches: Matches;
  readonly #groupSizes: number[];
  readonly #valueTypes: string[];

  /** Throws a `ProgramError` that lists every problem. */
  constructor(wasm: Bindings, program: RuleProgram) {
    this.#engine = compileProgram(wasm, program);
    this.#writer = RequestWriter.of(wasm);
    this.#writer.want(this, this.#engine.inputs());
    this.#matches = new Matches(wasm);
    this.#groupSizes = program.groups.map((group) => group.length);
    this.#valueTypes = program.values.map((_, index) => this.#engine.typeOfValue(index) ?? "");
    this.fields = new Set(this.#engine.fields());
  }

  fieldsOf(group: number, index: number): string[] {
    return this.#engine.fieldsOf(group, index);
  }

  fieldsOfValue(index: number): string[] {
    return this.#engine.fieldsOf(undefined, index);
  }

  /** `String`, `Int`, `Bool`, `IP`, `Array<String>` and so on. */
  typeOfValue(index: number): string {
    return this.#valueTypes[index] ?? "";
  }

  /** The positions of all of a group's filters that match, in order. May throw a `RuleMemoryError`. */
  match(group: number, facts: RequestFacts): readonly number[] {
    if (!this.#groupSizes[group]) return NO_MATCHES;
    return this.#matches.at(this.#engine.run(this.#writer.holding(facts), group));
  }

  /**
   * Undefined when the value is missing. An address comes as text, a collection as text that no other
   * collection shares, and bytes that are not UTF-8 percent-encoded. May throw a `RuleMemoryError`.
   */
  value(index: number, facts: RequestFacts): string | number | boolean | undefined {
    const text = this.#engine.value(this.#writer.holding(facts), index);
    if (text === undefined) {
      if (this.#engine.exhausted()) throw new RuleMemoryError();
      return undefined;
    }
    const type = this.#valueTypes[index];
    if (type === "Int") return Number(text);
    return type === "Bool" ? text === "true" : text;
  }

  /** How near the request is to each `similar` list that the program reads. */
  nearness(facts: RequestFacts): Nearness[] {
    return this.#engine.nearness(this.#writer.holding(facts)).map(takeNearness);
  }

  /** The size of its compiled regexes. */
  regexBytes(): number {
    return this.#engine.regexBytes();
  }

  /** Gives the program's Wasm memory back. */
  free(): void {
    this.#writer.want(this, []);
    this.#engine.free();
  }
}
