import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** The command runs from cli/ in a checkout and from dist/ when installed. */
function findRoot(directory: string): string {
  return existsSync(join(directory, "package.json")) ? directory : findRoot(dirname(directory));
}

export const PACKAGE_ROOT = findRoot(import.meta.dirname);
export const ENGINE_PATH = join(PACKAGE_ROOT, "wasm/pkg/engine.wasm");

let engineModule: WebAssembly.Module | undefined;

/** The very module that the Worker runs. */
export function loadEngineModule(): WebAssembly.Module {
  // The Workers types leave this constructor out, since a Worker may not compile Wasm.
  engineModule ??= Reflect.construct(WebAssembly.Module, [readFileSync(ENGINE_PATH)]) as WebAssembly.Module;
  return engineModule;
}
