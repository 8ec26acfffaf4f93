import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BuildOptions, build } from "esbuild";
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

/** Another command may be reading the file, so it is replaced in one step. */
export function writeAtomically(path: string, content: string | Uint8Array): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.${process.pid}`, content);
  renameSync(`${path}.${process.pid}`, path);
}
