import { assemble } from "../worker/parts.ts";
import type { TraceParts } from "../worker/trace/trace.ts";
import { loadConfig } from "./config/load.ts";
import { loadEngineModule } from "./package.ts";

/** The Worker's own parts for a config, which the offline tools drive with no bindings and no origin. */
export function loadPipeline(path: string): TraceParts {
  const { config, policy, warnings } = loadConfig(path, "cloudflare");
  for (const warning of warnings) console.error(warning);
  if (config.mode === "observe")
    console.error(`${path} is in observe mode, which stops nothing. This is what enforce mode would do.`);
  const { cache, endpoints } = assemble(config, policy, loadEngineModule());
  return { config, policy, cache, skipsFirewall: endpoints.skipsFirewall };
}
