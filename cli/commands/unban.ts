import type { UndoAnswer } from "../../worker/live/wire.ts";
import { defineCommand } from "../command.ts";
import { report } from "../live/render.ts";
import { SITE_HELP, SITE_OPTIONS, siteAt } from "../live/site.ts";

export const command = defineCommand({
  help: `
Usage: merlon unban ADDRESS [--site URL]

Lifts the ban on an address or a range, whether you made it or [bans.auto] did. The token is read from MERLON_ADMIN_TOKEN.

${SITE_HELP}

Example:
  merlon unban 198.51.100.0/24 --site https://example.com`,
  options: SITE_OPTIONS,
  positionals: [1, 1],

  async run({ site, json }, [address = ""]) {
    return report(await siteAt(site)<UndoAnswer>("DELETE", `bans?${new URLSearchParams({ address })}`), json);
  },
});
