// The module that a config's `hooks` names: bundled for `merlon serve`, pointed at for wrangler, and loaded for a trace.
import { builtinModules } from "node:module";
import { dirname, relative, resolve } from "node:path";
import type { BuildFailure } from "esbuild";
import { ConfigError } from "../../worker/config/problems.ts";
import { compileHooks, type HookSteps } from "../../worker/pipeline/hooks.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";

export const hooksPath = (configPath: string, file: string) => resolve(dirname(configPath), file);

const reexport = (path: string) => `export { default } from ${JSON.stringify(path)};\n`;

/** One ES module, resolved as wrangler would. `external` names imports to leave alone. Throws a UserError. */
export async function bundleHooks(path: string, external: string[] = []): Promise<string> {
  const { build } = await import("esbuild");
  try {
    const { outputFiles } = await build({
      stdin: { contents: reexport(path), resolveDir: dirname(path) },
      bundle: true,
      write: false,
      format: "esm",
      target: "es2024",
      conditions: ["workerd", "worker", "browser"],
      external: ["cloudflare:*", "node:*", ...builtinModules, ...external],
      loader: { ".html": "text", ".sql": "text" },
      logLevel: "silent",
    });
    return outputFiles[0]?.text ?? "";
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    const lines = errors.map(({ location, text }) =>
      location && location.file !== "<stdin>"
        ? `${location.file}:${location.line}: error: ${text}`
        : `${relative(".", path)}: error: it needs a default export, such as: export default { onRequest(request) {} }`,
    );
    throw new UserError(lines.join("\n"));
  }
}

/** A module for a Worker to import its hooks from, whether or not the config names any. */
export function hooksPointer(from: string, path: string | undefined): string {
  const target = path && `./${relative(dirname(from), path)}`;
  const body = target ? reexport(target) : "export default undefined;\n";
  return `// @ts-nocheck\n// Written by \`merlon check --emit\`, from the config's \`hooks\`.\n${body}`;
}

/** Runs the module in this process. Throws a UserError. */
export async function loadHooks(path: string): Promise<HookSteps | undefined> {
  const code = await bundleHooks(path);
  try {
    const module = await import(`data:text/javascript,${encodeURIComponent(code)}`);
    return compileHooks(module.default, path);
  } catch (error) {
    const cause =
      error instanceof ConfigError ? error.message : `it cannot run under Node: ${messageOf(error)}`;
    throw new UserError(`${relative(".", path)}: error: ${cause}`);
  }
}
