import { existsSync } from "node:fs";
import type { ChangesAnswer } from "../../worker/live/wire.ts";
import type { RulesAnswer } from "../../worker/trace/wire.ts";
import { defineCommand, UserError } from "../command.ts";
import { CONFIG_OPTION, parseToml } from "../config/load.ts";
import { asConfig } from "../live/as-config.ts";
import { SITE_OPTIONS, siteAt } from "../live/site.ts";
import { asArray, asObject } from "../loose-json.ts";
import { printable } from "../printable.ts";
import { readTextFile } from "../text.ts";

/** The file may hold an earlier pull that is not deployed yet. A broken one must not stop a pull. */
function ruleIdsIn(path: string): unknown[] {
  try {
    return existsSync(path)
      ? asArray(parseToml(path, readTextFile(path)).rules).map((rule) => asObject(rule).id)
      : [];
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    console.error(`warning: ${path} cannot be read, so rules that it already has may be printed again.`);
    return [];
  }
}

export const command = defineCommand({
  help: `
Usage: merlon pull [--site URL] [--config FILE]

Prints a site's live changes as text to append to merlon.toml. It changes nothing.
Live rules run before the file's, but appended ones run after them. So move a skip above the rules
that it skips, and any other rule or ban above the file's skips. A comment marks each one to move.
A rule that the file already has is commented out.
List entries and the mode edit keys that the file already has, so they are printed as comments.
The token is read from MERLON_ADMIN_TOKEN or MERLON_READ_TOKEN.

  --site URL       Where Merlon's API is. Default: MERLON_SITE
  --config FILE    The file that the text is for, if it exists. Default: merlon.toml

Example:
  merlon pull --site https://example.com >> merlon.toml`,
  options: { site: SITE_OPTIONS.site, ...CONFIG_OPTION },

  async run({ site, config }) {
    const call = siteAt(site);
    const { changes } = await call<ChangesAnswer>("GET", "changes");
    const { rules } = await call<RulesAnswer>("GET", "rules");
    const deployed = rules.filter(({ source, live }) => source === "rule" && !live);
    const { text, moves } = asConfig(changes, deployed, ruleIdsIn(config));
    process.stdout.write(text);
    for (const move of moves) console.error(`warning: ${printable(move)}`);
    console.error(
      text
        ? "Once these are in place and deployed, drop each live one with `merlon live undo ID`."
        : "There are no live changes.",
    );
    return 0;
  },
});
