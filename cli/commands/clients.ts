import { type Client, type ClientsAnswer, isWhole } from "../../worker/analytics/clients/wire.ts";
import { defineCommand, wholeNumber } from "../command.ts";
import { list, timeOf } from "../live/render.ts";
import { SITE_HELP, SITE_OPTIONS, secondsOf, siteAt } from "../live/site.ts";
import { counted } from "../printable.ts";

const PATHS_SHOWN = 3;

export const command = defineCommand({
  help: `
Usage: merlon clients [address|range|network|user_agent] [options]

Lists the busiest clients, allowed ones too, with what they asked for. It needs [clients] in merlon.toml.
A range is a /24 or a /48. The token is read from MERLON_ADMIN_TOKEN or MERLON_READ_TOKEN.

  --since TIME     How far to look back, such as 15m or 12h. Default: 1h
  --sort COLUMN    requests (the default), failed (a 4xx from the site) or blocked
  --limit N        How many to list. Default: 10
${SITE_HELP}

Example:
  merlon clients range --sort failed --site https://example.com`,
  options: {
    ...SITE_OPTIONS,
    since: { type: "string", default: "1h" },
    sort: { type: "string", default: "requests" },
    limit: { type: "string", default: "10" },
  },
  positionals: [0, 1],

  async run({ site, json, since, sort, limit }, [group = "address"]) {
    const query = new URLSearchParams({
      group,
      sort,
      from: `-${Math.ceil(secondsOf("since", since) / 60)}m`,
      limit: String(wholeNumber("limit", limit, 1, 1000)),
    });
    const answer = await siteAt(site)<ClientsAnswer>("GET", `clients?${query}`);
    const table =
      answer.clients.length > 0 ? [row("REQUESTS", "FAILED", "BLOCKED", group.toUpperCase())] : [];
    return list(answer, json, [...table, ...answer.clients.flatMap(linesOf), ...notesOn(answer)], "");
  },
});

const row = (...cells: (string | number)[]) =>
  cells.map((cell, index) => (index < 3 ? cell.toLocaleString("en-US").padStart(8) : cell)).join("  ");

function linesOf(listed: Client): string[] {
  const { client, requests, failed, blocked, paths } = listed;
  const bound = isWhole(paths, listed) ? "" : "at least ";
  return [
    row(requests, failed, blocked, client),
    ...paths
      .slice(0, PATHS_SHOWN)
      .map((each) =>
        row("", "", "", `  ${bound}${each.requests} x ${each.method} ${each.path} -> ${each.status}`),
      ),
  ];
}

function notesOn({ group, from, requests, unknown, maxUndercount, estimated }: ClientsAnswer): string[] {
  return [
    `${counted(requests, "request")} since ${timeOf(from)}${estimated ? ", estimated from a sample" : ""}.`,
    unknown > 0 && `${counted(unknown, "request")} had no known ${group.replace("_", " ")}.`,
    maxUndercount > 0 &&
      `Any client may have made up to ${counted(maxUndercount, "request")} more than is shown.`,
  ].filter((note) => note !== false);
}
