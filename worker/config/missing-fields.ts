// Rules that read a field which this deployment cannot supply.
import type { Bindings } from "../../wasm/pkg/engine.js";
import { type ListKind, withExpression } from "../engine/rules-check.ts";
import { RUNTIMES } from "../runtime.ts";

export interface Deployment {
  runtime: "cloudflare" | "serve";
  /** The fields that it cannot supply. */
  absent: readonly string[];
}

/** `botManagement` says whether the zone has Cloudflare's paid Bot Management. */
export function deploymentOf(
  wasm: Bindings,
  runtime: Deployment["runtime"],
  botManagement: boolean,
): Deployment {
  const kinds = !RUNTIMES[runtime].hasGeography ? ["network", "bots"] : botManagement ? [] : ["bots"];
  return { runtime, absent: kinds.flatMap((kind) => wasm.ruleFieldsFrom(kind)) };
}

export interface RuleToCheck {
  expression: string;
  lists: Record<string, ListKind>;
  /** Whether its action blocks or challenges. */
  blocks: boolean;
}

export interface MissingFields {
  fields: string[];
  /** An error where the absence makes the rule stop requests that it otherwise might not. */
  severity: "warning" | "error";
  /** Why the fields are missing, and what the rule will then do. */
  message: string;
}

const OUTCOMES: Record<string, string> = {
  always: "it will match every request",
  never: "it will never match",
  wider: "it will also match requests that it was written to leave alone; the rest of the rule decides which",
  narrower: "that part of it will never match; the rest of the rule decides",
  same: "that makes no difference to what it matches",
};

const whyAbsent = ({ runtime }: Deployment) =>
  runtime === "serve" ? "`merlon serve` cannot supply" : "Cloudflare supplies only with Bot Management";

/** As `missingFields`, for a value expression that reads these fields. `soleKey` is for one that alone tells clients apart. */
export function missingInValue(
  read: readonly string[],
  soleKey: boolean,
  deployment: Deployment,
): MissingFields | undefined {
  const fields = read.filter((field) => deployment.absent.includes(field));
  if (fields.length === 0) return undefined;
  const outcome = soleKey ? "every client will share one counter" : "its value will be missing";
  return {
    fields,
    severity: soleKey ? "error" : "warning",
    message: `This reads ${fields.join(" and ")}, which ${whyAbsent(deployment)}, so ${outcome}.`,
  };
}

/** Undefined when the deployment supplies all that the rule reads, or when the rule does not parse. */
export function missingFields(
  wasm: Bindings,
  rule: RuleToCheck,
  deployment: Deployment,
): MissingFields | undefined {
  const { absent } = deployment;
  // Most rules name no such field, and need not be parsed again. `ip.src` may be spelt `ip.geoip`.
  if (!absent.some((field) => rule.expression.includes(field.replace("ip.src", "")))) return undefined;
  return withExpression(wasm, rule.expression, { kind: "filter", lists: rule.lists }, (builder) => {
    const fields = builder.lastFields().filter((field) => absent.includes(field));
    if (fields.length === 0) return undefined;
    const outcome = builder.lastWithout(fields);
    return {
      fields,
      severity: rule.blocks && (outcome === "always" || outcome === "wider") ? "error" : "warning",
      message: `This rule reads ${fields.join(" and ")}, which ${whyAbsent(deployment)}, so ${OUTCOMES[outcome]}.`,
    };
  });
}
