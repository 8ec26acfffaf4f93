import { defineCommand, UserError } from "../command.ts";
import { siteAt } from "../live/site.ts";
import { printable } from "../printable.ts";

type Answer = { success?: boolean; messages?: { message: string }[] };

export const command = defineCommand({
  help: `Usage: merlon purge [URL...] [options]

Drops cached copies from every tier. It returns once no visitor can be served them.
The admin token is read from MERLON_ADMIN_TOKEN.

  --tag TAG        Responses whose Merlon-Cache-Tag or Surrogate-Key holds TAG
  --prefix PREFIX  URLs that start with PREFIX, such as example.com/images/
  --host HOST      Everything on one host
  --everything     The whole cache
  --soft           Mark the copies stale instead, so that they are revalidated
  --site URL       Where Merlon's API is. Default: the site of the first URL

--tag, --prefix and --host may be repeated.

Examples:
  merlon purge https://example.com/app.css
  merlon purge --site https://example.com --tag products --soft`,
  options: {
    tag: { type: "string", multiple: true },
    prefix: { type: "string", multiple: true },
    host: { type: "string", multiple: true },
    everything: { type: "boolean" },
    soft: { type: "boolean" },
    site: { type: "string" },
  },
  positionals: [0, 1000],

  async run({ tag: tags, prefix: prefixes, host: hosts, everything, soft, site }, files) {
    if (!everything && !tags && !prefixes && !hosts && files.length === 0) {
      throw new UserError("name something to purge: a URL, --tag, --prefix, --host or --everything.");
    }
    const base = site ?? files[0];
    if (base === undefined) throw new UserError("say where Merlon runs, as in --site https://example.com");
    // A token that only reads would be refused, so it is not tried.
    if (!process.env.MERLON_ADMIN_TOKEN?.trim())
      throw new UserError("set MERLON_ADMIN_TOKEN to the site's admin token.");

    const body = { files, tags, prefixes, hosts, purge_everything: everything, soft };
    const { success, messages = [] } = await siteAt(base)<Answer>("POST", "purge", body);
    const { origin } = new URL(base);
    if (!success) throw new UserError(`${origin} answered, but not as Merlon's API would.`);
    console.log(`${soft ? "Marked stale" : "Purged"} on ${origin}.`);
    for (const { message } of messages) console.error(`warning: ${printable(message)}`);
    return 0;
  },
});
