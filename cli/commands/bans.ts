import type { BansAnswer } from "../../worker/live/wire.ts";
import { defineCommand } from "../command.ts";
import { changeLines, list } from "../live/render.ts";
import { SITE_HELP, SITE_OPTIONS, siteAt } from "../live/site.ts";

export const command = defineCommand({
  help: `
Usage: merlon bans [ADDRESS] [--site URL]

Lists the bans in force, newest first, or those that cover one address.
The token is read from MERLON_ADMIN_TOKEN or MERLON_READ_TOKEN.

${SITE_HELP}

Example:
  merlon bans --site https://example.com`,
  options: SITE_OPTIONS,
  positionals: [0, 1],

  async run({ site, json }, [address]) {
    const query = address === undefined ? "" : `?${new URLSearchParams({ address })}`;
    const answer = await siteAt(site)<BansAnswer>("GET", `bans${query}`);
    return list(
      answer,
      json,
      changeLines(answer.bans),
      address ? `No ban covers ${address}.` : "Nobody is banned.",
    );
  },
});
