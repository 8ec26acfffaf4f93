import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import type { Rules } from "../engine/rules.ts";
import type { Exchange, Route } from "../pipeline/exchange.ts";
import { type Program, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";

/** The first of `[[routes]]` that matches picks the origin. `route` rules then override parts of it; the last one wins. */
export function compileRoutes(config: Config, program: Program): (rules: Rules, exchange: Exchange) => void {
  const entries = config.routes
    .filter((rule) => rule.enabled)
    .map((rule) => ({ rule, route: { origin: rule.origin, retry: rule.retry } satisfies Route }));
  const matchingRoutes = program.filters(entries, ({ rule }) => sourceOf(rule, "request"));
  const matchingOverrides = program.filters(rulesOf(config.rules, PHASES.origin, "route"), (rule) =>
    sourceOf(rule, "request"),
  );

  return (rules, exchange) => {
    const [first] = matchingRoutes(rules, exchange.facts);
    if (first) {
      noteMatch(exchange.report, first.rule);
      exchange.route = first.route;
    }
    for (const rule of matchingOverrides(rules, exchange.facts)) {
      noteMatch(exchange.report, rule);
      const { route } = exchange;
      const { host_header: hostHeader = route.hostHeader, origin } = rule.action_parameters;
      exchange.route = {
        ...route,
        hostHeader,
        host: origin?.host ?? route.host,
        port: origin?.port ?? route.port,
      };
    }
  };
}
