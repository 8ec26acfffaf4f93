// The rule engine, the attack scorer and the search for near-duplicates alone, for Node and browsers.
import { instantiate } from "../../wasm/pkg/engine.js";
import { type CheckOptions, checkExpression, type Problem } from "../engine/rules-check.ts";
import type { Lists } from "../engine/rules-program.ts";
import { Ruleset } from "../engine/ruleset.ts";
import { Scorer } from "../engine/scorer.ts";
import { HashIndex, type Neighbour } from "../engine/similar.ts";

export { underline } from "../engine/rules-check.ts";
export { ProgramError } from "../engine/rules-program.ts";
export type { FieldValues } from "../engine/ruleset.ts";
export type { HashIndex, Lists, Neighbour, Problem, Ruleset };

const CACHE_BYTES = 4 * 2 ** 20;

export interface Engine {
  /** Compiles filters into one ruleset. Throws a ProgramError that lists every problem. */
  compile(expressions: readonly string[], lists?: Lists): Ruleset;
  /** What is wrong with a filter, if anything. */
  check(expression: string, lists?: CheckOptions["lists"]): Problem | undefined;
  /** Scores one decoded value, from 1 (an attack) to 99 (clean). */
  score(text: string): ReturnType<Scorer["scoreText"]>;
  /** A text's 144-byte hash, as a `similar` list makes it. Undefined for a text that is too short. */
  hash(text: string): Uint8Array | undefined;
  /** An empty index, for an exact search among such hashes, or 144-byte hashes of your own. */
  hashIndex(): HashIndex;
}

/**
 * Starts an engine. By default it finds `engine.wasm` in this package. A Worker, which may not compile
 * Wasm, passes what it imported from "merlon/engine.wasm".
 *
 * @example
 * const engine = await loadEngine();
 * engine.compile(['http.host eq "a.example"']).match({ "http.host": "a.example" }); // [0]
 */
export async function loadEngine(module?: WebAssembly.Module): Promise<Engine> {
  const wasm = instantiate(module ?? (await compileOwnModule()));
  const scorer = new Scorer(wasm, { cacheBytes: CACHE_BYTES });
  return {
    compile: (expressions, lists) => new Ruleset(wasm, expressions, lists),
    check: (expression, lists = {}) => checkExpression(wasm, expression, { kind: "filter", lists }).problem,
    score: (text) => scorer.scoreText(text),
    hash(text) {
      if (typeof text !== "string") throw new TypeError("only a string can be hashed");
      return wasm.similarHash(text);
    },
    hashIndex: () => new HashIndex(wasm),
  };
}

/** What Node and browsers have, and the Workers types leave out. */
interface Host {
  WebAssembly: { compile(bytes: ArrayBuffer | Uint8Array): Promise<WebAssembly.Module> };
  process?: { getBuiltinModule?(name: "node:fs"): { readFileSync(url: URL): Uint8Array } };
}

async function compileOwnModule(): Promise<WebAssembly.Module> {
  const host = globalThis as unknown as Host;
  // Relative to dist/, where this module is built. Bundlers know this form, and copy the file.
  const url = new URL("../wasm/pkg/engine.wasm", import.meta.url);
  const files = url.protocol === "file:" ? host.process?.getBuiltinModule?.("node:fs") : undefined;
  if (files) return host.WebAssembly.compile(files.readFileSync(url));
  const response = await fetch(url);
  if (!response.ok)
    throw new Error(`Merlon's engine is not at ${url}: the server answered ${response.status}`);
  return host.WebAssembly.compile(await response.arrayBuffer());
}
