// What `merlon check` says of a config that is valid but too large for a Worker. The benchmark checks the estimates.
import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { startUpWarnings } from "../../../cli/config/start-up.ts";
import { loadEngineModule } from "../../../cli/package.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { Engine } from "../../../worker/engine/engine.ts";
import { compilePolicy } from "../../../worker/policy/snapshot.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { rule } from "../../support/rules.ts";

function warningsFor(length, slug, more) {
  const moved = Array.from({ length }, (_, at) => ({
    source_url: `example.com/old/${at}`,
    target_url: `https://example.com/new/${slug(at)}`,
  }));
  const rules = [rule("redirect", "http.request.full_uri in $moved", { from_list: { name: "moved" } })];
  const input = { lists: { small: ["a"], moved }, rules, ...more };
  return startUpWarnings(input, compilePolicy(parseConfig(input), new Engine(loadEngineModule(), 0)));
}

test("20,000 redirects fit", () => {
  expect(warningsFor(20_000, String)).toEqual([]);
});

test("a list that is too large gets a warning for each limit, and is named", () => {
  const slug = (at) =>
    createHash("shake256", { outputLength: 100 }).update(String(at)).digest("hex").padEnd(2000, "a");
  expect(warningsFor(22_000, slug)).toEqual([
    expect.stringMatching(/^it cannot start.*memory.*\$moved, of 22,000 redirects/),
    expect.stringMatching(/^it cannot start on Cloudflare in time/),
    expect.stringMatching(/refuse the bundle.*3 MB on the free plan/),
  ]);
});

test("a config that starts may still leave requests too little memory", () => {
  const [warning] = warningsFor(10_000, () => "a".repeat(1800), { cache: { memory_mb: 48 } });
  expect(warning).toMatch(/may run out of memory.*Lower `memory_mb`.*shorten the list/);
});

test("merlon check warns of many regexes, but not for merlon serve", async () => {
  const regex = (_, at) => `[[rules]]\naction = "block"\nexpression = 'http.host matches "p${at}-[a-z]+"'`;
  const cwd = folderWith({ "merlon.toml": Array.from({ length: 13_000 }, regex).join("\n") });
  expect(await merlon(["check"], { cwd })).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/^merlon.toml: warning: it may not start.*its 13,000 rules/),
  });
  expect((await merlon(["check", "--target", "serve"], { cwd })).stderr).toBe("");
});
