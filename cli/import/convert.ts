import { usesOfLists } from "../../worker/config/lists.ts";
import { checkShape } from "../../worker/config/parse.ts";
import type { Runtime } from "../../worker/policy/review.ts";
import { UserError } from "../command.ts";
import { type ListFile, listIn } from "../config/list-file.ts";
import { asText } from "../loose-json.ts";
import { printable } from "../printable.ts";
import { readTextFile } from "../text.ts";
import { noteConsequences } from "./consequences.ts";
import type { Exported, ExportedList } from "./export.ts";
import { flatten } from "./flatten.ts";
import { type Imported, isWritten } from "./imported.ts";
import { legacyRulesets } from "./legacy.ts";
import { keepMeaning } from "./meaning.ts";
import { fit, tidy } from "./shape.ts";
import { pointSkips } from "./skips.ts";
import { comment, longArray, pair, tableLines } from "./toml.ts";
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

export interface Conversion {
  toml: string;
  imported: Imported[];
  /** What is worth saying about no one rule. */
  notices: string[];
  /** Whether any of this part of the export is carried over. */
  isKept(part: Exported): boolean;
}

export function convert(exported: Exported[], options: ImportOptions): Conversion {
  const written = exported.filter((part) => "rules" in part);
  const legacy = legacyRulesets(exported.filter((part) => "product" in part));
  if (written.length > 1 && written.length === exported.length && !written.some(({ rules }) => rules)) {
    throw new UserError(
      "The export holds no rules. Cloudflare's list of rulesets leaves them out: fetch each by its id.",
    );
  }
  const imported = flatten([...legacy, ...written]);
  const isSkip = ({ rule }: Imported) => rule.action === "skip";
  imported.forEach(tidy);
  // A skip rule can name only rules that will be written, so those are settled first.
  imported.filter((entry) => isWritten(entry) && !isSkip(entry)).forEach(fit);
  pointSkips(imported);
  imported.filter((entry) => isWritten(entry) && isSkip(entry)).forEach(fit);

  for (const entry of imported.filter(isWritten)) keepMeaning(entry, options.runtime);

  const { lists, declared } = readLists(
    exported.filter((part) => "list" in part),
    options.lists,
    imported,
  );
  const supplied = [...lists.keys()];
  const missing = new Set(imported.filter(isWritten).flatMap((entry) => noteMissingLists(entry, supplied)));
  const platform = { bot_management: options.botManagement };
  const items = [...lists].map(([name, list]) => [name, list.items]);
  verify(imported, { platform, lists: Object.fromEntries(items) }, lists, options.runtime);
  noteConsequences(imported);

  const blocks = [
    PREAMBLE,
    options.botManagement ? tableLines("[platform]", "platform", platform) : [],
    listLines(declared, [...missing]),
    ...imported.flatMap((entry, index) => [headingLines(entry, imported[index - 1]), ruleLines(entry)]),
  ];
  const toml = blocks.filter((block) => block.length > 0).map((block) => block.join("\n"));
  const notices = [
    ...legacy.map(({ name }) => `Converted ${name}.`),
    ...exported.flatMap((part) => ("notice" in part ? part.notice : [])),
    ...[...lists.values()].flatMap(({ warnings }) => warnings),
  ];
  return { toml: `${toml.join("\n\n")}\n`, imported, notices, isKept: keptParts(imported, lists) };
}

function keptParts(imported: Imported[], lists: Map<string, ListFile>): Conversion["isKept"] {
  const kept = imported.filter(({ fate }) => fate === "kept" || fate === "changed");
  const records = new Set(kept.map(({ original }) => original));
  // A ruleset that two files hold is imported once, so it is known by its content.
  const rulesets = new Set(
    [...new Set(kept.flatMap(({ within }) => within))].map((set) => JSON.stringify(set)),
  );
  return (part) => {
    if ("list" in part) return (lists.get(part.list)?.items.length ?? 0) > 0;
    return "product" in part
      ? part.records.some((record) => records.has(record))
      : rulesets.has(JSON.stringify(part));
  };
}

/** Reads each list as the config will, and says how the config is to declare it. */
function readLists(exported: ExportedList[], files: Map<string, string>, imported: Imported[]) {
  const rules = imported.filter(isWritten).map(({ rule }) => ({ ...rule, enabled: true }));
  const uses = usesOfLists(checkShape({ rules }));
  const lists = new Map<string, ListFile>();
  const declared = new Map<string, unknown>();
  const given = [...files].map(([list, file]) => ({ list, file, text: readTextFile(file) }));
  for (const { list: name, text, file } of [...exported, ...given]) {
    // Each page of one file names the whole file.
    if (file !== undefined && lists.get(name)?.file === file) continue;
    if (lists.has(name))
      throw new UserError(printable(`The list $${name} is given twice. Join its pages in one file.`));
    const list = listIn(file ?? `the exported list ${name}`, text, name, { use: uses.get(name) });
    lists.set(name, list);
    declared.set(name, file ? { file } : list.items);
  }
  return { lists, declared };
}

export function labelOf({ id, rule }: Imported): string {
  const names = [asText(rule.ref), asText(rule.description)].filter(Boolean);
  return names.length > 0 ? `${id} (${names.join(", ")})` : id;
}

const commentedOut = (lines: string[]) =>
  lines.flatMap((line) => line.split("\n")).map((line) => `# ${line}`);

function listLines(supplied: Map<string, unknown>, missing: string[]): string[] {
  const entries = [...supplied].map(([name, list]) =>
    Array.isArray(list) ? longArray(name, list) : pair(name, list),
  );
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
