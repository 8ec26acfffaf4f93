import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { forwardedHeaders } from "../../worker/origin/forwarding.ts";
import { listRules } from "../../worker/trace/catalogue.ts";
import { offlineRequest } from "../../worker/trace/request.ts";
import { createRunner } from "../../worker/trace/runner.ts";
import { type TraceParts, traceOf } from "../../worker/trace/trace.ts";
import type { Trace } from "../../worker/trace/wire.ts";
import { defineCommand, UserError } from "../command.ts";
import { CONFIG_OPTION } from "../config/load.ts";
import { HOOKS_OPTION, loadPipeline, loadPipelineWithHooks } from "../offline.ts";
import { printJson, printLines } from "../printable.ts";
import { type Mismatch, mismatches } from "../test/compare.ts";
import { readTests, type Test } from "../test/expectations.ts";
import { describeDecision } from "../trace/render.ts";

interface Result {
  name: string;
  file: string;
  line: number;
  mismatches: Mismatch[];
  /** Kept for a test that failed. */
  trace: Trace | undefined;
}

export const command = defineCommand({
  help: `
Usage: merlon test [FILE]... [--config FILE] [--hooks] [--json]

Checks that a config does what you expect of it, and exits with 1 if it does not. It sends nothing.

  FILE                Default: merlon.test.toml, beside the config
  -c, --config FILE   Default: merlon.toml
  --hooks             Run the config's onRequest and onResponse hooks too, in this process
  --json              Print one JSON object

Example:
  merlon test --config merlon.toml

with this in merlon.test.toml:
  [[tests]]
  name = "The admin pages are closed to strangers"
  url = "/admin/users"
  ip = "198.51.100.7"
  expect = { outcome = "block", rule = "hide-admin" }`,
  options: { ...CONFIG_OPTION, ...HOOKS_OPTION, json: { type: "boolean" } },
  positionals: [0, Number.POSITIVE_INFINITY],

  async run({ config: path, json, hooks }, named) {
    const parts = hooks ? await loadPipelineWithHooks(path) : loadPipeline(path);
    const ruleIds = listRules(parts.config).map(({ id }) => id);
    const files = (named.length > 0 ? named : [fileBeside(path)]).map((file) => ({
      file,
      ...readTests(file, ruleIds),
    }));
    const results: Result[] = [];
    for (const { file, site, tests } of files) {
      for (const test of tests) results.push({ file, ...(await runTest(parts, test, site)) });
    }

    const failed = results.filter((result) => result.mismatches.length > 0).length;
    const passed = results.length - failed;
    if (json) printJson({ passed, failed, tests: results });
    else printLines([...results.flatMap(renderResult), "", `${passed} passed, ${failed} failed.`]);
    return failed > 0 ? 1 : 0;
  },
});

function fileBeside(config: string): string {
  const file = join(dirname(config), "merlon.test.toml");
  if (existsSync(file)) return file;
  throw new UserError(`There is no ${file}. \`merlon test --help\` shows what to put in it.`);
}

/** Each test has counters of its own, and its repeats all arrive at one instant. */
async function runTest(parts: TraceParts, test: Test, site: string): Promise<Omit<Result, "file">> {
  const run = createRunner(parts);
  const request = {
    ...offlineRequest(test, site),
    time: Date.now(),
    response: { status: test.origin_status },
  };
  for (let sent = 1; sent < test.repeat; sent++) await run(request);
  const last = await run(request);
  const trace = traceOf(parts, request, last);
  const found = mismatches(
    test.expect,
    trace,
    last.route && last.exchange && forwardedHeaders(last.exchange),
  );
  const name = test.name ?? `${request.method} ${test.url}`;
  return { name, line: test.line, mismatches: found, trace: found.length > 0 ? trace : undefined };
}

function renderResult({ name, file, line, mismatches, trace }: Result): string[] {
  if (!trace) return [`ok    ${name}`];
  const shown = (value: Mismatch["actual"]) => (value === null ? "none" : JSON.stringify(value));
  return [
    `FAIL  ${name} (${file}:${line})`,
    ...mismatches.map(
      ({ key, expected, actual }) => `      ${key}: expected ${shown(expected)}, got ${shown(actual)}`,
    ),
    `      ${trace.method} ${trace.url}: ${describeDecision(trace)}`,
  ];
}
