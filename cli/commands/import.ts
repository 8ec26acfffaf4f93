import { defineCommand, UserError } from "../command.ts";
import { convert, FATE_WORDS, labelOf } from "../import/convert.ts";
import { type Exported, rulesetsIn, STANDARD_INPUT } from "../import/export.ts";
import type { Imported } from "../import/imported.ts";
import { counted, printable, printJson } from "../printable.ts";
import { readStandardInput, readTextFile } from "../text.ts";

export const command = defineCommand({
  help: `
Usage: merlon import FILE... [--list NAME=FILE]... [--bot-management] [--target NAME] [--zone ID]
                     [--strict] [--json]

Turns Cloudflare's rules into merlon.toml text, on standard output. What it cannot carry over is listed by
rule, on standard error and in comments. It exits with 1 if nothing was kept from one of the files.

  FILE               JSON from the API or Terraform: rulesets, Firewall Rules, rate limits, Page Rules,
                     IP Access rules or lists. - is standard input
  --list NAME=FILE   The items of $NAME, as text, CSV or JSON. A rule whose list is missing is disabled
  --zone ID          The zone to take from a Terraform state that has several
  --bot-management   Your plan fills in cf.bot_management and cf.client.bot
  --target NAME      Where the config will run: cloudflare (the default) or serve
  --strict           Exit with 1 if any rule was changed, disabled or left out
  --json             Print one JSON object, with the text under "toml"

Example:
  merlon import custom-rules.json rate-limits.json --list office=office.csv > merlon.toml`,
  options: {
    list: { type: "string", multiple: true, default: [] },
    "bot-management": { type: "boolean", default: false },
    target: { type: "string", default: "cloudflare" },
    zone: { type: "string" },
    strict: { type: "boolean" },
    json: { type: "boolean" },
  },
  positionals: [1, Number.POSITIVE_INFINITY],

  async run({ list, "bot-management": botManagement, target, zone, strict, json }, files) {
    if (target !== "cloudflare" && target !== "serve")
      throw new UserError(`--target must be cloudflare or serve, not "${target}".`);
    const lists = new Map(list.map(namedFile));
    const exports = new Map<string, Exported[]>();
    for (const file of new Set(files)) {
      const [name, text] =
        file === "-" ? [STANDARD_INPUT, await readStandardInput()] : [file, readTextFile(file)];
      exports.set(name, await rulesetsIn(name, text, zone));
    }
    const options = { runtime: target, botManagement, lists } as const;
    const { toml, imported, notices, isKept } = convert([...exports.values()].flat(), options);
    // A phase with no rules has nothing to lose, unless it is all that there is.
    const fruitless = [...exports].filter(([, parts]) => !parts.some(isKept));
    const failures = fruitless
      .filter(([, parts]) => fruitless.length === exports.size || parts.some(holdsRules))
      .map(([name]) => `Nothing was kept from ${name}.`);

    if (json) {
      const rules = imported.map(({ id, fate, notes }) => ({ id, result: fate, notes }));
      printJson({ rules, toml, notes: notices, errors: failures });
    } else {
      process.stdout.write(toml);
      console.error([...notices, ...account(imported), ...failures].map(printable).join("\n"));
    }
    return failures.length > 0 || (strict && imported.some(({ fate }) => fate !== "kept")) ? 1 : 0;
  },
});

const holdsRules = (part: Exported) => "product" in part || ("rules" in part && Boolean(part.rules?.length));

function namedFile(option: string): [name: string, file: string] {
  const [, name, file] = /^\$?([a-z0-9_.]+)=(.+)$/.exec(option) ?? [];
  if (name && file) return [name, file];
  throw new UserError(`--list takes NAME=FILE, such as office=office.csv, not "${option}".`);
}

function account(imported: Imported[]): string[] {
  const totals = Object.entries(FATE_WORDS).flatMap(([wanted, words]) => {
    const count = imported.filter(({ fate }) => fate === wanted).length;
    return count > 0 ? `${count} ${words}` : [];
  });
  return [
    ...imported
      .filter(({ fate }) => fate !== "kept")
      .flatMap((entry) => [
        `${labelOf(entry)}: ${FATE_WORDS[entry.fate]}`,
        ...entry.notes.map((note) => `    ${note}`),
      ]),
    `Read ${counted(imported.length, "rule")}${totals.length > 0 ? `: ${totals.join(", ")}` : ""}.`,
  ];
}
