import { PHASES } from "../../worker/config/rules.ts";
import { ATTACKS } from "../../worker/engine/attacks.ts";
import type { Nearness } from "../../worker/engine/similar.ts";
import type { HeaderEdit } from "../../worker/http/header-edits.ts";
import type { ScoreFinding } from "../../worker/pipeline/report.ts";
import type { Decision, Trace, TracedPhase, TracedRoute } from "../../worker/trace/wire.ts";
import { describeChange } from "../live/render.ts";
import { counted, printable } from "../printable.ts";

const LABEL_WIDTH = 18;
const WITHOUT_MATCHES = { ran: "no match", skipped: "skipped", "not-reached": "not reached" };
const SPECIAL_ORIGINS: Record<string, string> = {
  site: "the site that the Worker is routed on",
  merlon: "Merlon's own endpoints",
  none: "none, so the answer is 404",
};

export function renderTrace(trace: Trace): string[] {
  const { route, cache } = trace;
  return [
    `${trace.method} ${trace.url}${trace.ip ? ` from ${trace.ip}` : ""}`,
    "",
    ...trace.phases.flatMap((phase) => [
      ...labelled(phase.title, phaseLines(trace, phase)),
      // The score is worked out here, and acted on after the managed rules.
      ...(phase.phase === PHASES.rewriteUrl ? labelled("Attack score", scoreLines(trace)) : []),
    ]),
    ...(trace.similar ? labelled("Similar lists", trace.similar.flatMap(nearnessLines)) : []),
    ...(trace.live ? labelled("Live changes", liveLines(trace.live)) : []),
    ...(trace.hooks ? labelled("Hooks", [describeHooks(trace.hooks)]) : []),
    "",
    ...labelled("Outcome", [describeDecision(trace), ...(trace.reason ? [trace.reason] : [])]),
    ...(trace.settings?.mode === "observe"
      ? labelled("Mode", ["observe, which a set_config rule chose, so nothing is enforced"])
      : []),
    ...(route ? [...labelled("Route", [describeRoute(route)]), ...labelled("Path", [route.path])] : []),
    ...(cache ? labelled("Cache key", [cache.key ?? `none: the cache is bypassed (${cache.reason})`]) : []),
  ];
}

function liveLines(changes: NonNullable<Trace["live"]>): string[] {
  const note = ({ kind }: (typeof changes)[number]) =>
    kind === "mode" ? ". A trace shows what enforce mode would do" : "";
  if (changes.length === 0) return ["none bears on this request"];
  return changes.map((change) => `${change.id}: ${describeChange(change)}${note(change)}`);
}

function describeHooks({ file = "given to createEdge", ran }: NonNullable<Trace["hooks"]>): string {
  return `${file}: ${ran ? "ran, but for onOriginRequest, since nothing is fetched" : "not run"}`;
}

export function describeDecision({ outcome, status, rule, location }: Decision): string {
  const parts = [outcome, status && `(${status})`, location && `to ${location}`, rule && `by rule ${rule}`];
  return parts.filter(Boolean).join(" ");
}

export function describeRoute({ origin, host, port, hostHeader }: TracedRoute): string {
  const overrides = [
    host && `host ${host}`,
    port && `port ${port}`,
    hostHeader && `Host header ${hostHeader}`,
  ];
  const name = Object.hasOwn(SPECIAL_ORIGINS, origin) ? SPECIAL_ORIGINS[origin] : origin;
  return [name, ...overrides.filter(Boolean)].join(", ");
}

export function describeEdit(edit: HeaderEdit): string {
  return `${edit.operation} ${edit.name}${edit.operation === "remove" ? "" : `: ${edit.value}`}`;
}

function labelled(label: string, lines: string[]): string[] {
  return lines.map((line, index) => (index === 0 ? label : "").padEnd(LABEL_WIDTH) + line);
}

function phaseLines(trace: Trace, { phase, state, rules }: TracedPhase): string[] {
  if (rules.length === 0) return [WITHOUT_MATCHES[state]];
  const lines = rules.map(({ id, action, description }) => {
    const isIdle = phase === PHASES.rateLimit && !trace.events.some(({ rule }) => rule === id);
    const isObserved = trace.events.some(({ rule, enforced }) => rule === id && !enforced);
    const effect = isIdle ? "within the limit" : isObserved ? `${action} (observed, not enforced)` : action;
    return `${id}: ${effect}${description ? ` (${description})` : ""}`;
  });
  if (phase === PHASES.settings && trace.settings) {
    const { mode, waf } = trace.settings;
    lines.push(`  mode ${mode}, waf.action ${waf.action}, waf.threshold ${waf.threshold}`);
  }
  const edits =
    phase === PHASES.requestHeaders
      ? trace.requestHeaders
      : phase === PHASES.responseHeaders
        ? trace.responseHeaders
        : [];
  return [...lines, ...edits.map((edit) => `  ${describeEdit(edit)}`)];
}

function scoreLines({ score, events }: Trace): string[] {
  if (!score) return ["not scored"];
  const suspected = ATTACKS.filter((attack) => score[attack] < 99).map(
    (attack) => `${attack} ${score[attack]}`,
  );
  return [
    `${score.score}, ${score.class}${suspected.length > 0 ? ` (${suspected.join(", ")})` : ""}`,
    ...events.flatMap(({ finding, action }) => (finding ? findingLines(finding, action === "log") : [])),
  ];
}

function nearnessLines({ list, within, nearest, unsearched }: Nearness): string[] {
  const verdict = nearest
    ? `distance ${nearest.distance}, ${nearest.distance <= within ? "within" : "beyond"} the list's ${within}`
    : "nothing to compare: the list is empty, or no value is long enough";
  return [
    `$${list}: ${verdict}`,
    ...(nearest ? [`  ${printable(nearest.value)}`] : []),
    ...(unsearched > 0
      ? [`  ${counted(unsearched, "value")} not searched: the request's budget was spent`]
      : []),
  ];
}

function findingLines(
  { attack, field, span, score, reason, excerpt }: ScoreFinding,
  logOnly: boolean,
): string[] {
  const where = `${attack} in ${field}, bytes ${span[0]} to ${span[1]}, score ${score}${logOnly ? ", logged only" : ""}`;
  if (!excerpt) return [where, `  ${reason}`];
  const [before = "", match = "", after = ""] = [excerpt.before, excerpt.match, excerpt.after].map(printable);
  return [
    where,
    `  ${before}${match}${after}`,
    `  ${" ".repeat([...before].length)}${"^".repeat([...match].length)}`,
    `  ${reason}`,
  ];
}
