import type { BulkRedirect } from "../config/lists.ts";
import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { suggest } from "../config/suggest.ts";
import { escapeUnprintable } from "../http/url.ts";
import { type Program, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { RequestStep } from "../pipeline/runner.ts";
import { indexRedirects } from "./redirect-list.ts";

/** Answers with the first redirect that applies. */
export function compileRedirects(config: Config, program: Program): RequestStep | undefined {
  const entries = rulesOf(config.rules, PHASES.redirect, "redirect").flatMap((rule) => {
    const { from_value: settings } = rule.action_parameters;
    const path = [...rule.path, "action_parameters", "from_value", "target_url"];
    return settings
      ? [{ rule, settings, target: program.text(settings.target_url, path, "before-score") }]
      : [];
  });
  const matches = program.filters(entries, ({ rule }) => sourceOf(rule, "before-score"));
  if (entries.length === 0) return undefined;

  return (exchange) => {
    for (const { rule, settings, target } of matches(exchange.facts)) {
      const location = target(exchange.facts);
      if (!location) continue;
      noteMatch(exchange.report, rule);
      return redirect(location, settings, exchange.query);
    }
    return undefined;
  };
}

export function compileBulkRedirects(config: Config, program: Program): RequestStep | undefined {
  const entries = rulesOf(config.rules, PHASES.bulkRedirect, "redirect").flatMap((rule) => {
    const { name = "", key = "" } = rule.action_parameters.from_list ?? {};
    const path = [...rule.path, "action_parameters", "from_list"];
    const list = config.lists.redirects.get(name);
    if (!list) {
      const hint = suggest(name, [...config.lists.redirects.keys()]);
      program.problems.push({
        path: [...path, "name"],
        message: `[lists] has no list of redirects named "${name}"`,
        hint,
      });
      return [];
    }
    const lookUp = indexRedirects(list, config.merge_slashes);
    return [{ rule, name, lookUp, key: program.text({ expression: key }, [...path, "key"], "request") }];
  });
  const matches = program.filters(entries, ({ rule, name }) => ({
    ...sourceOf(rule, "request"),
    expression: withoutMembershipTest(rule.expression, name),
  }));
  if (entries.length === 0) return undefined;

  return (exchange) => {
    for (const { rule, key, lookUp } of matches(exchange.facts)) {
      const found = lookUp(key(exchange.facts) ?? "");
      if (!found) continue;
      noteMatch(exchange.report, rule);
      return redirect(found.location, found.entry, exchange.query);
    }
    return undefined;
  };
}

/**
 * Cloudflare writes a bulk rule as `http.request.full_uri in $list`. The look-up that follows is
 * that very test, so here it becomes one that always holds.
 */
function withoutMembershipTest(expression: string, list: string): string {
  return expression.replace(/(?:raw\.)?http\.request\.full_uri\s+in\s*\$([\w.]+)/g, (test, name) =>
    name === list ? 'http.request.method ne ""'.padEnd(test.length) : test,
  );
}

function redirect(
  target: string,
  settings: Pick<BulkRedirect, "status_code" | "preserve_query_string">,
  query: string,
): Response {
  const keepQuery = settings.preserve_query_string && query !== "";
  const location = keepQuery ? target.replace(/^([^?#]*)[^#]*/, (_, base) => `${base}?${query}`) : target;
  return new Response(null, {
    status: settings.status_code,
    headers: { location: escapeUnprintable(location) },
  });
}
