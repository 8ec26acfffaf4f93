// Rules that read a field which this deployment cannot supply, or cannot supply as the client sent it.
import type { Bindings } from "../../wasm/pkg/engine.js";
import { type ListKind, withExpression } from "../engine/rules-check.ts";
import { RUNTIMES } from "../runtime.ts";
import type { ConfigPath, ConfigProblem } from "./problems.ts";

export interface Deployment {
  runtime: "cloudflare" | "serve";
  /** The fields that it cannot supply. */
  absent: readonly string[];
  /** Those of them that no deployment can. */
  neverSupplied: readonly string[];
}

/** `botManagement` says whether the zone has Cloudflare's paid Bot Management. */
export function deploymentOf(
  wasm: Bindings,
  runtime: Deployment["runtime"],
  botManagement: boolean,
): Deployment {
  const kinds = !RUNTIMES[runtime].hasGeography ? ["network", "bots"] : botManagement ? [] : ["bots"];
  const neverSupplied = wasm.ruleFieldsFrom("absent");
  return {
    runtime,
    absent: [...kinds.flatMap((kind) => wasm.ruleFieldsFrom(kind)), ...neverSupplied],
    neverSupplied,
  };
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

/** What a Worker can test in place of a field. */
const SUBSTITUTES: [RegExp, string][] = [
  [/^cf\.(?:client\.bot|bot_management\.verified_bot)$/, 'cf.verified_bot_category ne ""'],
  [/^cf\.zone\.name$/, "http.host"],
];

/** Such as "cf.client.bot, which Cloudflare supplies only with Bot Management". */
function whyAbsent(fields: string[], { runtime, neverSupplied }: Deployment): string {
  const here =
    runtime === "serve" ? "`merlon serve` cannot supply" : "Cloudflare supplies only with Bot Management";
  const groups = Map.groupBy(fields, (field) => {
    if (neverSupplied.includes(field)) return "Cloudflare gives to no Worker";
    return runtime === "serve" && field.startsWith("ip.src.")
      ? `${here} until \`[geoip]\` names an .mmdb file with that data`
      : here;
  });
  return [...groups].map(([why, names]) => `${names.join(" and ")}, which ${why}`).join(", and ");
}

function substitutes(fields: string[], { runtime }: Deployment): string {
  const [, test] = SUBSTITUTES.find(([field]) => fields.some((each) => field.test(each))) ?? [];
  return test && runtime === "cloudflare" ? ` (a Worker that cannot see it can use \`${test}\` instead)` : "";
}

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
    message: `This reads ${whyAbsent(fields, deployment)}, so ${outcome}.`,
  };
}

/** Undefined when the deployment supplies all that the rule reads, or when the rule does not parse. */
export function missingFields(
  wasm: Bindings,
  rule: RuleToCheck,
  deployment: Deployment,
): MissingFields | undefined {
  const { absent } = deployment;
  // Most rules name no such field, and need not be parsed again.
  if (!/cf\.|ip\.(?:src|geoip)\.|request\.version|jwt/.test(rule.expression)) return undefined;
  const spelt = rule.expression.replaceAll("ip.geoip", "ip.src").replaceAll("is_jwt_", "http.request.jwt.");
  if (!absent.some((field) => spelt.includes(field))) return undefined;
  return withExpression(wasm, rule.expression, { kind: "filter", lists: rule.lists }, (builder) => {
    const fields = builder.lastFields().filter((field) => absent.includes(field));
    if (fields.length === 0) return undefined;
    const outcome = builder.lastWithout(fields);
    return {
      fields,
      severity: rule.blocks && (outcome === "always" || outcome === "wider") ? "error" : "warning",
      message: `This rule reads ${whyAbsent(fields, deployment)}${substitutes(fields, deployment)}, so ${OUTCOMES[outcome]}.`,
    };
  });
}

const STRING = String.raw`r#"(?:(?!"#).)*"#|r"[^"]*"|"[^"\\]*(?:\\.[^"\\]*)*"`;
/** A string, so that it is passed over, or a use of the header names with what they are compared to. */
export const HEADER_NAMES = new RegExp(
  String.raw`${STRING}|((?:lower|upper|len)\s*\(\s*)?http\.(?:request|response)\.headers\.names\s*(\[[^\]]*\])?` +
    String.raw`(?:\s*(,|==|!=|~|[a-z]+(?: wildcard)?)\s*(${STRING}|\{(?:\s*(?:${STRING}))*\s*\}))?`,
  "gs",
);

/** Tests of headers that do not reach a Worker as the client sent them. */
export function headerWarnings(
  sources: readonly { expression: string; path: ConfigPath; repeated?: boolean }[],
  runtime: "cloudflare" | "serve",
): ConfigProblem[] {
  return sources.flatMap(({ expression, path, repeated }) => {
    if (repeated || !expression.includes(".headers")) return [];
    const warnings: ConfigProblem[] = [];
    const name =
      /\.headers\s*[[,]\s*"([\w-]*[A-Z][\w-]*)"/.exec(expression)?.[1] ?? capitalisedName(expression);
    if (name) {
      const message = `header names are in lower case here, so none matches "${name}"`;
      warnings.push({ path, message, hint: `Write "${name.toLowerCase()}".` });
    }
    if (runtime === "cloudflare" && /request\.headers.*"accept-encoding"/is.test(expression)) {
      const message =
        'Cloudflare replaces Accept-Encoding before a Worker sees it. The rule gets the value that Cloudflare reports for the client, which may be tidied, and "br, gzip" if it reports none';
      warnings.push({ path, message });
    }
    return warnings;
  });
}

function capitalisedName(expression: string): string | undefined {
  for (const [, call, , operator, operand = ""] of expression.matchAll(HEADER_NAMES)) {
    if (call || operator === "wildcard" || operand.includes("(?i")) continue;
    // A pattern's escapes and classes, such as `\S` and `[a-zA-Z]`, spell no name.
    const name = /[\w-]*[A-Z][\w-]*/.exec(operand.replace(/\\.|\[[^\]]*\]/g, " "))?.[0];
    if (name) return name;
  }
  return undefined;
}
