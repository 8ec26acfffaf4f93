// The module that a config's `hooks` names: bundled for `merlon serve`, pointed at for wrangler, and loaded for a trace.
import { builtinModules, isBuiltin } from "node:module";
import { dirname, relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import type { BuildFailure, Plugin } from "esbuild";
import { ConfigError } from "../../worker/config/problems.ts";
import { compileHooks, HOOK_NAMES, type HookSteps, type Hooks } from "../../worker/pipeline/hooks.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";

export const hooksPath = (configPath: string, file: string) => resolve(dirname(configPath), file);

/** What Workers have and Node lacks. */
const WORKERS_ONLY = ["HTMLRewriter", "WebSocketPair"];

interface Bundling {
  /** Hears of each file before it is read. */
  note?: (path: string) => void;
  /** False leaves the check of what it exports to the Worker. Node never unloads a module. */
  evaluates?: boolean;
}

/** One ES module, resolved as wrangler would. `external` names imports to leave alone. Throws a UserError. */
export async function bundleHooks(
  path: string,
  external: string[] = [],
  { note, evaluates = true }: Bundling = {},
): Promise<string> {
  const { code, exports } = await bundle(path, external, note);
  const named = exports.find((name) => HOOK_NAMES.some((hook) => hook.toLowerCase() === name.toLowerCase()));
  if (named || !exports.includes("default")) {
    const example = `export default { ${named ?? "onRequest(request) {}"} }`;
    throw faultIn(path, `it needs a default export that holds every hook, such as: ${example}`);
  }
  if (!evaluates) return code;
  // A module that only a Worker can load is checked when the Worker starts.
  const [loading] = await Promise.allSettled([evaluate(code)]);
  if (loading.status === "fulfilled") stepsOf(loading.value, path);
  else if (loading.reason?.name === "ComponentsError") throw faultIn(path, messageOf(loading.reason));
  return code;
}

/** An ES module has no `require`, so a CommonJS package's call for one of Node's modules becomes an import. */
const requiredBuiltins: Plugin = {
  name: "required-builtins",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: /^[\w:/]+$/ }, ({ kind, path }) =>
      kind === "require-call" && isBuiltin(path) ? { path, namespace: "builtin" } : undefined,
    );
    onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `import builtin from "node:${path.replace("node:", "")}"; module.exports = builtin;`,
    }));
  },
};

async function bundle(
  path: string,
  external: string[],
  note?: Bundling["note"],
): Promise<{ code: string; exports: string[] }> {
  const { build } = await import("esbuild");
  try {
    const { outputFiles, metafile } = await build({
      entryPoints: [path],
      bundle: true,
      write: false,
      metafile: true,
      format: "esm",
      target: "es2024",
      conditions: ["workerd", "worker", "browser"],
      external: ["cloudflare:*", "node:*", ...builtinModules, ...external],
      // The copy that belongs to the running Merlon, which need not be installed beside the config.
      alias: { "merlon/components": fileURLToPath(import.meta.resolve("merlon/components")) },
      loader: { ".html": "text", ".sql": "text" },
      plugins: [
        requiredBuiltins,
        { name: "note", setup: ({ onLoad }) => onLoad({ filter: /./ }, (file) => void note?.(file.path)) },
      ],
      logLevel: "silent",
    });
    return { code: outputFiles[0]?.text ?? "", exports: Object.values(metafile.outputs)[0]?.exports ?? [] };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    const lines = errors.map(
      ({ location, text }) => `${location ? `${location.file}:${location.line}` : path}: error: ${text}`,
    );
    throw new UserError(lines.join("\n"));
  }
}

/** A module for a Worker to import its hooks from, whether or not the config names any. */
export function hooksPointer(from: string, path: string | undefined): string {
  const target = path && `./${relative(dirname(from), path)}`;
  const body = target
    ? `export { default } from ${JSON.stringify(target)};\n`
    : "export default undefined;\n";
  return `// @ts-nocheck\n// Written by \`merlon check --emit\`, from the config's \`hooks\`.\n${body}`;
}

/** For running the hooks in this process. Throws a UserError. */
export async function loadHooks(path: string): Promise<HookSteps | undefined> {
  for (const name of WORKERS_ONLY.filter((name) => !(name in globalThis))) {
    const get = () => {
      throw new Error(`${name} exists only in a Worker, so try this hook under \`merlon serve\``);
    };
    Object.defineProperty(globalThis, name, { get });
  }
  const hooks = await evaluate(await bundleHooks(path)).catch((error) => {
    throw faultIn(path, `it cannot run under Node: ${messageOf(error)}`);
  });
  return stepsOf(hooks, path);
}

async function evaluate(code: string): Promise<Hooks> {
  return (await import(`data:text/javascript,${encodeURIComponent(code)}`)).default;
}

function stepsOf(hooks: Hooks, path: string): HookSteps | undefined {
  try {
    return compileHooks(hooks ?? null, undefined);
  } catch (error) {
    throw error instanceof ConfigError ? faultIn(path, error.message) : error;
  }
}

const faultIn = (path: string, cause: string) => new UserError(`${relative(".", path)}: error: ${cause}`);
