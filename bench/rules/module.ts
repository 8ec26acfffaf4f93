import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { buildWasm } from "../../scripts/build/wasm.ts";

const CRATE = join(import.meta.dirname, "../wasm/rules");

/** Builds the module that holds Merlon's engine and its peers. Each call of the result gives a new instance. */
export async function buildContenders(simd: boolean, crate = CRATE) {
  const outDir = join(crate, "target", simd ? "simd" : "plain");
  buildWasm({ crate, outDir, simd });
  const { instantiate } = await import(pathToFileURL(join(outDir, "engine.js")).href);
  const module = new WebAssembly.Module(readFileSync(join(outDir, "engine.wasm")));
  return () => instantiate(module);
}
