import { messageOf } from "../../worker/util/log.ts";
import { defineCommand, UserError } from "../command.ts";
import { printable } from "../printable.ts";

/** A purge answers after one lease, which is 25 s at most. */
const DEADLINE_MS = 60_000;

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
    if (!/^https?:\/\//i.test(base) || !URL.canParse(base)) {
      throw new UserError(`"${base}" is not a URL such as https://example.com`);
    }
    const token = process.env.MERLON_ADMIN_TOKEN?.trim();
    if (!token) throw new UserError("set MERLON_ADMIN_TOKEN to the site's admin token.");
    if (!/^[\x20-\x7e]+$/.test(token))
      throw new UserError("MERLON_ADMIN_TOKEN holds characters that a header cannot.");

    const { origin } = new URL(base);
    const warnings = await send(origin, token, {
      files,
      tags,
      prefixes,
      hosts,
      purge_everything: everything,
      soft,
    });
    console.log(`${soft ? "Marked stale" : "Purged"} on ${origin}.`);
    for (const { message } of warnings) console.error(`warning: ${printable(message)}`);
    return 0;
  },
});

type Messages = { message: string }[];
type Answer = { success?: boolean; error?: string; errors?: Messages; messages?: Messages };

/** Resolves to the API's warnings. */
async function send(origin: string, token: string, body: object): Promise<Messages> {
  const response = await fetch(`${origin}/_merlon/api/purge`, {
    method: "POST",
    headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
    redirect: "manual",
    signal: AbortSignal.timeout(DEADLINE_MS),
  }).catch((error: Error) => {
    throw new UserError(`cannot reach ${origin}: ${messageOf(error.cause ?? error)}`);
  });
  const [read] = await Promise.allSettled([response.json() as Promise<Answer | null>]);
  const answer = read.status === "fulfilled" ? read.value : undefined;
  if (response.ok && answer?.success) return answer.messages ?? [];
  if (response.status === 401) throw new UserError(`${origin} refused the token in MERLON_ADMIN_TOKEN.`);
  if (answer?.success === false && answer.error)
    throw new UserError(printable(answer.errors?.[0]?.message ?? answer.error));
  const location = response.headers.get("location");
  if (location) throw new UserError(`${origin} redirects to ${location}. Name that site with --site.`);
  throw new UserError(
    `${origin} answered ${response.status}, not as Merlon's API would. Is MERLON_ADMIN_TOKEN set there, and does [admin] host name another host?`,
  );
}
