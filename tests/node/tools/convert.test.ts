import { join } from "node:path";
import * as fc from "fast-check";
import { parse } from "smol-toml";
import { describe, expect, it } from "vitest";
import { UserError } from "../../../cli/command.ts";
import { loadConfig } from "../../../cli/config/load.ts";
import { convert } from "../../../cli/import/convert.ts";
import { rulesetsIn } from "../../../cli/import/export.ts";
import { offlineRequest } from "../../../worker/trace/request.ts";
import { createRunner } from "../../../worker/trace/runner.ts";
import { folderWith } from "../../support/cli.ts";
import { SQL_INJECTION, under } from "../../support/rules.ts";
import { CLOUDFLARE_MANAGED, CUSTOM, envelope, exported, MANAGED, ruleset } from "./rulesets.ts";

const CACHE = "http_request_cache_settings";

/** Imports, and loads the result as `merlon check` does. */
async function imported(content, { runtime = "cloudflare", botManagement = false } = {}) {
  const text = typeof content === "string" ? content : JSON.stringify(content);
  const { toml, imported } = convert(await rulesetsIn("export", text), {
    runtime,
    botManagement,
    lists: new Map(),
  });
  const { config, policy } = loadConfig(join(folderWith({ "merlon.toml": toml }), "merlon.toml"), runtime);
  const run = createRunner({ config, policy });
  return {
    toml,
    rules: parse(toml).rules ?? [],
    account: Object.fromEntries(imported.map(({ id, fate, notes }) => [id, `${fate}: ${notes.join(" ")}`])),
    blockedBy: async (url) => (await run(offlineRequest({ url }))).decision.rule,
  };
}

const block = (id, prefix, rest) => exported(id, "block", under(prefix), undefined, rest);
const execute = (id, expression, parameters, rest) => exported(id, "execute", expression, parameters, rest);
const custom = (id, rules) => ruleset(CUSTOM, rules, { id, name: id, kind: "custom" });

describe("the forms of an export", () => {
  const rule = block("a", "/a");
  const set = ruleset(CUSTOM, [rule]);
  it.each([
    ["an array of envelopes", [envelope(set)]],
    ["an envelope of an array", envelope([set])],
    [
      "one document after another",
      `${JSON.stringify(envelope(set))}${JSON.stringify(ruleset("http_ratelimit", []))}\n`,
    ],
    ["the same ruleset twice, and in the list of all", [set, set, ruleset(CUSTOM)]],
    ["only the rules", [rule]],
    ["nulls for keys that are not set", ruleset(CUSTOM, [{ ...rule, ratelimit: null, logging: null }])],
  ])("reads %s", async (_, content) => {
    const { rules, account } = await imported(content);
    expect([rules, account]).toEqual([
      [{ id: "a", expression: under("/a"), action: "block" }],
      { a: "kept: " },
    ]);
  });
});

describe("execute", () => {
  it("runs the ruleset in place, only where it matches, and an account's rules first", async () => {
    const { rules, blockedBy } = await imported([
      ruleset(CUSTOM, [block("zone", "/")]),
      custom("inner", [exported("either", "block", `${under("/a")} or ${under("/b")}`)]),
      ruleset(CUSTOM, [execute("run", 'http.host eq "one.example"', { id: "inner" })], {
        id: "root",
        kind: "root",
      }),
    ]);
    expect(rules.map(({ id }) => id)).toEqual(["either", "zone"]);
    expect([await blockedBy("one.example/b"), await blockedBy("two.example/b")]).toEqual(["either", "zone"]);
  });

  it("applies overrides, the narrowest first, and gives each copy of a rule its own id", async () => {
    const overrides = {
      action: "log",
      categories: [{ category: "old", enabled: false }],
      rules: [{ id: "c", action: "challenge", enabled: true }],
    };
    const tagged = { categories: ["old"] };
    const { rules } = await imported([
      custom("inner", [block("a", "/a"), block("b", "/b", tagged), block("c", "/c", tagged)]),
      ruleset(CUSTOM, [
        execute("x", "true", { id: "inner", overrides }),
        execute("y", "true", { id: "inner" }, { enabled: false }),
      ]),
    ]);
    expect(rules.map(({ id, action, enabled = true }) => `${id} ${action} ${enabled}`)).toEqual([
      ...["a log true", "b log false", "c challenge true"],
      ...["a-2 block false", "b-2 block false", "c-2 block false"],
    ]);
  });

  it("accounts for a ruleset that is absent, managed, never executed or in a loop", async () => {
    const { account } = await imported([
      ruleset(CUSTOM, [execute("absent", "true", { id: "elsewhere" })]),
      ruleset(MANAGED, [execute("waf", "true", { id: CLOUDFLARE_MANAGED })]),
      custom("spare", [block("unused", "/")]),
      custom("loop", [execute("again", "true", { id: "loop" })]),
    ]);
    expect(account).toEqual({
      absent: expect.stringMatching(/^left-out: .*elsewhere, whose rules are not in the export/),
      waf: expect.stringMatching(/^left-out: .*managed rulesets cannot be exported/),
      unused: expect.stringMatching(/^disabled: No rule in the export executes/),
      again: expect.stringMatching(/^left-out: .*in a loop/),
    });
  });
});

describe("skip", () => {
  it("passes over the rest of its own ruleset and no more", async () => {
    const { blockedBy } = await imported([
      custom("inner", [exported("pass", "skip", under("/a"), { ruleset: "current" }), block("inside", "/")]),
      ruleset(CUSTOM, [execute("run", "true", { id: "inner" }), block("outside", "/a/b")]),
    ]);
    expect(await Promise.all(["/a", "/a/b", "/c"].map(blockedBy))).toEqual([undefined, "outside", "inside"]);
  });

  it("follows the rulesets and rules that it names", async () => {
    const { blockedBy, account } = await imported([
      custom("inner", [block("first", "/"), block("second", "/b")]),
      ruleset(CUSTOM, [
        exported("whole", "skip", under("/a"), { rulesets: ["inner"] }),
        exported("one", "skip", under("/b"), {
          rules: { inner: ["first"], [CLOUDFLARE_MANAGED]: ["5de7edfa"] },
        }),
        execute("run", "true", { id: "inner" }),
      ]),
    ]);
    expect([await blockedBy("/a"), await blockedBy("/b")]).toEqual([undefined, "second"]);
    expect(account.one).toMatch(/^changed: .*not imported \(5de7edfa\).*may stop requests that it exempted/);
  });

  it("turns an exception from Cloudflare's WAF into one from Merlon's", async () => {
    const rules = [exported("editor", "skip", under("/edit"), { rulesets: [CLOUDFLARE_MANAGED] })];
    const { blockedBy } = await imported(ruleset(MANAGED, rules));
    expect([await blockedBy(`/edit${SQL_INJECTION}`), await blockedBy(SQL_INJECTION)]).toEqual([
      undefined,
      "attack-score",
    ]);
  });

  it.each(["ip.src in $partners", "cf.client.bot", "cf.unheard_of"])(
    "names what is stricter without %s",
    async (expression) => {
      const rules = [
        block("before", "/a"),
        exported("pass", "skip", expression, { ruleset: "current" }),
        block("after", "/b"),
      ];
      expect((await imported(ruleset(CUSTOM, rules))).account.pass).toMatch(
        /now stricter.* will meet after\.$/,
      );
    },
  );
});

describe("what cannot be carried over", () => {
  it.each([
    [CUSTOM, ["serve_error", "true"], /^left-out: Merlon has no action serve_error/],
    [CUSTOM, ["block", undefined], /^left-out: `expression`: this key is required/],
    [
      CUSTOM,
      ["block", "true", { response: { status_code: 200 } }],
      /^left-out: .*status_code`: must be at least 400/,
    ],
    [CUSTOM, ["block", "cf.llm.prompt.detected"], /^changed: .*cf\.llm\.prompt\.detected.*no Worker/],
    [CUSTOM, ["block", "not ip.src in $office"], /^disabled: It needs the list \$office/],
    [CUSTOM, ["block", "ip.src in $cf.anonymizer"], /^disabled: .*only Cloudflare has/],
    [CUSTOM, ["block", 'http.referer eq "$5" or http.referer eq r#"a"$b"#'], /^kept/],
    [CUSTOM, ["block", "not cf.client.bot"], /^disabled: .*will match every request/],
    [CUSTOM, ["block", "cf.bot_management.score lt 30"], /^changed: .*will never match/],
    [CUSTOM, ["block", "true", undefined, { exposed_credential_check: {} }], /^disabled: .*every login/],
    [CUSTOM, ["log", "true", undefined, { one: 1, two: 2 }], /^changed: `one` is dropped.*`two` is dropped/],
    [
      "http_request_origin",
      ["route", "true", { sni: { value: "a" } }],
      /^changed: `action_parameters.sni` is dropped/,
    ],
    [CACHE, ["set_cache_settings", "true", { cache: true, cache_reserve: {} }], /^changed: .*Cache Reserve/],
    [CACHE, ["set_cache_settings", "true", { origin_cache_control: false }], /^changed: .*RFC 9111/],
    [
      CACHE,
      ["set_cache_settings", "true", { cache_key: { by_tenant: true } }],
      /^disabled: .*another's copy/,
    ],
    [CACHE, ["set_cache_settings", "ip.src in $staff", { cache: false }], /^disabled: .*may now be cached/],
  ])("in %s, %j", async (phase, rule, said) => {
    const { account, blockedBy } = await imported(ruleset(phase, [exported("it", ...rule)]));
    expect(account.it).toMatch(said);
    expect(await blockedBy("/")).toBeUndefined();
  });

  it("depends on where the config will run", async () => {
    const set = ruleset(CUSTOM, [
      exported("bots", "block", "not cf.client.bot"),
      exported("abroad", "block", 'not ip.src.country eq "DE"'),
    ]);
    expect((await imported(set, { botManagement: true })).account).toEqual({
      bots: "kept: ",
      abroad: "kept: ",
    });
    expect((await imported(set, { runtime: "serve" })).account.abroad).toMatch(/^disabled/);
  });

  it("finds every bad expression, past the number that the engine reports at once", async () => {
    const rules = Array.from({ length: 450 }, (_, index) => exported(`r${index}`, "block", "no.such.field"));
    expect(
      (await imported(ruleset(CUSTOM, rules))).rules.filter(({ enabled }) => enabled === false),
    ).toHaveLength(450);
  });
});

describe("the export's text", () => {
  const pieces = fc.constantFrom(
    "'",
    "''",
    '"',
    "\\",
    "\n",
    "\r",
    "\t",
    "\0",
    "\x7f",
    "#",
    "é",
    "😀",
    "\ufeff",
    '\nmode = "observe"\n',
  );
  const text = fc.array(pieces, { minLength: 1, maxLength: 6 }).map((parts) => parts.join(""));

  it("stays text, in a value, a key and a comment", async () => {
    const property = fc.asyncProperty(text, async (description) => {
      const lost = exported(
        "lost",
        description,
        description,
        { [description]: description },
        { description },
      );
      const { toml } = await imported(
        ruleset(CUSTOM, [lost, block("kept", "/a", { description })], { name: description }),
      );
      expect(parse(toml)).toEqual({
        rules: [{ id: "kept", description, expression: under("/a"), action: "block" }],
      });
    });
    await fc.assert(property, { seed: 6, numRuns: 100 });
  });

  it("gives a valid config that accounts for every rule, whatever its values are", async () => {
    const actions = fc.constantFrom("block", "skip", "execute", "rewrite", "set_cache_settings");
    const keys = fc.constantFrom("ruleset", "rulesets", "rules", "phases", "headers", "cache", "overrides");
    const parameters = fc.dictionary(keys, fc.jsonValue({ maxDepth: 2 }));
    const ruleKeys = fc.constantFrom("id", "ref", "enabled", "expression", "action", "ratelimit", "logging");
    const junk = fc.dictionary(ruleKeys, fc.jsonValue({ maxDepth: 1 }), { maxKeys: 1 });
    const rules = fc.array(fc.tuple(actions, parameters, junk), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(rules, async (shapes) => {
      const written = shapes.map(([action, parameters, rest]) =>
        exported("same", action, "true", parameters, rest),
      );
      expect(Object.keys((await imported({ rules: written })).account)).toHaveLength(written.length);
    });
    await fc.assert(property, { seed: 6, numRuns: 150 });
  });

  it("is refused when it nests without end", async () => {
    await expect(imported(`${"[".repeat(100)}${"]".repeat(100)}`)).rejects.toThrow(UserError);
  });
});
