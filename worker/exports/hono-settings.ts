import type { ConfigProblem } from "../config/problems.ts";
import { PHASES, type Rule } from "../config/rules.ts";
import type { Config, MerlonConfig } from "../config/schema.ts";

const SUPPORTED = [
  "mode",
  "on_error",
  "contact",
  "trusted_proxies",
  "platform",
  "waf",
  "lists",
  "rules",
] as const;
const HINT = "Use `createEdge` for that.";

export type MiddlewareConfig = Pick<MerlonConfig, (typeof SUPPORTED)[number]>;

/** What the middleware would have to ignore, and so refuses. */
export function unsupportedSettings(input: object, config: Config): ConfigProblem[] {
  const keys = Object.keys(input)
    .filter((key) => !(SUPPORTED as readonly string[]).includes(key))
    .map((key) => ({
      path: [key],
      message: "the middleware runs only the firewall, so it cannot honour this setting",
      hint: HINT,
    }));
  const rules = config.rules.flatMap((rule) => {
    const obstacle = rule.enabled && obstacleTo(rule);
    return obstacle
      ? [{ path: rule.path, message: `the middleware cannot honour this rule: ${obstacle}`, hint: HINT }]
      : [];
  });
  return [...keys, ...rules];
}

function obstacleTo({ action, phase }: Rule): string | undefined {
  if (action.endsWith("challenge")) return "a challenge needs Merlon's own page and key store";
  if (phase === PHASES.rateLimit) return "a rate limit needs a Durable Object";
  if (phase === PHASES.rewriteUrl) return "Hono has chosen the handler before the URL could be rewritten";
  if (phase === PHASES.origin || phase === PHASES.cache) return "it has no origin and no cache";
  return undefined;
}
