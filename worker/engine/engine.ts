import { type Bindings, instantiate } from "../../wasm/pkg/engine.js";
import { ProgramError, RuleMemoryError, type RuleProgram, Rules } from "./rules.ts";
import { Scorer } from "./scorer.ts";

/** One Wasm instance, with the attack score's model and LRU. */
export interface Instance {
  wasm: Bindings;
  scorer: Scorer;
}

/** Runs synchronous work on a compiled program. Nothing that it is handed may be kept afterwards. */
export type LoadedRules = <Result>(work: (rules: Rules) => Result) => Result;

/** Outlives every program that is loaded into it, and replaces its instance after a trap. */
export class Engine {
  readonly #module: WebAssembly.Module;
  readonly #cacheBytes: number;
  #instance: Instance | undefined;

  constructor(module: WebAssembly.Module, cacheBytes: number) {
    this.#module = module;
    this.#cacheBytes = cacheBytes;
  }

  /** Runs synchronous work on the instance. Nothing that it is handed may be kept afterwards. */
  run<Result>(work: (instance: Instance) => Result): Result {
    this.#instance ??= this.#start();
    try {
      return work(this.#instance);
    } catch (error) {
      // A trap unwinds nothing, so the instance's heap and stack can no longer be trusted.
      if (!(error instanceof RuleMemoryError || error instanceof ProgramError)) this.#instance = undefined;
      throw error;
    }
  }

  /** Compiles a program at once, so that a bad one throws its `ProgramError` here, and again after each trap. */
  load(program: RuleProgram): LoadedRules {
    let home: Instance | undefined;
    let rules: Rules | undefined;
    const loaded: LoadedRules = (work) =>
      this.run((instance) => {
        if (!rules || instance !== home) [rules, home] = [new Rules(instance.wasm, program), instance];
        return work(rules);
      });
    loaded(() => {});
    return loaded;
  }

  #start(): Instance {
    const wasm = instantiate(this.#module);
    return { wasm, scorer: new Scorer(wasm, { cacheBytes: this.#cacheBytes }) };
  }
}
