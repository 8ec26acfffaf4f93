// Live changes as text that can be appended to merlon.toml. What would edit an existing key is left as a comment.
import { PHASES } from "../../worker/config/rules.ts";
import type { Change } from "../../worker/live/wire.ts";
import type { ListedRule } from "../../worker/trace/wire.ts";
import { comment, pair, tableLines } from "../import/toml.ts";
import { asObject, type JsonObject } from "../loose-json.ts";
import { printable, someOf } from "../printable.ts";
import { timeOf } from "./render.ts";

export interface Pulled {
  text: string;
  /** For each rule that would do less at the end of the file, where it must go. */
  moves: string[];
}

/** `deployed` holds the rules of the site's file, and `localIds` the ids in the file that the text is for. */
export function asConfig(
  newestFirst: readonly Change[],
  deployed: readonly ListedRule[],
  localIds: readonly unknown[],
): Pulled {
  const taken = new Set([...localIds, ...deployed.map(({ id }) => id)]);
  const moves: string[] = [];
  const blocks = newestFirst
    .toReversed()
    .filter(({ kind }) => kind !== "pardon")
    // Bans run first, so no skip that is pulled with them may come before them.
    .sort((a, b) => Number(b.kind === "ban") - Number(a.kind === "ban"))
    .map((change) => {
      const { id, at, until, reason, fault } = change;
      const heading = `Change ${id}, made ${timeOf(at)}${until ? `, until ${timeOf(until)}` : ""}${reason ? `: ${reason}` : ""}`;
      const ruleId = ruleIdOf(change);
      const whyLeftOut = fault
        ? `Not in force: ${fault.split("\n")[0]}`
        : ruleId && taken.has(ruleId) && `The file already has a rule with the id "${ruleId}".`;
      const move = !whyLeftOut && moveOf(change, deployed);
      if (move) moves.push(move);
      const lines = linesOf(change);
      const body = whyLeftOut
        ? [...comment(whyLeftOut), ...commentedOut(lines)]
        : [...(move ? comment(move) : []), ...lines];
      return `\n${[...comment(heading), ...body].join("\n")}\n`;
    });
  return { text: blocks.join(""), moves };
}

const ruleIdOf = (change: Change) =>
  change.kind === "ban" ? `ban-${change.id}` : change.kind === "rule" ? change.rule.id : undefined;

/** A live rule runs before the file's, and an appended one after them. That matters where either is a skip. */
function moveOf(change: Change, deployed: readonly ListedRule[]): string | undefined {
  if (change.kind !== "ban" && change.kind !== "rule") return undefined;
  const rule: JsonObject = change.kind === "rule" ? change.rule : {};
  const phase = rule.phase ?? (rule.ratelimit ? PHASES.rateLimit : PHASES.custom);
  const earlier = deployed.filter((other) => other.enabled && other.phase === phase);
  const skips = asObject(rule.action_parameters ?? { ruleset: "current" });
  const named = Object.values(asObject(skips.rules)).flat();
  const skipsAll = skips.ruleset || skips.phase || [skips.phases].flat().includes(phase);
  const above = earlier
    .filter(
      ({ id, action }) => action === "skip" || (rule.action === "skip" && (skipsAll || named.includes(id))),
    )
    .map(({ id }) => `"${id}"`);
  if (above.length === 0) return undefined;
  return `Move "${ruleIdOf(change)}" above ${someOf(above)} before you undo ${change.id}. A skip passes over only the rules below it.`;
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
      return rule({ id: ruleIdOf(change), action: "block" }, `ip.src in {${change.address}}`);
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
