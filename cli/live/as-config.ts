// Live changes as text that can be appended to merlon.toml. What would edit an existing key is left as a comment.
import type { Change } from "../../worker/live/wire.ts";
import { comment, pair, tableLines } from "../import/toml.ts";
import type { JsonObject } from "../loose-json.ts";
import { printable } from "../printable.ts";
import { timeOf } from "./render.ts";

export function asConfig(newestFirst: readonly Change[]): string {
  return newestFirst
    .toReversed()
    .filter(({ kind }) => kind !== "pardon")
    .map((change) => {
      const { id, at, until, reason, fault } = change;
      const heading = `Change ${id}, made ${timeOf(at)}${until ? `, until ${timeOf(until)}` : ""}${reason ? `: ${reason}` : ""}`;
      const lines = linesOf(change);
      const body = fault
        ? [...comment(`Not in force: ${fault.split("\n")[0]}`), ...commentedOut(lines)]
        : lines;
      return `\n${[...comment(heading), ...body].join("\n")}\n`;
    })
    .join("");
}

const commentedOut = (lines: string[]) =>
  lines.flatMap((line) => line.split("\n")).map((line) => `# ${printable(line)}`);

/** The file has no expiry, but an expression can read the time. */
function untilOver(expression: string, until: number | undefined): string {
  return until ? `(${expression}) and http.request.timestamp.sec lt ${Math.ceil(until / 1000)}` : expression;
}

function linesOf(change: Change): string[] {
  const rule = (table: JsonObject, expression: string) =>
    tableLines("[[rules]]", "rules", { ...table, expression: untilOver(expression, change.until) });
  switch (change.kind) {
    case "ban":
      return rule({ id: `ban-${change.id}`, action: "block" }, `ip.src in {${change.address}}`);
    case "rule":
      return rule(change.rule, change.rule.expression);
    case "exception": {
      const expression = untilOver(change.exception.expression ?? "true", change.until);
      return tableLines("[[waf.exceptions]]", "waf.exceptions", { ...change.exception, expression });
    }
    case "list":
      return (["add", "remove"] as const).flatMap((way) =>
        change[way].length > 0
          ? [`# In the list ${change.list}:`, ...commentedOut([pair(way, change[way])])]
          : [],
      );
    case "mode":
      return change.mode === "bypass"
        ? ["# The mode is bypass, which only MERLON_MODE can also set."]
        : ["# At the top of the file:", `# ${pair("mode", change.mode)}`];
    default:
      return ['# The "under attack" switch is on. It has no key in the file.'];
  }
}
