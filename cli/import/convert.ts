import type { Runtime } from "../../worker/policy/review.ts";
import { UserError } from "../command.ts";
import { listIn } from "../config/list-file.ts";
import { asText } from "../loose-json.ts";
import { readTextFile } from "../text.ts";
import { noteConsequences } from "./consequences.ts";
import type { Ruleset } from "./export.ts";
import { flatten } from "./flatten.ts";
import { type Imported, isWritten } from "./imported.ts";
import { fit, tidy } from "./shape.ts";
import { pointSkips } from "./skips.ts";
import { comment, pair, tableLines } from "./toml.ts";
import { noteMissingLists, verify } from "./verify.ts";

export interface ImportOptions {
  runtime: Runtime;
  botManagement: boolean;
  /** The file of each list, by its name. */
  lists: Map<string, string>;
}

export const FATE_WORDS = {
  kept: "kept",
  changed: "kept with differences",
  disabled: "disabled",
  "left-out": "left out",
};

const PREAMBLE = [
  "# Imported from Cloudflare. Merlon's own managed rules and attack score run too; [waf] controls them.",
  '# origin = "https://origin.example.com" # Default: the site that the Worker is routed on',
  '# mode = "observe" # records what would be blocked, and blocks nothing',
];

export function convert(rulesets: Ruleset[], options: ImportOptions): { toml: string; imported: Imported[] } {
  if (!rulesets.some(({ rules }) => rules) && rulesets.length !== 1) {
    throw new UserError(
      "The export holds no rules. Cloudflare's list of rulesets leaves them out: fetch each by its id.",
    );
  }
  const imported = flatten(rulesets);
  const isSkip = ({ rule }: Imported) => rule.action === "skip";
  imported.forEach(tidy);
  // A skip rule can name only rules that will be written, so those are settled first.
  imported.filter((entry) => isWritten(entry) && !isSkip(entry)).forEach(fit);
  pointSkips(imported);
  imported.filter((entry) => isWritten(entry) && isSkip(entry)).forEach(fit);

  const supplied = [...options.lists.keys()];
  const missing = new Set(imported.filter(isWritten).flatMap((entry) => noteMissingLists(entry, supplied)));
  const platform = { bot_management: options.botManagement };
  const lists = [...options.lists].map(([name, file]) => [
    name,
    listIn(file, readTextFile(file), name, {}).items,
  ]);
  verify(imported, { platform, lists: Object.fromEntries(lists) }, options.runtime);
  noteConsequences(imported);

  const blocks = [
    PREAMBLE,
    options.botManagement ? tableLines("[platform]", "platform", platform) : [],
    listLines(options.lists, [...missing]),
    ...imported.flatMap((entry, index) => [headingLines(entry, imported[index - 1]), ruleLines(entry)]),
  ];
  const toml = blocks.filter((block) => block.length > 0).map((block) => block.join("\n"));
  return { toml: `${toml.join("\n\n")}\n`, imported };
}

export function labelOf({ id, rule }: Imported): string {
  const names = [asText(rule.ref), asText(rule.description)].filter(Boolean);
  return names.length > 0 ? `${id} (${names.join(", ")})` : id;
}

const commentedOut = (lines: string[]) =>
  lines.flatMap((line) => line.split("\n")).map((line) => `# ${line}`);

function listLines(supplied: Map<string, string>, missing: string[]): string[] {
  const entries = [...supplied].map(([name, file]) => pair(name, { file }));
  const stubs = missing.map((name) => pair(name, { file: `${name}.csv` }));
  if (entries.length > 0) return ["[lists]", ...entries, ...commentedOut(stubs)];
  return stubs.length > 0 ? commentedOut(["[lists]", ...stubs]) : [];
}

function headingLines({ within }: Imported, previous: Imported | undefined): string[] {
  const ruleset = within.at(-1);
  if (!ruleset || ruleset === previous?.within.at(-1)) return [];
  return comment(`---- Ruleset ${ruleset.name}${ruleset.phase ? ` (${ruleset.phase})` : ""}`);
}

function ruleLines({ id, fate, notes, rule }: Imported): string[] {
  const lines = tableLines(
    "[[rules]]",
    "rules",
    fate === "disabled" ? { id, enabled: false, ...rule } : rule,
  );
  if (fate === "kept") return lines;
  const remarks = comment(`${FATE_WORDS[fate].toUpperCase()}: ${notes.join(" ")}`);
  return [...remarks, ...(fate === "left-out" ? commentedOut(lines) : lines)];
}
