// What a config already lets through, so that it is not proposed again.
import { PHASES, type Rule, rulesOf } from "../config/rules.ts";
import type { WafConfig } from "../config/waf.ts";
import { guardOf, SCORE_RULE } from "../firewall/check.ts";
import { listsIn } from "../lists/kinds.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { Program, type Source } from "../pipeline/program.ts";
import type { Policy } from "../policy/snapshot.ts";
import { offlineRequest } from "../trace/request.ts";
import type { Alarm } from "./alarms.ts";
import { fieldMatches } from "./patterns.ts";

type Objection = Pick<Alarm, "source" | "target">;

export interface Coverage {
  ofRequest(objection: Objection, facts: RequestFacts): boolean;
  /** An event keeps only a request's host, method and path, so an expression that reads more covers none. */
  ofEvent(alarm: Alarm): boolean;
  retire(): void;
}

const KEPT_IN_EVENTS = ["http.host", "http.request.method", "http.request.uri.path"];

export function createCoverage(
  policy: Policy,
  live: { exceptions: WafConfig["exceptions"]; rules: readonly Rule[] } = { exceptions: [], rules: [] },
): Coverage {
  const { waf, rules, lists } = policy.config;
  const entry = (expression: string, covers: (objection: Objection) => boolean) => ({
    source: { expression, path: [], moment: "request" } as Source,
    covers,
  });
  const entries = [
    ...[...waf.exceptions, ...live.exceptions].map(({ expression = "true", fields }) =>
      entry(
        expression,
        ({ source, target }) => source === "score" && fields.some((f) => fieldMatches(f, target)),
      ),
    ),
    ...[PHASES.custom, PHASES.managed]
      .flatMap((phase) => rulesOf([...live.rules, ...rules], phase, "skip"))
      .map((rule) => {
        const skip = guardOf(rule);
        return entry(rule.expression, ({ source, target }) => {
          const id = source === "score" ? SCORE_RULE : target;
          return skip.skips?.({ ...skip, id, source, phase: PHASES.managed }) ?? false;
        });
      }),
  ];
  const program = new Program();
  const matching = program.filters(entries, ({ source }) => source);
  const named = entries.flatMap(({ source }) => listsIn(source.expression).map(([name]) => name));
  const needed = Object.entries(lists.values).filter(
    ([name]) => policy.lists?.has(name) || named.includes(name),
  );
  program.compile(policy.engine, Object.fromEntries(needed), policy.lists);

  const isOff = ({ source, target }: Objection) =>
    source === "managed"
      ? !waf.managed || waf.disabled_rules.includes(target)
      : waf.log_only.some((pattern) => fieldMatches(pattern, target));

  return {
    ofRequest: (objection, facts) =>
      isOff(objection) || matching(facts).some(({ covers }) => covers(objection)),
    ofEvent(alarm) {
      if (isOff(alarm)) return true;
      if (!entries.some(({ covers }) => covers(alarm))) return false;
      const request = offlineRequest({ method: "GET", url: `https://${alarm.host}${alarm.path}` });
      const exchange = policy.open(request, null, {}, { waitUntil() {} });
      if ("cause" in exchange) return false;
      return matching({ ...exchange.facts, method: alarm.method }).some(
        ({ source, covers }) =>
          source.fields?.every((field) => KEPT_IN_EVENTS.includes(field)) && covers(alarm),
      );
    },
    retire: () => program.retire(),
  };
}
