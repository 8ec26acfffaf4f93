import { assemble } from "../worker/parts.ts";
import type { TraceParts } from "../worker/trace/trace.ts";
import { UserError } from "./command.ts";
import { hooksPath, loadHooks } from "./config/hooks.ts";
import { loadConfig } from "./config/load.ts";
import { loadEngineModule } from "./package.ts";
import { ownersVariables } from "./variables.ts";

export const HOOKS_OPTION = { hooks: { type: "boolean" } } as const;

/** The Worker's own parts for a config, which the offline tools drive with no bindings and no origin. */
export function loadPipeline(path: string): TraceParts {
  const parts = loadParts(path);
  const { hooks } = parts.config;
  if (hooks)
    console.error(`${path} has hooks in ${hooks}. They are not run here, and may change any answer.`);
  return parts;
}

/** The same, with the owner's hooks loaded into this process. */
export async function loadPipelineWithHooks(path: string): Promise<TraceParts> {
  const parts = loadParts(path);
  if (parts.config.hooks === undefined) throw new UserError(`--hooks: ${path} names no \`hooks\`.`);
  // Standard output is the command's result, so what hooks log goes beside it.
  console.log = console.info = console.debug = console.error;
  const hooks = await loadHooks(hooksPath(path, parts.config.hooks));
  return { ...parts, hooks, variables: ownersVariables() };
}

function loadParts(path: string): TraceParts {
  const { config, policy, warnings } = loadConfig(path, "cloudflare");
  for (const warning of warnings) console.error(warning);
  if (config.mode === "observe")
    console.error(`${path} is in observe mode, which stops nothing. This is what enforce mode would do.`);
  const { cache, endpoints } = assemble(policy, loadEngineModule());
  return { config, policy, cache, admit: endpoints.admit, hasHooks: config.hooks !== undefined };
}
