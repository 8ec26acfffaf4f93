import { join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { ROOT } from "../toolchain/shell.mjs";
import { writeAtomically } from "./bundle.ts";

/** The module stays a file of its own, since a Worker may not compile Wasm from bytes. */
function wasmAt(path: string): Plugin {
  return {
    name: "wasm",
    setup: (bundler) => bundler.onResolve({ filter: /\.wasm$/ }, () => ({ path, external: true })),
  };
}

const BUNDLES: BuildOptions[] = [
  // What `merlon serve` hands to workerd: one file, with every dependency inside.
  { entryPoints: { "self-hosted": "worker/self-hosted.ts" }, plugins: [wasmAt("./engine.wasm")] },
];

export async function buildDist(): Promise<void> {
  for (const options of BUNDLES) {
    const { outputFiles } = await build({
      absWorkingDir: ROOT,
      outdir: join(ROOT, "dist"),
      bundle: true,
      format: "esm",
      target: "es2024",
      external: ["cloudflare:*"],
      ...options,
      write: false,
    });
    for (const { path, contents } of outputFiles) writeAtomically(path, contents);
  }
}
