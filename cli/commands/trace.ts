import { usesLiveLayer } from "../../worker/live/live.ts";
import { createRunner } from "../../worker/trace/runner.ts";
import { traceOf } from "../../worker/trace/trace.ts";
import type { Trace, TraceAnswer } from "../../worker/trace/wire.ts";
import { defineCommand, UserError } from "../command.ts";
import { CONFIG_OPTION } from "../config/load.ts";
import { SITE_OPTIONS, siteAt } from "../live/site.ts";
import { HOOKS_OPTION, loadPipeline, loadPipelineWithHooks } from "../offline.ts";
import { printJson, printLines } from "../printable.ts";
import { CURL_OPTIONS, requestFromOptions, typedFromOptions } from "../trace/curl.ts";
import { renderTrace } from "../trace/render.ts";

export const command = defineCommand({
  help: `
Usage: merlon trace URL [-X METHOD] [-H HEADER]... [-d DATA]... [--ip ADDRESS] [--country CODE] [--json]

Shows what each phase does to one request: the rules that match, the attack score, the route and the cache key.
Without --site it sends nothing. It exits with 0 whatever the outcome; \`merlon test\` is for asserting one.

  -c, --config FILE       Default: merlon.toml
  --site URL              Ask this running site in place of the file, so that its live changes count
  -X, --request METHOD    Default: GET, or POST with a body
  -H, --header LINE       'Name: value'. 'Name:' leaves out a default header
  -d, --data DATA         The body, or @FILE, or @- for standard input. Several are joined with &
  --data-raw DATA         The same, with no meaning for @
  --data-binary DATA      The same, keeping a file's line breaks
  -A, --user-agent TEXT   Default: merlon
  -b, --cookie PAIRS      'name=value; other=value'
  --ip ADDRESS            The client's address. Default: 198.18.0.1
  --country CODE          The client's country, such as DE
  --asn NUMBER            The client's network
  --cf JSON               More of request.cf, such as '{"botManagement":{"score":5}}'
  --hooks                 Run the config's onRequest and onResponse hooks too, in this process
  --json                  Print one JSON object

Example:
  merlon trace https://example.com/login -d 'user=ada&password=secret' --ip 192.0.2.7 --country DE`,
  options: { ...CONFIG_OPTION, ...CURL_OPTIONS, ...HOOKS_OPTION, ...SITE_OPTIONS },
  positionals: [1, 1],

  async run({ config: path, json, hooks, site, ...options }, [url = ""]) {
    async function here(): Promise<Trace> {
      const request = await requestFromOptions(url, options);
      const parts = hooks ? await loadPipelineWithHooks(path) : loadPipeline(path);
      if (usesLiveLayer(parts.config))
        console.error(
          `Live changes, automatic bans and feeds are not in ${path}. Give --site to trace with them.`,
        );
      return traceOf(parts, request, await createRunner(parts)(request));
    }

    async function onSite(): Promise<Trace> {
      if (hooks) throw new UserError("--hooks runs them in this process, so it cannot go with --site.");
      const request = await typedFromOptions(url, options);
      return (await siteAt(site)<TraceAnswer>("POST", "trace", { request })).trace;
    }

    const trace = await (site === undefined ? here() : onSite());
    if (json) printJson(trace);
    else printLines(renderTrace(trace));
    return 0;
  },
});
