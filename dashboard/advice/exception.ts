import type { StoredEvent } from "../../worker/analytics/wire.ts";
import type { Status } from "../../worker/endpoints/status-wire.ts";
import { lenientPaths } from "../../worker/http/url.ts";
import { type Advice, cutCautions, isPath, isValue, ruleToml, tomlString } from "./syntax.ts";

type Event = Pick<
  StoredEvent,
  "host" | "method" | "path" | "rule" | "source" | "action" | "finding" | "score"
>;

/** The same exception as a live change. */
export interface LiveException {
  route: "/exceptions" | "/rules";
  body: Record<string, unknown>;
  /** What the owner must agree to first. */
  caution: string | undefined;
}

type Exception = Advice & { live?: LiveException };

const LIFT_THE_BAN: Advice = {
  effect:
    "A ban acts before any rule, so no exception helps. Lift it in the Live view, or with merlon unban.",
  cautions: [],
};

/** The least that would have let this request through. Undefined for an event that stopped nothing and never would. */
export function narrowestException(event: Event, waf: Status["waf"]): Exception | undefined {
  if (event.action === "skip") return undefined;
  if (event.source === "ban") return LIFT_THE_BAN;
  return event.finding ? exceptField(event, event.finding.field) : skipRule(event, waf);
}

const requestTest = ({ host, method }: Event, path: string) =>
  `${isValue("http.host", host)} and ${isValue("http.request.method", method)} and ${path}`;

function exceptField(event: Event, field: string): Exception {
  const { host, method, path } = event;
  const expression = requestTest(event, isPath(path));
  const cuts = cutCautions({ host, method, path, field });
  return {
    live: { route: "/exceptions", body: { expression, fields: [field] }, caution: cuts[0] },
    effect:
      "The attack score leaves out this one field, for this method, host and path. Every other field is still scored.",
    toml: `[[waf.exceptions]]\nexpression = ${tomlString(expression)}\nfields = [${tomlString(field)}]\n`,
    cautions: ["Use it only if the request was innocent: real attacks in this field will pass too.", ...cuts],
  };
}

function skipRule(event: Event, waf: Status["waf"]): Exception {
  const { host, method, path, rule, source } = event;
  // The firewall also judges a path as a lenient server would read it, and any reading can block.
  const readings = [path, ...lenientPaths(path)].map(isPath);
  const paths = readings.length === 1 ? isPath(path) : `(${readings.join(" or ")})`;
  const ruleset = source === "managed" ? "managed" : "current";
  const scoredAsAttack = waf.action === "block" && event.score !== undefined && event.score <= waf.threshold;
  const unnamed = /^rule-\d+$/.test(rule);
  const [description, expression] = [`Exception to ${rule}`, requestTest(event, paths)];
  const cuts = cutCautions({ host, method, path });
  // The owner's own rule may be all that keeps strangers from a page.
  const opens =
    source === "managed" ? undefined : `This lets anyone make this request, whatever ${rule} says.`;
  const body = {
    description,
    expression,
    action: "skip",
    action_parameters: { rules: { [ruleset]: [rule] } },
  };
  return {
    live: { route: "/rules", body, caution: cuts[0] ?? opens },
    effect: "This one rule is skipped, for this method, host and path. Every other rule still runs.",
    toml: ruleToml(description, expression, "skip", [`rules.${ruleset} = [${tomlString(rule)}]`]),
    where:
      source === "managed"
        ? "at the end of merlon.toml"
        : "into merlon.toml, just above the rule that it skips",
    cautions: [
      "It lets anyone make this request. To let in only some, add a test such as ip.src to the expression.",
      ...(scoredAsAttack
        ? ["The attack score objects too: it will block next, and its event gives a second exception."]
        : []),
      ...(unnamed ? [`If that rule has no id, first give it id = "${rule}": pasting moves it down.`] : []),
      ...(readings.length === 1 ? [] : ["It also covers the path as a lenient server would read it."]),
      ...cuts,
    ],
  };
}
