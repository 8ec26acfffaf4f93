import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import type { Route } from "../pipeline/exchange.ts";
import { type Program, sourceOf } from "../pipeline/program.ts";
import { noteMatch } from "../pipeline/report.ts";
import type { RequestStep } from "../pipeline/runner.ts";

/** The first of `[[routes]]` that matches picks the origin. `route` rules then override parts of it; the last one wins. */
export function compileRoutes(config: Config, program: Program): RequestStep | undefined {
  const entries = config.routes
    .filter((rule) => rule.enabled)
    .map((rule) => ({ rule, route: { origin: rule.origin, retry: rule.retry } satisfies Route }));
  const matchingRoutes = program.filters(entries, ({ rule }) => sourceOf(rule, "request"));
  const overrides = rulesOf(config.rules, PHASES.origin, "route");
  const matchingOverrides = program.filters(overrides, (rule) => sourceOf(rule, "request"));
  if (entries.length + overrides.length === 0) return undefined;

  return (exchange) => {
    const [first] = matchingRoutes(exchange.facts);
    if (first) {
      noteMatch(exchange.report, first.rule);
      exchange.route = first.route;
    }
    for (const rule of matchingOverrides(exchange.facts)) {
      noteMatch(exchange.report, rule);
      const { route } = exchange;
      const { host_header: hostHeader = route.hostHeader, origin, resolve_override } = rule.action_parameters;
      exchange.route = {
        ...route,
        hostHeader,
        host: origin?.host ?? route.host,
        port: origin?.port ?? route.port,
        resolveOverride: origin?.host === undefined ? route.resolveOverride : resolve_override,
      };
    }
  };
}
