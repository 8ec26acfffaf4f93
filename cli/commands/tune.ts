import * as v from "valibot";
import { DEFAULT_SITE, siteSchema } from "../../worker/trace/request.ts";
import { filterFault, tune } from "../../worker/tune/tune.ts";
import type { TuneAnswer } from "../../worker/tune/wire.ts";
import { defineCommand, UserError } from "../command.ts";
import { CONFIG_OPTION } from "../config/load.ts";
import { secondsOf, siteAt } from "../live/site.ts";
import { loadPipeline } from "../offline.ts";
import { printable, printJson, printLines } from "../printable.ts";
import { formatFrom } from "../replay/formats.ts";
import { readAlarms } from "../tune/read.ts";
import { renderTuning } from "../tune/render.ts";

export const command = defineCommand({
  help: `
Usage: merlon tune [FILE]... [--site URL] [--since TIME] [--host NAME]... [--path PREFIX] [--trust]
                   [--config FILE] [--format FORMAT] [--json]

Proposes the few exceptions that would end a site's false alarms, as TOML to paste. It changes nothing.
With no file it asks a running Merlon about its stored events, with MERLON_ADMIN_TOKEN or MERLON_READ_TOKEN.

  FILE                Merlon's log, a HAR file, or any log that merlon replay reads. - is standard input
  --site URL          Where Merlon runs. Default: MERLON_SITE. With files: the host, where a log has none
  --since TIME        Only the last 30m, 12h or 3d. Default: 7d of stored events, and all of a file
  --host NAME         Only requests for this host
  --path PREFIX       Only paths that start so
  --trust             You know these requests to be honest, so one is enough. A scanner's still never count
  -c, --config FILE   With files: the config to tune. Default: merlon.toml
  --format FORMAT     With files: as for merlon replay
  --json              Print one JSON object

Examples:
  merlon tune --site https://example.com
  merlon tune my-session.har --host git.example.com --trust`,
  options: {
    ...CONFIG_OPTION,
    site: { type: "string" },
    since: { type: "string" },
    host: { type: "string", multiple: true, default: [] },
    path: { type: "string", default: "" },
    trust: { type: "boolean", default: false },
    format: { type: "string", default: "auto" },
    json: { type: "boolean" },
  },
  positionals: [0, Number.POSITIVE_INFINITY],

  async run({ config, site, since, host, path, trust, format, json }, files) {
    const from = since === undefined ? undefined : Date.now() - secondsOf("since", since) * 1000;
    const print = (answer: TuneAnswer, errors: string[] = []) => {
      if (json) printJson({ ...answer, errors });
      else if (errors.length === 0 || answer.flagged > 0) printLines(renderTuning(answer));
      else for (const note of answer.notes) console.error(printable(note));
      for (const error of errors) console.error(printable(error));
      return errors.length > 0 ? 1 : 0;
    };
    const fault = filterFault(host, path);
    if (fault) throw new UserError(`--${fault}`);

    const url = files.find((file) => /^https?:\/\//i.test(file));
    if (url) throw new UserError(`to read a running site's events, write --site ${url}`);

    if (files.length === 0) {
      if (!site && !process.env.MERLON_SITE)
        throw new UserError(
          "name a file, or - for standard input, or say where Merlon runs with --site URL.",
        );
      const query = new URLSearchParams([
        ...Object.entries({ ...(from && { from: String(from) }), path, trust: String(trust) }),
        ...host.map((name): [string, string] => ["host", name]),
      ]);
      return print(await siteAt(site)<TuneAnswer>("GET", `tune?${query}`));
    }

    const { output, issues } = v.safeParse(siteSchema, site ?? DEFAULT_SITE);
    if (issues) throw new UserError(`--site ${issues[0].message}.`);
    const options = { files, site: output, format: formatFrom(format), hosts: [], maxSamples: 1 };
    const { alarms, covered, notes, errors } = await readAlarms(loadPipeline(config), options, Boolean(site));
    const answer = tune(
      alarms.filter(({ time }) => from === undefined || time === undefined || time >= from),
      { trust, hosts: host, pathPrefix: path, isCovered: (alarm) => covered.has(alarm) },
    );
    return print({ ...answer, notes: [...answer.notes, ...notes] }, errors);
  },
});
