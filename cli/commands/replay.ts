import { setFlagsFromString } from "node:v8";
import * as v from "valibot";
import { PHASES } from "../../worker/config/rules.ts";
import { DEFAULT_SITE, siteSchema } from "../../worker/trace/request.ts";
import type { TraceParts } from "../../worker/trace/trace.ts";
import { defineCommand, UserError, wholeNumber } from "../command.ts";
import { CONFIG_OPTION } from "../config/load.ts";
import { loadPipeline } from "../offline.ts";
import { counted, printable, printJson, printLines } from "../printable.ts";
import { blindSpots, proxyNote } from "../replay/blind-spots.ts";
import { tallyByRule } from "../replay/by-rule.ts";
import { tallyChanges } from "../replay/changes.ts";
import { clockedRunner } from "../replay/clock.ts";
import { FORMAT_NAMES, formatFrom } from "../replay/formats.ts";
import { renderChanges, renderRules } from "../replay/render.ts";
import { type Account, replayLogs } from "../replay/replay.ts";
import type { Summary } from "../replay/wire.ts";

const MAX_SAMPLES = 100;

export const command = defineCommand({
  help: `
Usage: merlon replay [LOG]... [--config FILE] [--against OLD] [--site URL] [--format FORMAT] [--host NAME]...
                     [--samples N] [--json]

Runs a config over past requests, and reports what it would have done, by rule. It sends nothing.
Logs of the usual servers, load balancers and CDNs are recognised, gzipped or not, and so are HAR files.
It exits with 1 if a file breaks off, or if no request could be read.

  LOG                 Default, or -: standard input
  -c, --config FILE   Default: merlon.toml
  --against OLD       Show only the requests that this other config treats differently
  --site URL          The scheme and host, where the log has none. Default: ${DEFAULT_SITE}
  --format FORMAT     An nginx log_format or an Apache LogFormat string, or one of these names:
                      ${FORMAT_NAMES.join(", ")}
  --host NAME         Leave out requests for other hosts, such as the third parties in a HAR file
  --samples N         Requests to show for each rule. Default: 3
  --json              Print one JSON object

Example:
  merlon replay access.log.2.gz access.log.1 --site https://shop.example --against live.toml`,
  options: {
    ...CONFIG_OPTION,
    against: { type: "string" },
    site: { type: "string" },
    format: { type: "string", default: "auto" },
    host: { type: "string", multiple: true, default: [] },
    samples: { type: "string", default: "3" },
    json: { type: "boolean" },
  },
  positionals: [0, Number.POSITIVE_INFINITY],

  async run({ config: path, against, site, format, host, samples, json }, logs) {
    if (logs.length === 0 && process.stdin.isTTY)
      throw new UserError("merlon replay: name a log, or pipe one in.\nSee `merlon replay --help`.");
    const maxSamples = wholeNumber("samples", samples, 0, MAX_SAMPLES);
    const hosts = host.map((name) => name.toLowerCase());
    const options = {
      files: logs.length > 0 ? logs : ["-"],
      site: checkedSite(site),
      format: formatFrom(format),
      hosts,
      maxSamples,
    };
    const parts = loadPipeline(path);
    // Over a long log V8 would grow its young generation by 100 MB, for garbage alone.
    setFlagsFromString("--semi-space-growth-factor=1");
    const { run, outOfOrder } = clockedRunner(parts);
    const summarise = (account: Account) => summaryOf(account, parts, site !== undefined, outOfOrder());

    if (against === undefined) {
      const tally = tallyByRule(parts.config, maxSamples);
      const account = await replayLogs(options, async (request, place) =>
        tally.add({ place, request, run: await run(request) }),
      );
      return report(summarise(account), tally.results(), json ? undefined : renderRules);
    }
    const old = loadPipeline(against);
    const { run: runOld } = clockedRunner(old);
    const tally = tallyChanges(maxSamples);
    const account = await replayLogs(options, async (request, place) =>
      tally.add({ place, request, run: await run(request) }, await runOld(request)),
    );
    return report(summarise(account), tally.results(), json ? undefined : renderChanges);
  },
});

function checkedSite(site = DEFAULT_SITE): string {
  const result = v.safeParse(siteSchema, site);
  if (result.success) return result.output;
  throw new UserError(`--site ${result.issues[0].message}.`);
}

function summaryOf(
  { recorded, behindProxy, ...account }: Account,
  parts: TraceParts,
  hasSite: boolean,
  outOfOrder: number,
): Summary {
  if (account.requests === 0) {
    const [commonest] = account.unreadable.causes;
    const nothing = `There was no request to replay${commonest ? `: ${commonest.cause}` : ""}.`;
    const errors = account.errors.length > 0 ? account.errors : [nothing];
    return { ...account, errors };
  }
  const notes = [
    ...account.notes,
    ...blindSpots(parts, hasSite ? recorded.add("host") : recorded),
    ...proxyNote(parts, behindProxy),
  ];
  if (
    outOfOrder > 0 &&
    parts.config.rules.some(({ enabled, phase }) => enabled && phase === PHASES.rateLimit)
  ) {
    const late = counted(outOfOrder, "request");
    notes.push(`The log's clock goes back at ${late}, so rate limits are approximate. Give it oldest first.`);
  }
  return { ...account, notes };
}

/** Without `render`, it prints JSON. */
function report<Results>(
  summary: Summary,
  results: Results,
  render?: (summary: Summary, results: Results) => string[],
): number {
  if (render) printLines(render(summary, results));
  else printJson({ ...summary, ...results });
  for (const error of summary.errors) console.error(printable(error));
  return summary.errors.length > 0 ? 1 : 0;
}
