import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { ownResponse } from "../http/pages.ts";
import { type Program, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { RequestStep } from "../pipeline/runner.ts";

/** Answers with the fixed response of the first `respond` rule that matches. */
export function compileResponses(config: Config, program: Program): RequestStep | undefined {
  const rules = rulesOf(config.rules, PHASES.respond, "respond");
  if (rules.length === 0) return undefined;
  const matching = program.filters(rules, (rule) => sourceOf(rule, "request"));

  return ({ facts, report }) => {
    const [rule] = matching(facts);
    if (!rule) return undefined;
    noteMatch(report, rule);
    const { status_code, content_type, content, retry_after } = rule.action_parameters;
    const response = ownResponse(status_code, content_type, content, {});
    if (retry_after !== undefined) response.headers.set("retry-after", String(retry_after));
    return response;
  };
}
