import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readTests } from "../../../cli/test/expectations.ts";
import { folderWith, merlon, ROOT } from "../../support/cli.ts";
import { EVERY_PHASE } from "../../support/every-phase.ts";
import { rule, under } from "../../support/rules.ts";
import { merlonIn, SAVED_FORMS } from "./support.ts";

const run = (tests, args = [], config = EVERY_PHASE) =>
  merlonIn({ "site/merlon.toml": config, "site/merlon.test.toml": tests }, [
    "test",
    "-c",
    "site/merlon.toml",
    ...args,
  ]);

const read = (toml, rules) => readTests(join(folderWith({ "test.toml": toml }), "test.toml"), rules);

/** A request, a key, what holds for it and what does not. */
const CASES = [
  [{ url: "/admin" }, "outcome", "block", "allow"],
  [{ url: "/", country: "AQ" }, "outcome", "challenge", "block"],
  [{ url: "/login", repeat: 3 }, "outcome", "rate-limit", "allow"],
  [{ url: "/login", repeat: 2 }, "outcome", "allow", "rate-limit"],
  [{ url: "/admin" }, "rule", "admin", "polar"],
  [{ url: "/old" }, "status", 301, 302],
  [{ url: "/gone" }, "location", "https://example.com/here", "/here"],
  [{ url: "/void" }, "origin", "none", "site"],
  [{ url: "/blog?a=1" }, "path", "/posts?a=1", "/blog?a=1"],
  [{ url: "/blog" }, "matched", ["blog", "watch"], ["admin"]],
  [{ url: "/admin", ip: "192.0.2.1" }, "not_matched", ["admin"], ["office"]],
  [
    { url: "/", headers: { "x-edge": "0" } },
    "request_headers",
    { "X-Edge": "1", other: false },
    { "x-edge": "0" },
  ],
  [{ url: "/" }, "response_headers", { "x-frame-options": "DENY" }, { server: false }],
  [{ url: "/account" }, "cacheable", false, true],
];

describe("merlon test", () => {
  it("passes this repository's own expectations", async () => {
    expect(await merlon(["test"])).toMatchObject({
      status: 0,
      stdout: expect.stringMatching(/\d+ passed, 0 failed/),
    });
  });

  it("passes what holds, and fails what does not, for every key", async () => {
    const results = async (pick) => {
      const tests = CASES.map(([request, key, ...values]) => ({
        ...request,
        expect: { [key]: values[pick] },
      }));
      const { status, stdout } = await run({ tests }, ["--json"]);
      return { status, ...JSON.parse(stdout) };
    };
    expect(await results(0)).toMatchObject({ status: 0, passed: CASES.length, failed: 0 });
    expect(await results(1)).toMatchObject({ status: 1, passed: 0, failed: CASES.length });
  });

  it("says where a test failed, and what happened instead", async () => {
    const { stdout } = await run(
      '\n[[tests]]\nname = "Open"\nurl = "/admin"\nexpect = { outcome = "allow" }\n',
    );
    expect(stdout).toContain(
      'FAIL  Open (site/merlon.test.toml:2)\n      outcome: expected "allow", got "block"',
    );
    expect(stdout).toContain("block (403) by rule admin");
  });

  it("counts failed logins by the origin's status, and judges an observing config as enforced", async () => {
    const ratelimit = {
      period: 60,
      requests_per_period: 3,
      counting_expression: "http.response.code eq 401",
    };
    const config = { mode: "observe", rules: [rule("block", under("/login"), undefined, { ratelimit })] };
    const tests = [
      { url: "/login", repeat: 9, origin_status: 401, expect: { outcome: "rate-limit" } },
      { url: "/login", repeat: 9, expect: { outcome: "allow" } },
    ];
    expect(await run({ tests }, [], config)).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("observe mode"),
    });
  });

  it.each([
    [
      '[[tests]]\nurl = "/"\nexpect = { outcom = "allow" }',
      /test.toml:3: error: .*\n.*Did you mean "outcome"/,
    ],
    ['[[tests]]\nurl = "/"\nexpect.outcome = "blocked"', /test.toml:3: error: .*\n.*Did you mean "block"/],
    [
      '[[tests]]\nurl = "/"\nexpect.not_matched = ["admn"]',
      /test.toml:3: .*no rule "admn".*\n.*mean "admin"/,
    ],
    ['[[tests]]\nurl = "/"\nexpect = {}', /test.toml:3: error: .*expect something/],
    ['[[tests]]\nurl = "/"', /test.toml:1: error: tests\[0\].expect: this key is required/],
    ["[[tests]]\nurl = /", /test.toml:2: error: this is not valid TOML/],
  ])("refuses %j", (toml, message) => {
    expect(() => read(toml, ["admin"])).toThrow(message);
  });

  it("fails when the file holds no tests", async () => {
    expect(await run("# nothing yet")).toMatchObject({
      status: 1,
      stderr: expect.stringContaining("holds no tests"),
    });
  });

  it("fails when there is no file of tests", async () => {
    const { status, stderr } = await merlonIn({ "merlon.toml": "" }, ["test"]);
    expect([status, stderr]).toEqual([1, expect.stringContaining("There is no merlon.test.toml")]);
  });

  it.each(Object.entries(SAVED_FORMS))("reads a file with %s", (_, save) => {
    const toml = '[[tests]]\nurl = "/café"\nexpect.outcome = "allow"\n';
    expect(read(save(toml), []).tests).toMatchObject([{ url: "/café", expect: { outcome: "allow" } }]);
  });

  it("passes the manual's example, with this repository's config", async () => {
    const [, example] = /```toml test\n(.*?)```/s.exec(readFileSync(join(ROOT, "docs/tools.md"), "utf8"));
    const config = readFileSync(join(ROOT, "merlon.toml"), "utf8");
    expect((await run(example, [], config)).stdout).toContain("2 passed, 0 failed");
  });
});
