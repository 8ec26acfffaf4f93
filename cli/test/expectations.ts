// The format of merlon.test.toml.
import * as v from "valibot";
import { explainIssues } from "../../worker/config/explain.ts";
import type { ConfigPath, ConfigProblem } from "../../worker/config/problems.ts";
import { suggest } from "../../worker/config/suggest.ts";
import { headerName, listOf, text, wholeNumber } from "../../worker/config/values.ts";
import { DEFAULT_SITE, requestEntries, siteSchema } from "../../worker/trace/request.ts";
import { OUTCOMES } from "../../worker/trace/runner.ts";
import { UserError } from "../command.ts";
import { locateProblems, parseToml } from "../config/load.ts";
import { lineFinder } from "../config/locate.ts";
import { readTextFile } from "../text.ts";

const MAX_TESTS = 10_000;
const MAX_REPEATS = 10_000;

const ruleIds = v.optional(v.pipe(listOf(v.string(), 1000), v.nonEmpty()));
const headers = v.optional(
  v.pipe(
    v.record(headerName, v.union([v.string(), v.literal(false)])),
    v.minEntries(1, "name at least one header"),
  ),
);

const expectSchema = v.pipe(
  v.strictObject({
    outcome: v.optional(v.picklist(OUTCOMES)),
    rule: v.optional(v.string()),
    status: v.optional(wholeNumber(300, 599)),
    location: v.optional(v.string()),
    origin: v.optional(v.string()),
    path: v.optional(v.string()),
    matched: ruleIds,
    not_matched: ruleIds,
    request_headers: headers,
    response_headers: headers,
    cacheable: v.optional(v.boolean()),
  }),
  v.check((expect) => Object.keys(expect).length > 0, 'expect something, such as outcome = "allow"'),
);

const testSchema = v.strictObject({
  name: v.optional(text(500)),
  ...requestEntries,
  repeat: v.optional(wholeNumber(1, MAX_REPEATS), 1),
  origin_status: v.optional(wholeNumber(200, 599), 200),
  expect: expectSchema,
});

const fileSchema = v.strictObject({
  site: v.optional(siteSchema, DEFAULT_SITE),
  tests: v.optional(listOf(testSchema, MAX_TESTS), []),
});

export type Expectation = v.InferOutput<typeof expectSchema>;
export type Test = v.InferOutput<typeof testSchema> & { line: number };

/** Throws a UserError that gives file, line and cause. */
export function readTests(path: string, knownRules: readonly string[]): { site: string; tests: Test[] } {
  const toml = readTextFile(path);
  const input = parseToml(path, toml);
  const failure = (problems: ConfigProblem[]) =>
    new UserError(locateProblems(problems, "error", path, toml).join("\n"));
  const result = v.safeParse(fileSchema, input);
  if (!result.success) throw failure(explainIssues(fileSchema, input, result.issues));

  const { site, tests } = result.output;
  if (tests.length === 0) {
    const hint = "Add a [[tests]] table. `merlon test --help` shows one.";
    throw failure([{ path: [], message: "the file holds no tests", hint }]);
  }
  const unknown = tests.flatMap(({ expect }, index) =>
    unknownRules(expect, ["tests", index, "expect"], knownRules),
  );
  if (unknown.length > 0) throw failure(unknown);
  const lineOf = lineFinder(toml);
  return { site, tests: tests.map((test, index) => ({ ...test, line: lineOf(["tests", index]) })) };
}

/** A misspelt id under `not_matched` would pass for ever. */
function unknownRules(expect: Expectation, path: ConfigPath, known: readonly string[]): ConfigProblem[] {
  return (["rule", "matched", "not_matched"] as const).flatMap((key) =>
    [expect[key] ?? []]
      .flat()
      .filter((id) => !known.includes(id))
      .map((id) => ({
        path: [...path, key],
        message: `the config has no rule "${id}"`,
        hint: suggest(id, known),
      })),
  );
}
