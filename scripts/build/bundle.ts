import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { ROOT } from "../toolchain/shell.mjs";

/** Bundles and minifies one script or style sheet for browsers. `entry` is relative to the project. */
export async function bundleForBrowser(entry: string, options: BuildOptions = {}): Promise<string> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    entryPoints: [entry],
    tsconfig: join(ROOT, "tsconfig.browser.json"),
    bundle: true,
    minify: true,
    format: "iife",
    target: "es2022",
    legalComments: "none",
    ...options,
    write: false,
  });
  return outputFiles[0]?.text ?? "";
}

/** Bundles ES modules into a folder. */
export async function bundleInto(outdir: string, options: BuildOptions): Promise<void> {
  const { outputFiles } = await build({
    absWorkingDir: ROOT,
    outdir,
    bundle: true,
    format: "esm",
    target: "es2024",
    external: ["cloudflare:*"],
    ...options,
    write: false,
  });
  for (const { path, contents } of outputFiles) writeAtomically(path, contents);
}

/** The Wasm module stays a file of its own, since a Worker may not compile it from bytes. */
export function wasmAt(path: string): Plugin {
  return {
    name: "wasm",
    setup: (bundler) => bundler.onResolve({ filter: /\.wasm$/ }, () => ({ path, external: true })),
  };
}

/** Another command may be reading the file, so it is replaced in one step. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, content);
  renameSync(`${path}.${process.pid}`, path);
}
