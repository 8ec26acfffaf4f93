import { defineCommand, UserError } from "../command.ts";
import { convert, FATE_WORDS, labelOf } from "../import/convert.ts";
import { type Ruleset, rulesetsIn } from "../import/export.ts";
import type { Imported } from "../import/imported.ts";
import { counted, printable, printJson } from "../printable.ts";
import { decodeText, readTextFile, unreadable } from "../text.ts";

const MAX_INPUT_LENGTH = 64 * 2 ** 20;

export const command = defineCommand({
  help: `
Usage: merlon import FILE... [--list NAME=FILE]... [--bot-management] [--target NAME] [--strict] [--json]

Turns rulesets from Cloudflare's API into merlon.toml text, on standard output. What it cannot carry over is
listed by rule, on standard error and in comments. It exits with 0 whenever it printed a valid config.

  FILE               One ruleset or several, with or without the API's envelope. - is standard input
  --list NAME=FILE   The items of $NAME, as text or CSV. A rule whose list is missing is disabled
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
    strict: { type: "boolean" },
    json: { type: "boolean" },
  },
  positionals: [1, Number.POSITIVE_INFINITY],

  async run({ list, "bot-management": botManagement, target, strict, json }, files) {
    if (target !== "cloudflare" && target !== "serve")
      throw new UserError(`--target must be cloudflare or serve, not "${target}".`);
    const lists = new Map(list.map(namedFile));
    const rulesets: Ruleset[][] = [];
    for (const file of files) {
      rulesets.push(
        await (file === "-"
          ? rulesetsIn("standard input", await readInput())
          : rulesetsIn(file, readTextFile(file))),
      );
    }
    const { toml, imported } = convert(rulesets.flat(), { runtime: target, botManagement, lists });

    if (json)
      printJson({ rules: imported.map(({ id, fate, notes }) => ({ id, result: fate, notes })), toml });
    else {
      process.stdout.write(toml);
      console.error(account(imported).map(printable).join("\n"));
    }
    return strict && imported.some(({ fate }) => fate !== "kept") ? 1 : 0;
  },
});

function namedFile(option: string): [name: string, file: string] {
  const [, name, file] = /^\$?([a-z0-9_.]+)=(.+)$/.exec(option) ?? [];
  if (name && file) return [name, file];
  throw new UserError(`--list takes NAME=FILE, such as office=office.csv, not "${option}".`);
}

async function readInput(): Promise<string> {
  let text = "";
  for await (const piece of decodeText(process.stdin)) {
    text += piece;
    if (text.length > MAX_INPUT_LENGTH)
      throw unreadable("standard input", new Error("it is larger than 64 MB"));
  }
  return text;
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
