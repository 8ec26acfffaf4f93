// Live changes, for people to read.
import type { Change, ChangeAnswer, FeedStatus, UndoAnswer } from "../../worker/live/wire.ts";
import { counted, printable, printJson, printLines, shortened, someOf } from "../printable.ts";

export const timeOf = (ms: number) => `${new Date(ms).toISOString().slice(0, 19)}Z`;

/** A hash would fill four lines. `--json` and `merlon pull` give it whole. */
const withoutHashTail = (item: string) => item.replace(/^([\da-f]{16})[\da-f]{272}$/, "$1...");

function subjectOf(change: Change): string {
  switch (change.kind) {
    case "ban":
      return `${change.offence ? `automatic ban ${change.offence} on` : "ban on"} ${change.address}`;
    case "list": {
      const parts = (["add", "remove"] as const).filter((way) => change[way].length > 0);
      return `list ${change.list}: ${parts.map((way) => `${way} ${someOf(change[way].map(withoutHashTail))}`).join("; ")}`;
    }
    case "rule":
      return `rule ${change.rule.id}: ${change.rule.ratelimit ? "limit" : change.rule.action} ${shortened(change.rule.expression, 100)}`;
    case "exception":
      return `exception for ${someOf(change.exception.fields)} where ${shortened(change.exception.expression ?? "true", 100)}`;
    case "mode":
      return `mode ${change.mode}`;
    case "under-attack":
      return "under attack";
    case "pardon":
      return `${change.address ?? change.key} freed from ${change.rule}`;
  }
}

export function describeChange(change: Change): string {
  const { until, reason } = change;
  return `${subjectOf(change)}${until ? `, until ${timeOf(until)}` : ""}${reason ? ` (${reason})` : ""}`;
}

export function changeLines(changes: readonly Change[]): string[] {
  return changes.flatMap((change) => [
    `${change.id}  ${timeOf(change.at)}  ${describeChange(change)}`,
    ...(change.fault ? `Not in force: ${change.fault}`.split("\n").map((line) => `          ${line}`) : []),
  ]);
}

export function describeFeed({ list, url, items, changedAt, checkedAt, error }: FeedStatus): string {
  const copy = items && changedAt ? `${counted(items, "item")} since ${timeOf(changedAt)}` : "not loaded";
  const check = checkedAt
    ? `${error ? "failed" : "checked"} at ${timeOf(checkedAt)}${error ? `: ${error}` : ""}`
    : "not fetched yet";
  return `${list}  ${url}  ${copy}; ${check}`;
}

/** Returns the exit status, which is 1 if nothing changed. */
export function report(answer: ChangeAnswer | UndoAnswer, json: boolean | undefined): number {
  const lines =
    "undone" in answer
      ? answer.undone.map((change) => `Undone: ${describeChange(change)}`)
      : answer.change
        ? [`Made ${answer.change.id}: ${describeChange(answer.change)}`]
        : [];
  if (json) printJson(answer);
  else printLines(lines.length > 0 ? lines : ["Nothing changed."]);
  for (const warning of answer.warnings)
    console.error(`warning: ${warning.split("\n").map(printable).join("\n")}`);
  return lines.length > 0 ? 0 : 1;
}

export function list(answer: object, json: boolean | undefined, lines: string[], ifNone: string): number {
  if (json) printJson(answer);
  else printLines(lines.length > 0 ? lines : [ifNone]);
  return 0;
}
