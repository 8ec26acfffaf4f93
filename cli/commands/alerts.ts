import type { AlertsAnswer, TestAnswer } from "../../worker/analytics/alerts/wire.ts";
import { defineCommand } from "../command.ts";
import { list, timeOf } from "../live/render.ts";
import { SITE_HELP, SITE_OPTIONS, siteAt } from "../live/site.ts";
import { counted } from "../printable.ts";

export const command = defineCommand({
  help: `
Usage: merlon alerts [--test] [--site URL]

Lists the incidents that are open, and exits with 1 if the webhook is failing. It needs [alerts] in merlon.toml.
The token is read from MERLON_ADMIN_TOKEN or MERLON_READ_TOKEN.

  --test           Send a test message to the webhook. This needs the admin token
${SITE_HELP}

Example:
  merlon alerts --test --site https://example.com`,
  options: { ...SITE_OPTIONS, test: { type: "boolean" } },

  async run({ site, json, test }) {
    const call = siteAt(site);
    if (test)
      return list(
        await call<TestAnswer>("POST", "alerts/test"),
        json,
        [],
        "The webhook took a test message.",
      );
    const answer = await call<AlertsAnswer>("GET", "alerts");
    const lines = answer.incidents.map(({ since, title }) => `${timeOf(since)}  ${title}`);
    list(answer, json, lines, "No incident is open.");
    if (answer.error === null) return 0;
    console.error(`warning: ${counted(answer.unsent, "message")} not sent. ${answer.error}`);
    return 1;
  },
});
