// Values that a config names but never holds. They come from the Worker's variables.
import * as v from "valibot";
import type { Env } from "../runtime.ts";
import { ConfigError, type ConfigPath } from "./problems.ts";
import type { Config } from "./schema.ts";
import { text } from "./values.ts";

export const secretName = v.pipe(
  text(128),
  v.regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable, such as "ORIGIN_KEY", and not its value'),
  v.check((name) => !/^MERLON_\w+_TOKEN$/.test(name), "Merlon's own tokens must never be sent anywhere"),
);

export interface NamedSecret {
  name: string;
  path: ConfigPath;
}

/** Every variable that the config needs, with the key that names it. */
export function secretsOf({ rules, alerts }: Config): NamedSecret[] {
  const ofRules = rules.flatMap((rule) =>
    rule.enabled && rule.action === "rewrite"
      ? Object.entries(rule.action_parameters.headers ?? {}).flatMap(([header, { secret: name }]) =>
          name ? { name, path: [...rule.path, "action_parameters", "headers", header, "secret"] } : [],
        )
      : [],
  );
  return alerts?.secret ? [...ofRules, { name: alerts.secret, path: ["alerts", "secret"] }] : ofRules;
}

/** Undefined when it is unset or empty. A secret that was pasted or piped in often ends in a line break. */
export function secretValue(env: Env, name: string): string | undefined {
  const value = env[name];
  return (typeof value === "string" && value.trim()) || undefined;
}

/** Throws a ConfigError that names each one that is missing. */
export function requireSecrets(config: Config, env: Env): void {
  const problems = secretsOf(config)
    .filter(({ name }) => secretValue(env, name) === undefined)
    .map(({ name, path }) => ({
      path,
      message: `the variable ${name} is not set`,
      hint: `Set it in the environment, in .dev.vars for \`wrangler dev\`, or with \`wrangler secret put ${name}\`.`,
    }));
  if (problems.length > 0) throw new ConfigError(problems);
}

/** Variables for a dry run, in which each secret reads as its own name, so that no trace can show one. */
export function standInSecrets(config: Config): Env {
  return Object.fromEntries(secretsOf(config).map(({ name }) => [name, `(secret ${name})`]));
}
