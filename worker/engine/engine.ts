import { type Bindings, instantiate } from "../../wasm/pkg/engine.js";
import { ProgramError, RuleMemoryError, type RuleProgram, Rules } from "./rules.ts";
import { Scorer } from "./scorer.ts";

/** One Wasm instance, with the attack score's model and LRU. */
export interface Instance {
  wasm: Bindings;
  scorer: Scorer;
}

/** Runs synchronous work on a compiled program. Nothing that it is handed may be kept afterwards. */
export interface LoadedRules {
  <Result>(work: (rules: Rules) => Result): Result;
  /** Says that no new request will use it, so that its Wasm memory can be given back. */
  retire(): void;
}

/** Requests that began on a retired program still need it. Past this many, the oldest is freed, and compiled again if it is used. */
const MAX_RETIRED = 3;

/** Outlives every program that is loaded into it, and replaces its instance after a trap. */
export class Engine {
  readonly #module: WebAssembly.Module;
  readonly #cacheBytes: number;
  #instance: Instance | undefined;
  /** Each frees one retired program, oldest first. */
  readonly #retired = new Set<(instance: Instance) => void>();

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
    let isRetired = false;
    const free = (instance: Instance) => {
      if (instance === home) rules?.free();
      [rules, home] = [undefined, undefined];
    };
    const loaded = <Result>(work: (rules: Rules) => Result) =>
      this.run((instance) => {
        if (!rules || instance !== home) {
          [rules, home] = [new Rules(instance.wasm, program), instance];
          if (isRetired) this.#retire(free, instance);
        }
        return work(rules);
      });
    const retire = () => {
      isRetired = true;
      this.run((instance) => this.#retire(free, instance));
    };
    loaded(() => {});
    return Object.assign(loaded, { retire });
  }

  #retire(free: (instance: Instance) => void, instance: Instance): void {
    this.#retired.delete(free);
    this.#retired.add(free);
    const [oldest] = this.#retired;
    if (this.#retired.size <= MAX_RETIRED || !oldest) return;
    this.#retired.delete(oldest);
    oldest(instance);
  }

  #start(): Instance {
    const wasm = instantiate(this.#module);
    return { wasm, scorer: new Scorer(wasm, { cacheBytes: this.#cacheBytes }) };
  }
}
