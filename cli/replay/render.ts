import { counted } from "../printable.ts";
import type { ChangeResults, Group, RuleResults, Sample, Side, Summary } from "./wire.ts";

const INDENT = "    ";

export function renderRules(
  summary: Summary,
  { outcomes, rules, refused, neverFired }: RuleResults,
): string[] {
  const shares = Object.entries(outcomes)
    .filter(([outcome, count]) => count > 0 || outcome === "block")
    .map(([outcome, count]) => {
      const share = `${((100 * count) / Math.max(1, summary.requests)).toFixed(1)}%`;
      return `  ${outcome.padEnd(10)} ${count.toLocaleString("en-US").padStart(11)} ${share.padStart(7)}`;
    });
  return framed(summary, [
    shares,
    ...rules.map((group) => renderGroup(`${group.id} (${group.action})`, group)),
    ...refused.map((group) => renderGroup(`Refused (${group.reason})`, group)),
    neverFired.length > 0 ? ["Never fired:", ...neverFired.map((id) => INDENT + id)] : [],
  ]);
}

export function renderChanges(summary: Summary, { changed, changes }: ChangeResults): string[] {
  const side = ({ outcome, rule }: Side) => (rule ? `${outcome} by ${rule}` : outcome);
  return framed(summary, [
    [changed === 0 ? "Nothing changes." : `${counted(changed, "request")} would be treated differently.`],
    ...changes.map((group) => {
      const { what, before, after } = group;
      const title =
        what === "outcome" ? `${side(before)} -> ${side(after)}` : `${side(after)}, with other ${what}`;
      return renderGroup(title, group);
    }),
  ]);
}

function framed(
  { requests, from, to, otherHosts, notVisits, unreadable, notes }: Summary,
  blocks: string[][],
): string[] {
  const period = from ? `, from ${from} to ${to}` : "";
  const others = otherHosts > 0 ? ` Left out ${counted(otherHosts, "request")} for other hosts.` : "";
  const own =
    notVisits > 0
      ? ` Left out ${counted(notVisits, "record")} that no visitor made, such as subrequests.`
      : "";
  const causes = unreadable.causes.flatMap(({ cause, count, samples }) => [
    `${INDENT}${count.toLocaleString("en-US")} because ${cause}`,
    ...samples.map(({ file, line, text }) => `${INDENT}${INDENT}${file}:${line}  ${text}`),
  ]);
  return [
    [`Replayed ${counted(requests, "request")}${period}.${others}${own}`],
    ...(requests > 0 ? blocks : []),
    causes.length > 0 ? [`${counted(unreadable.count, "unreadable line")}:`, ...causes] : [],
    notes.map((note) => `Note: ${note}`),
  ]
    .flatMap((block) => (block.length > 0 ? ["", ...block] : []))
    .slice(1);
}

function renderGroup(title: string, { count, succeeded, samples }: Group): string[] {
  const successes = succeeded > 0 ? `, of which ${succeeded.toLocaleString("en-US")} got 2xx in the log` : "";
  return [`${title}: ${counted(count, "request")}${successes}`, ...samples.flatMap(renderSample)];
}

function renderSample({ file, line, ip, method, url, status, detail }: Sample): string[] {
  const request = [`${file}:${line}`, ip, status, `${method} ${url}`].filter(Boolean).join("  ");
  return [INDENT + request, ...(detail ? [INDENT + INDENT + detail] : [])];
}
