import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, join, resolve } from "node:path";
import { originFault } from "../../worker/config/parse.ts";
import { PRESETS } from "../../worker/config/presets-apps.ts";
import { suggest } from "../../worker/config/suggest.ts";
import { defineCommand, UserError } from "../command.ts";
import { ENTRY } from "../init/entry.ts";
import { additionsFor } from "../init/existing.ts";
import { wranglerConfig } from "../init/wrangler.ts";
import { PACKAGE_ROOT } from "../package.ts";

const TEMPLATES = join(PACKAGE_ROOT, "templates");
const IGNORED = ["node_modules", ".merlon", ".wrangler", ".dev.vars*"];

export const command = defineCommand({
  help: `
Usage: merlon init [FOLDER] [--preset NAME] [--origin URL] [--json]

Writes a project: wrangler.toml, index.ts, a merlon.toml in observe mode, and example rule tests.
It never overwrites a file. In a project that has a wrangler.jsonc, it says what to add instead.

  --preset NAME   The app behind Merlon: chat, django, forgejo, gitea, grafana, jupyter, nextcloud, webdav or wordpress
  --origin URL    Your site's server. Default: the app's usual port on localhost, or 3000
  --json          Print the files written as one JSON object

Example:
  merlon init --preset wordpress --origin https://origin.example.com`,
  options: {
    preset: { type: "string", default: "default" },
    origin: { type: "string" },
    json: { type: "boolean" },
  },
  positionals: [0, 1],

  async run({ preset, origin, json }, [folder = "."]) {
    const files = projectFiles(resolve(folder), preset, origin);
    const names = Object.keys(files);
    // wrangler prefers its JSON files, and would deploy that other Worker.
    const taken = [...names, "wrangler.json", "wrangler.jsonc"].filter((name) =>
      existsSync(join(folder, name)),
    );
    if (taken.length > 0) {
      const project = taken.find((name) => name.startsWith("wrangler.json"));
      const advice = taken.includes("merlon.toml")
        ? presetAddition(preset)
        : project
          ? `\n\n${await additionsFor(resolve(folder, project))}${presetAddition(preset)}`
          : "";
      throw new UserError(
        `Nothing was written, since ${resolve(folder)} already has ${taken.join(", ")}.${advice}`,
      );
    }
    mkdirSync(folder, { recursive: true });
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    extendGitignore(join(folder, ".gitignore"));
    console.log(json ? JSON.stringify({ files: names }) : nextSteps(names, folder, origin));
    return 0;
  },
});

function projectFiles(folder: string, preset: string, origin: string | undefined): Record<string, string> {
  const presets = [...readdirSync(TEMPLATES), "forgejo"].sort();
  if (!presets.includes(preset))
    throw new UserError(`There is no preset "${preset}". ${suggest(preset, presets)}`);
  const fault = origin !== undefined && originFault(origin, []);
  if (fault) throw new UserError(`--origin: ${fault.message}. ${fault.hint ?? ""}`);
  const source = join(TEMPLATES, preset === "forgejo" ? "gitea" : preset);
  const template = (name: string) => readFileSync(join(source, name), "utf8");
  return {
    "wrangler.toml": wranglerConfig(basename(folder)),
    "index.ts": ENTRY,
    "merlon.toml": template("merlon.toml").replace(/^origin = .*/m, (line) =>
      origin ? `origin = ${JSON.stringify(origin)}` : line,
    ),
    "merlon.test.toml": template("merlon.test.toml"),
  };
}

const presetAddition = (preset: string) =>
  Object.hasOwn(PRESETS, preset)
    ? `\n\nFor the preset, add this at the end of merlon.toml:\n\n[[presets]]\nname = "${preset}"`
    : "";

function extendGitignore(path: string): void {
  const present = existsSync(path) ? readFileSync(path, "utf8") : "";
  const absent = IGNORED.filter((pattern) => !present.split(/\r?\n/).includes(pattern));
  if (absent.length > 0) appendFileSync(path, `${/[^\n]$/.test(present) ? "\n" : ""}${absent.join("\n")}\n`);
}

function isInstalledIn(folder: string): boolean {
  try {
    return Boolean(createRequire(resolve(folder, "index.ts")).resolve("merlon/package.json"));
  } catch {
    return false;
  }
}

function nextSteps(names: string[], folder: string, origin: string | undefined): string {
  const install = isInstalledIn(folder)
    ? ""
    : "Install Merlon there with `npm install` and its tarball or git URL. ";
  return `Wrote ${names.join(", ")} in ${resolve(folder)}.

${install}${origin ? "Next" : "Set `origin` in merlon.toml, then"}:
  npx merlon test       check the rules against merlon.test.toml
  npx wrangler dev      try it as a Worker
  npx merlon serve      run it on this machine
  npx wrangler deploy   publish it; add your route to wrangler.toml first`;
}
