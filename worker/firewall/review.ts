// Rules that compile, but would not do what they say where this config is to run.
import { missingFields } from "../config/missing-fields.ts";
import { ConfigError, type ConfigProblem, describeProblem } from "../config/problems.ts";
import type { Config } from "../config/schema.ts";
import { log } from "../http/log.ts";
import type { Policy } from "./policy.ts";

export type Runtime = "cloudflare" | "serve";

const ACKNOWLEDGE = "If that is what you want, add `acknowledge_missing_fields = true` to the rule.";

/** Returns the warnings. Throws a ConfigError for a rule that would turn away visitors whom it was not written for. */
export function reviewDeployment(config: Config, policy: Policy, runtime: Runtime): ConfigProblem[] {
  const lists = Object.fromEntries(
    Object.entries(config.lists.values).map(([name, { kind }]) => [name, kind]),
  );
  const deployment = { runtime, botManagement: config.platform.bot_management };
  const errors: ConfigProblem[] = [];
  const warnings = idleSkips(config);
  for (const { expression, path, stops = false, acknowledged, repeated } of policy.sources) {
    if (repeated) continue;
    const missing = policy.engine(({ wasm }) =>
      missingFields(wasm, { expression, lists, blocks: stops }, deployment),
    );
    if (missing?.severity === "error" && !acknowledged)
      errors.push({ path, message: missing.message, hint: ACKNOWLEDGE });
    else if (missing) warnings.push({ path, message: missing.message });
  }
  if (errors.length > 0) throw new ConfigError(errors);
  return warnings;
}

/** For a config that may never have met `merlon check`. */
export function warnAboutDeployment(config: Config, policy: Policy): void {
  for (const warning of reviewDeployment(config, policy, "cloudflare"))
    log("config-warning", { cause: describeProblem(warning) });
}

function idleSkips({ rules }: Config): ConfigProblem[] {
  return rules
    .filter((rule) => rule.enabled && rule.action === "skip" && rule.action_parameters.products.length > 0)
    .map(({ path }) => ({
      path: [...path, "action_parameters", "products"],
      message: "Merlon has none of these older products, so naming them skips nothing",
      hint: 'To skip the managed rules and the attack score, write phases = ["http_request_firewall_managed"].',
    }));
}
