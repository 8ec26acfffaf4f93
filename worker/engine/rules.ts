import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import type { RequestFacts } from "../pipeline/facts.ts";
import { RequestLoader } from "./rules-loader.ts";
import { compileProgram, NO_MATCHES, RuleMemoryError, type RuleProgram, runGroup } from "./rules-program.ts";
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

/** A compiled program, evaluated against requests. Only the fields that it reads are copied into Wasm. */
export class Rules {
  /** The canonical names of all fields that the program reads. */
  readonly fields: ReadonlySet<string>;
  readonly #wasm: Bindings;
  readonly #engine: Wasm.RuleEngine;
  readonly #loader: RequestLoader;
  readonly #groupSizes: number[];
  readonly #valueTypes: string[];
  #seeded = false;

  /** Throws a `ProgramError` that lists every problem. */
  constructor(wasm: Bindings, program: RuleProgram) {
    this.#wasm = wasm;
    this.#engine = compileProgram(wasm, program);
    this.#loader = new RequestLoader(wasm, this.#engine);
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
    this.#load(facts);
    return runGroup(this.#wasm, this.#engine, group);
  }

  /**
   * Undefined when the value is missing. An address comes as text, a collection as text that no other
   * collection shares, and bytes that are not UTF-8 percent-encoded. May throw a `RuleMemoryError`.
   */
  value(index: number, facts: RequestFacts): string | number | boolean | undefined {
    this.#load(facts);
    const text = this.#engine.value(index);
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
    this.#load(facts);
    return this.#engine.nearness().map(takeNearness);
  }

  /** The size of its compiled regexes. */
  regexBytes(): number {
    return this.#engine.regexBytes();
  }

  /** Gives the program's Wasm memory back. */
  free(): void {
    this.#engine.free();
  }

  #load(facts: RequestFacts): void {
    if (!this.#seeded) {
      // A Worker has no randomness at start-up.
      this.#wasm.seedSearch(crypto.getRandomValues(new Uint16Array(1))[0] ?? 0);
      this.#seeded = true;
    }
    this.#loader.load(facts);
  }
}
