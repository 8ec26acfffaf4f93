import { parse } from "smol-toml";
import { describe, expect, it } from "vitest";
import { under } from "../../support/rules.ts";
import { CUSTOM, envelope, exported, ruleset } from "./rulesets.ts";
import { hasControls, merlonIn, SAVED_FORMS, TERMINAL_ESCAPES } from "./support.ts";

const header = (name, value) => ({ headers: { [name]: { operation: "set", value } } });
const LIMIT = {
  characteristics: ["ip.src", "cf.colo.id"],
  period: 60,
  requests_per_period: 2,
  mitigation_timeout: 0,
};
const TARGET = { target_url: { expression: 'concat("/new", http.request.uri.path)' }, status_code: 308 };

const ZONE = [
  ruleset(CUSTOM, [
    exported("office", "skip", "ip.src in $office", { ruleset: "current" }, { logging: { enabled: true } }),
    exported("admin", "block", under("/admin"), {
      response: { status_code: 451, content: "No", content_type: "text/plain" },
    }),
    exported("off", "block", "true", undefined, {
      enabled: false,
      ref: "stable-name",
      description: "For emergencies",
    }),
    exported("polar", "managed_challenge", '(ip.geoip.country eq "AQ")', {}),
  ]),
  ruleset("http_ratelimit", [exported("logins", "block", under("/login"), undefined, { ratelimit: LIMIT })]),
  ruleset("http_request_dynamic_redirect", [
    exported("old", "redirect", under("/old"), { from_value: TARGET }),
  ]),
  ruleset("http_request_transform", [
    exported("blog", "rewrite", under("/blog"), { uri: { query: { value: "" } } }),
  ]),
  ruleset("http_request_origin", [exported("legacy", "route", under("/legacy"), { origin: { port: 8443 } })]),
  ruleset("http_request_redirect", [
    exported("bulk", "redirect", "http.request.full_uri in $moved", {
      from_list: { name: "moved", key: "http.request.full_uri" },
    }),
  ]),
  ruleset("http_request_late_transform", [exported("mark", "rewrite", "true", header("X-Edge", "1"))]),
  ruleset("http_request_cache_settings", [
    exported("private", "set_cache_settings", under("/me"), { cache: false }),
  ]),
  ruleset("http_response_headers_transform", [
    exported("frames", "rewrite", "true", header("X-Frame-Options", "DENY")),
  ]),
];
const LISTS = { "office.csv": "192.0.2.0/24\n", "moved.csv": "example.com/gone,https://example.com/here\n" };
const LIST_OPTIONS = ["--list", "office=office.csv", "--list", "moved=moved.csv"];

const SMALL = ruleset(CUSTOM, [
  exported("admin", "block", under("/admin"), undefined, { description: "Café" }),
]);
const importing = (content, args = []) =>
  merlonIn({ "export.json": content }, ["import", "export.json", ...args]);

describe("merlon import", () => {
  it("gives a config that is valid, and does in every phase what the rulesets did", async () => {
    const files = Object.fromEntries(ZONE.map((set) => [`${set.phase}.json`, envelope(set)]));
    const args = ["import", ...Object.keys(files), ...LIST_OPTIONS, "--strict"];
    const { status, stdout, stderr } = await merlonIn({ ...files, ...LISTS }, args);
    expect([status, stderr]).toEqual([0, "Read 12 rules: 12 kept.\n"]);
    expect(stdout).toContain(`id = "admin"\nexpression = '${under("/admin")}'\naction = "block"\n`);
    expect(stdout).toContain(
      'id = "off"\nref = "stable-name"\ndescription = "For emergencies"\nenabled = false\n',
    );
    expect(parse(stdout).rules.map(({ id }) => id)).toEqual(
      ZONE.flatMap(({ rules }) => rules.map(({ id }) => id)),
    );

    const tests = [
      { url: "/admin", expect: { rule: "admin", status: 451 } },
      { url: "/admin", ip: "192.0.2.1", expect: { outcome: "allow" } },
      { url: "/", country: "AQ", expect: { outcome: "challenge" } },
      { url: "/login", repeat: 3, expect: { outcome: "rate-limit" } },
      { url: "/old", expect: { status: 308, location: "/new/old" } },
      { url: "/blog?a=1", expect: { path: "/blog" } },
      { url: "/legacy", expect: { matched: ["legacy"] } },
      { url: "/gone", expect: { location: "https://example.com/here" } },
      { url: "/me", expect: { outcome: "allow", cacheable: false } },
      {
        url: "/",
        expect: { request_headers: { "x-edge": "1" }, response_headers: { "x-frame-options": "DENY" } },
      },
    ];
    const site = { "merlon.toml": stdout, "merlon.test.toml": { tests }, ...LISTS };
    expect(await merlonIn(site, ["check"])).toMatchObject({ status: 0, stderr: "" });
    expect((await merlonIn(site, ["test"])).stdout).toContain("10 passed, 0 failed.");
  });

  it("reads standard input in UTF-16 as it does a clean file", async () => {
    const input = SAVED_FORMS["UTF-16 with CRLF"](JSON.stringify(envelope([SMALL]), null, 2));
    expect((await merlonIn({}, ["import", "-"], { input })).stdout).toBe((await importing(SMALL)).stdout);
  });

  it("lists what is lost on standard error and in comments, and fails for it only with --strict", async () => {
    const sets = [
      SMALL,
      ruleset("http_config_settings", [exported("polish", "set_config", "true", { polish: "off" })]),
    ];
    const { status, stdout, stderr } = await importing(sets);
    expect(status).toBe(0);
    expect(stderr).toContain(
      "polish: left out\n    Merlon has no setting polish.\nRead 2 rules: 1 kept, 1 left out.",
    );
    expect(stdout).toContain('# LEFT OUT: Merlon has no setting polish.\n# [[rules]]\n# id = "polish"');
    const strict = await importing(sets, ["--strict", "--json"]);
    expect(strict.status).toBe(1);
    expect(JSON.parse(strict.stdout)).toMatchObject({
      toml: stdout,
      rules: [{ result: "kept" }, { result: "left-out" }],
    });
  });

  it("keeps the export's text from commanding the terminal", async () => {
    const rules = [exported("a", TERMINAL_ESCAPES, "true", undefined, { description: TERMINAL_ESCAPES })];
    const { stdout, stderr } = await importing(ruleset(CUSTOM, rules, { name: TERMINAL_ESCAPES }));
    expect(stderr).toContain("owned");
    expect(hasControls(stdout + stderr)).toBe(false);
  });

  it.each([
    ["", "export.json: it is empty"],
    ['{\n"phase": "x"\n"rules": []}', "export.json:3: this is not valid JSON"],
    [
      { success: false, errors: [{ code: 10000, message: "Authentication error" }], result: null },
      "Authentication error",
    ],
    [{ name: "something else" }, "expected a ruleset"],
    [envelope([ruleset(CUSTOM), ruleset("http_ratelimit")]), "fetch each by its id"],
  ])("prints nothing and fails for %j", async (content, cause) => {
    expect(await importing(content)).toMatchObject({
      status: 1,
      stdout: "",
      stderr: expect.stringContaining(cause),
    });
  });
});
