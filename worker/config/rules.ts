import * as v from "valibot";
import {
  blockParameters,
  rateLimitSchema,
  redirectParameters,
  respondParameters,
  rewriteParameters,
  routeParameters,
  settingsParameters,
  skipParameters,
} from "./actions.ts";
import { cacheSettingsSchema } from "./cache.ts";
import type { ConfigPath } from "./problems.ts";
import { described, flag, text } from "./values.ts";

/** Cloudflare's names for the phases that Merlon has, in the order that they run. */
export const PHASES = {
  settings: "http_config_settings",
  redirect: "http_request_dynamic_redirect",
  rewriteUrl: "http_request_transform",
  origin: "http_request_origin",
  custom: "http_request_firewall_custom",
  rateLimit: "http_ratelimit",
  managed: "http_request_firewall_managed",
  /** Cloudflare has no such phase. */
  respond: "http_request_respond",
  bulkRedirect: "http_request_redirect",
  requestHeaders: "http_request_late_transform",
  cache: "http_request_cache_settings",
  responseHeaders: "http_response_headers_transform",
} as const;
export type Phase = (typeof PHASES)[keyof typeof PHASES];

const name = v.pipe(text(128), v.regex(/^\P{Cc}+$/u, "must be one line of text, and not empty"));

const filterEntries = {
  id: v.optional(
    described(name, "Names the rule in logs and on the dashboard. Default: its `ref`, or its position."),
  ),
  description: v.optional(text(4096)),
  enabled: flag(true, "A disabled rule is neither compiled nor run."),
  expression: described(v.string(), "Which requests the rule applies to, in the Rules language."),
  acknowledge_missing_fields: flag(
    false,
    "Accept that the rule reads fields which this deployment cannot supply.",
  ),
};

const ruleEntries = {
  ...filterEntries,
  ref: v.optional(described(name, "A stable name, as in Cloudflare's API.")),
  phase: v.optional(
    described(v.picklist(Object.values(PHASES)), "Needed only where the action does not settle it."),
  ),
  logging: v.optional(v.strictObject({ enabled: flag(true, "False keeps a `skip` rule out of the log.") })),
};

const ratelimit = v.optional(rateLimitSchema);

export const ruleSchema = v.variant("action", [
  v.strictObject({
    ...ruleEntries,
    action: v.literal("block"),
    action_parameters: v.optional(blockParameters),
    ratelimit,
  }),
  v.strictObject({
    ...ruleEntries,
    action: v.picklist(["challenge", "js_challenge", "managed_challenge", "log"]),
    ratelimit,
  }),
  v.strictObject({
    ...ruleEntries,
    action: v.literal("skip"),
    action_parameters: v.optional(skipParameters, { ruleset: "current" }),
  }),
  v.strictObject({ ...ruleEntries, action: v.literal("set_config"), action_parameters: settingsParameters }),
  v.strictObject({ ...ruleEntries, action: v.literal("respond"), action_parameters: respondParameters }),
  v.strictObject({ ...ruleEntries, action: v.literal("redirect"), action_parameters: redirectParameters }),
  v.strictObject({ ...ruleEntries, action: v.literal("rewrite"), action_parameters: rewriteParameters }),
  v.strictObject({ ...ruleEntries, action: v.literal("route"), action_parameters: routeParameters }),
  v.strictObject({
    ...ruleEntries,
    action: v.literal("set_cache_settings"),
    action_parameters: cacheSettingsSchema,
  }),
]);

export const routeSchema = v.strictObject({
  ...filterEntries,
  origin: described(v.string(), 'A URL, the name of a pool in [origins], or "none".'),
  retry: flag(true, "False where even a GET has effects, so that it is never sent twice."),
});

export type WrittenRule = v.InferOutput<typeof ruleSchema>;

/** What every rule and route has once the config is checked. */
export interface Settled {
  id: string;
  phase: Phase;
  path: ConfigPath;
}
export type Rule = WrittenRule & Settled;
export type RouteRule = v.InferOutput<typeof routeSchema> & Settled & { action: "route" };

/** The phases that a rule could belong to. The first is the default, except for header rewrites. */
export function possiblePhases(rule: WrittenRule): [Phase, ...Phase[]] {
  switch (rule.action) {
    case "skip":
      return [PHASES.custom, PHASES.managed];
    case "redirect":
      return [rule.action_parameters.from_list ? PHASES.bulkRedirect : PHASES.redirect];
    case "rewrite":
      return rule.action_parameters.uri
        ? [PHASES.rewriteUrl]
        : [PHASES.requestHeaders, PHASES.responseHeaders];
    case "set_config":
      return [PHASES.settings];
    case "respond":
      return [PHASES.respond];
    case "route":
      return [PHASES.origin];
    case "set_cache_settings":
      return [PHASES.cache];
    default:
      return [rule.ratelimit ? PHASES.rateLimit : PHASES.custom];
  }
}

/** The enabled rules of one phase that take one of these actions, in order. */
export function rulesOf<Action extends Rule["action"]>(
  rules: readonly Rule[],
  phase: Phase,
  ...actions: Action[]
) {
  return rules.filter(
    (rule): rule is Rule & { action: Action } =>
      rule.enabled && rule.phase === phase && actions.includes(rule.action as Action),
  );
}
