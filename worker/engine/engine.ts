import { type Bindings, instantiate } from "../../wasm/pkg/engine.js";
import { RuleMemoryError, type RuleProgram, Rules } from "./rules.ts";
import { Scorer } from "./scorer.ts";

/** One Wasm instance and what lives in its memory. */
export interface Instance {
  wasm: Bindings;
  rules: Rules;
  scorer: Scorer;
}

/** Runs synchronous work on the instance. Nothing that it is handed may be kept afterwards. */
export type Engine = <Result>(work: (instance: Instance) => Result) => Result;

/** Compiles the program at once, so that a bad one fails at start-up. */
export function createEngine(module: WebAssembly.Module, program: RuleProgram, cacheBytes: number): Engine {
  function start(): Instance {
    const wasm = instantiate(module);
    return { wasm, rules: new Rules(wasm, program), scorer: new Scorer(wasm, { cacheBytes }) };
  }
  let instance: Instance | undefined = start();

  return (work) => {
    instance ??= start();
    try {
      return work(instance);
    } catch (error) {
      // A trap unwinds nothing, so the instance's heap and stack can no longer be trusted.
      if (!(error instanceof RuleMemoryError)) instance = undefined;
      throw error;
    }
  };
}
