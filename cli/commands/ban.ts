import type { ChangeAnswer } from "../../worker/live/wire.ts";
import { defineCommand } from "../command.ts";
import { report } from "../live/render.ts";
import { SITE_HELP, SITE_OPTIONS, siteAt, TERMS_OPTIONS, termsOf } from "../live/site.ts";

export const command = defineCommand({
  help: `
Usage: merlon ban ADDRESS [--for TIME] [--reason TEXT] [--site URL]

Answers 403 to an address or a CIDR range, with no deploy. It needs [live], and the token in MERLON_ADMIN_TOKEN.

  --for TIME       Such as 90s, 15m, 12h or 7d. Default: 1d
  --reason TEXT    Kept with the ban. The client never sees it
${SITE_HELP}

Example:
  merlon ban 198.51.100.0/24 --for 1h --reason "login flood" --site https://example.com`,
  options: { ...SITE_OPTIONS, ...TERMS_OPTIONS },
  positionals: [1, 1],

  async run(options, [address]) {
    const ban = { address, ...termsOf(options, "1d") };
    return report(await siteAt(options.site)<ChangeAnswer>("POST", "bans", ban), options.json);
  },
});
