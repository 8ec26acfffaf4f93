import type { ChangesAnswer } from "../../worker/live/wire.ts";
import { defineCommand } from "../command.ts";
import { asConfig } from "../live/as-config.ts";
import { SITE_OPTIONS, siteAt } from "../live/site.ts";

export const command = defineCommand({
  help: `
Usage: merlon pull [--site URL]

Prints a site's live changes as text to append to merlon.toml. It changes nothing.
List entries and the mode edit keys that the file already has, so they are printed as comments.
The token is read from MERLON_ADMIN_TOKEN or MERLON_READ_TOKEN.

  --site URL       Where Merlon's API is. Default: MERLON_SITE

Example:
  merlon pull --site https://example.com >> merlon.toml`,
  options: { site: SITE_OPTIONS.site },

  async run({ site }) {
    const text = asConfig((await siteAt(site)<ChangesAnswer>("GET", "changes")).changes);
    process.stdout.write(text);
    console.error(
      text
        ? "Once these are deployed, drop each live one with `merlon live undo ID`."
        : "There are no live changes.",
    );
    return 0;
  },
});
