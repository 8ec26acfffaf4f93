import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Config } from "../../worker/config/schema.ts";
import { defineCommand, UserError } from "../command.ts";
import { bundleHooks, hooksPath, hooksPointer } from "../config/hooks.ts";
import { CONFIG_OPTION, loadConfig } from "../config/load.ts";
import { startUpWarnings } from "../config/start-up.ts";

export const command = defineCommand({
  help: `
Usage: merlon check [--config FILE] [--target cloudflare|serve] [--emit FILE]

Checks a config and compiles its rules. Exits with 1, and gives file, line and cause, if anything is wrong.
It warns if the config is too large for a Worker's memory, start-up time or bundle.

  -c, --config FILE   Default: merlon.toml
  --target NAME       Where it will run, which settles the fields that rules can read. Default: cloudflare
  --emit FILE         Also write the config as JSON, with its list files read in, for a Worker to import.
                      Beside NAME.json goes NAME.hooks.ts, which exports the config's hooks

Example:
  merlon check --config merlon.toml --target serve`,
  options: { ...CONFIG_OPTION, target: { type: "string", default: "cloudflare" }, emit: { type: "string" } },

  async run({ config: path, target, emit }) {
    if (target !== "cloudflare" && target !== "serve")
      throw new UserError(`--target must be cloudflare or serve, not "${target}".`);
    const { input, config, policy, warnings, refusalsOfServe } = loadConfig(path, target);
    for (const warning of [...warnings, ...(target === "cloudflare" ? refusalsOfServe() : [])])
      console.error(warning);
    if (target === "cloudflare")
      for (const warning of startUpWarnings(input, policy)) console.error(`${path}: warning: ${warning}`);
    if (process.env.WRANGLER_COMMAND === "deploy") warnOfLocalOrigins(path, config);
    const hooks = config.hooks && hooksPath(path, config.hooks);
    // wrangler turns these into modules of their own.
    if (hooks) await bundleHooks(hooks, target === "cloudflare" ? ["*.wasm", "*.bin"] : []);
    if (emit) {
      const pointer = `${emit.replace(/\.json$/, "")}.hooks.ts`;
      writeIfChanged(emit, JSON.stringify(input));
      writeIfChanged(pointer, hooksPointer(pointer, hooks));
    }
    const count = (number: number, noun: string) => `${number} ${noun}${number === 1 ? "" : "s"}`;
    console.log(
      `${path} is valid: ${count(config.rules.length, "rule")}, ${count(config.routes.length, "route")}.`,
    );
    return 0;
  },
});

/** Such an origin is right under `wrangler dev`, so only a deploy is warned. */
function warnOfLocalOrigins(path: string, { origin = "", routes, origins }: Config): void {
  const pooled = Object.values(origins).flatMap(({ urls, fallback_urls }) => [...urls, ...fallback_urls]);
  for (const url of new Set([origin, ...routes.map((route) => route.origin), ...pooled])) {
    if (!/^https?:\/\/(localhost|[\d.]+|\[.*\])(?:[:/]|$)/i.test(url)) continue;
    console.error(
      `${path}: warning: a Worker on Cloudflare cannot reach ${url}. Give the origin's public host name.`,
    );
  }
}

/** A needless write would make `wrangler dev` reload. */
function writeIfChanged(path: string, content: string): void {
  if (existsSync(path) && readFileSync(path, "utf8") === content) return;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
}
