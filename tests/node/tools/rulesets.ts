// Rulesets in the shape that Cloudflare's API gives them.

export const CUSTOM = "http_request_firewall_custom";
export const MANAGED = "http_request_firewall_managed";
export const CLOUDFLARE_MANAGED = "efb7b8c949ac4650a09736fc376e9aee";

const BOOKKEEPING = { version: "3", last_updated: "2026-03-01T12:00:00.000000Z" };

export const exported = (id, action, expression, action_parameters, rest = {}) => ({
  id,
  ref: id,
  ...BOOKKEEPING,
  enabled: true,
  action,
  expression,
  action_parameters,
  ...rest,
});

export const ruleset = (phase, rules, rest = {}) => ({
  id: `set-${phase}`,
  name: "default",
  kind: "zone",
  ...BOOKKEEPING,
  phase,
  rules,
  ...rest,
});

export const envelope = (result) => ({ result, success: true, errors: [], messages: [] });
