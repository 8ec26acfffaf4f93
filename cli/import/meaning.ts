// Rules that would compile as they are, and yet do something else in a Worker. Each is rewritten, noted, or both.
import { instantiate } from "../../wasm/pkg/engine.js";
import { HEADER_NAMES } from "../../worker/config/missing-fields.ts";
import { checkExpression } from "../../worker/engine/rules-check.ts";
import { listsIn } from "../../worker/lists/kinds.ts";
import type { Runtime } from "../../worker/policy/review.ts";
import { asObject, isObject, type JsonObject } from "../loose-json.ts";
import { loadEngineModule } from "../package.ts";
import { type Imported, note } from "./imported.ts";

export function keepMeaning(imported: Imported, runtime: Runtime): void {
  const changed = (text: string) => note(imported, "changed", text);
  imported.rule = withExpressions(imported.rule, (expression, isFilter) =>
    withNumbersAsText(withLowerCaseNames(expression, changed), isFilter),
  );

  const parameters = asObject(imported.rule.action_parameters);
  const key = asObject(parameters.cache_key);
  // Merlon would otherwise keep from the origin what the key leaves out.
  if (asObject(key.custom_key).query_string || key.ignore_query_strings_order) key.forward_query = true;
  if (imported.rule.action === "route" && runtime === "cloudflare") keepRoute(parameters, changed);
}

/** A copy of a rule, in which `edit` has seen each expression. */
function withExpressions(
  rule: JsonObject,
  edit: (expression: string, isFilter: boolean) => string,
  isTop = true,
): JsonObject {
  const pairs = Object.entries(rule).map(([key, value]) => {
    if (isObject(value)) return [key, withExpressions(value, edit, false)];
    const isExpression = typeof value === "string" && (key === "expression" || key === "counting_expression");
    return [key, isExpression ? edit(value, isTop || key !== "expression") : value];
  });
  return Object.fromEntries(pairs);
}

/** Cloudflare's rules see names as they were sent. A Worker sees them in lower case, and sorted. */
function withLowerCaseNames(expression: string, changed: (text: string) => void): string {
  return expression.replace(
    HEADER_NAMES,
    (found: string, call?: string, index?: string, operator?: string, operand?: string) => {
      if (/^r?#?"/.test(found)) return found;
      if (/\d/.test(index ?? ""))
        changed("a Worker sees headers sorted by name, not in the order that they were sent");
      if (call || operator === "wildcard") return found;
      changed(
        "a Worker sees header names in lower case, so the rule now matches a name however it was spelt",
      );
      if (!operand) return found;
      const isRegex = operator === "matches" || operator === "~";
      return (
        found.slice(0, -operand.length) + (isRegex ? operand.replace('"', '"(?i)') : operand.toLowerCase())
      );
    },
  );
}

let wasm: ReturnType<typeof instantiate> | undefined;

/** Cloudflare's `concat` once took numbers, and rules from then still hold them. The engine says where. */
function withNumbersAsText(expression: string, isFilter: boolean): string {
  if (!expression.includes("concat")) return expression;
  wasm ??= instantiate(loadEngineModule());
  const lists = Object.fromEntries(
    listsIn(expression).map(([name, use]) => [name, use === "ip" || use === "asn" ? use : "string"] as const),
  );
  const { problem } = checkExpression(wasm, expression, { kind: isFilter ? "filter" : "value", lists });
  if (!problem?.hint?.includes("to_string()")) return expression;
  const { start, end } = problem;
  return withNumbersAsText(
    `${expression.slice(0, start)}to_string(${expression.slice(start, end)})${expression.slice(end)}`,
    isFilter,
  );
}

/** An Origin Rule sets the Host header and the server apart. A Worker's `fetch` has one name for both. */
function keepRoute(parameters: JsonObject, changed: (text: string) => void): void {
  const [header, server] = [parameters.host_header, asObject(parameters.origin).host];
  if (header === server) return;
  if (server !== undefined) parameters.resolve_override = true;
  const fallback = header === undefined ? "the site's own server" : header;
  changed(
    `a Worker can send one name as Host and connect to another only if both are in its own zone. Otherwise the request goes to ${fallback}`,
  );
}
