import { describe, expect, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { folderWith, merlon } from "../../support/cli.ts";

const ORIGIN = 'origin = "http://127.0.0.1:3000"\n';
const rule = (expression, rest = 'action = "block"') =>
  `${ORIGIN}\n[[rules]]\nexpression = '${expression}'\n${rest}\n`;

function load(toml, runtime = "cloudflare") {
  return loadConfig(`${folderWith({ "merlon.toml": toml })}/merlon.toml`, runtime);
}
function errorOf(toml, runtime) {
  try {
    load(toml, runtime);
  } catch (error) {
    return error.message;
  }
  throw new Error("the config was accepted");
}

describe("a fault is reported with its line and cause", () => {
  // biome-ignore format: one case a line
  test.each([
    ["a misspelt key", `${ORIGIN}mdoe = "observe"`, 2, 'Did you mean "mode"?'],
    ["a misspelt table", `${ORIGIN}\n[wav]\naction = "log"`, 3, 'Did you mean "waf"?'],
    ["a misspelt nested key", `${ORIGIN}[cache]\n\ntierd = "off"`, 4, 'Did you mean "tiered"?'],
    ["a top-level key under a table", `[waf]\n${ORIGIN}`, 2, "above the first [table]"],
    ["a misspelt choice", `${ORIGIN}mode = "obsrve"`, 2, 'Did you mean "observe"?'],
    ["a wrong type", `${ORIGIN}[waf]\nmanaged = "yes"`, 3, 'expected true or false, but found "yes"'],
    ["a table for a list", `${ORIGIN}[rules]\naction = "block"`, 2, "expected a list, but found a table"],
    ["a list for a table", `${ORIGIN}[[waf]]\naction = "log"`, 2, "expected a table, but found a list"],
    ["a number out of range", `${ORIGIN}[challenge]\ndifficulty = 99`, 3, "must be at most 24, not 99"],
    ["a missing key", `${ORIGIN}\n[[rules]]\naction = "block"`, 3, "rules[0].expression: this key is required"],
    ["a misspelt action", rule("ssl", 'action = "blok"'), 5, 'Did you mean "block"?'],
    ["a misspelt `action`", rule("ssl", 'acton = "block"'), 5, 'Did you mean "action"?'],
    ["a misspelt key in an inline table", rule("ssl", 'action = "block"\nratelimit = { period = 10, request_per_period = 1 }'), 6, '"requests_per_period"?'],
    ["an unknown field", `${rule("ssl")}\n[[rules]]\naction = "log"\nexpression = 'http.hots eq "a"'`, 9, "http.host"],
    ["an unknown list", `${rule("ip.src in $ofice")}[lists]\noffice = ["192.0.2.1"]`, 4, "office"],
    ["a bad address in a list", `${ORIGIN}[lists]\noffice = [\n"192.0.2.1",\n"192.0.2.999",\n]`, 5, "192.0.2.999"],
    ["an unknown pool", `[origins.api]\nurls = ["http://127.0.0.1:1"]\n[[routes]]\nexpression = "ssl"\norigin = "apii"`, 5, 'Did you mean "api"?'],
    ["an origin with no scheme", 'origin = "localhost:3000"', 1, 'Did you mean "http://localhost:3000"?'],
    ["a repeated id", `${rule("ssl", 'action = "log"\nid = "a"')}[[rules]]\nid = "a"\naction = "log"\nexpression = "ssl"`, 8, 'already has the id "a"'],
    ["a wrong phase", rule("ssl", 'action = "block"\nphase = "http_request_transform"'), 6, "http_request_firewall_custom"],
    ["an unsettled phase", rule("ssl", 'action = "rewrite"\naction_parameters.headers.x = { operation = "remove" }'), 3, "http_response_headers_transform"],
    ["a response field read too early", rule("http.response.code eq 200"), 4, "is not known yet"],
    ["an unknown managed rule", `[waf]\ndisabled_rules = ["managed-env-files"]`, 2, 'Did you mean "managed-env-file"?'],
    ["an unknown rule to skip", rule("ssl", 'action = "skip"\naction_parameters.rules.managed = ["nope"]'), 6, 'no rule "nope"'],
    ["a skip of nothing", rule("ssl", 'action = "skip"\naction_parameters = {}'), 6, "say what to skip"],
    ["a bad proxy", 'trusted_proxies = ["10.0.0.0/33"]', 1, "CIDR block"],
    ["broken TOML", `${ORIGIN}\nmode = observe`, 3, "not valid TOML"],
    ["curly quotes", `${ORIGIN}mode = “observe”`, 2, "straight quotes"],
  ])("%s", (_, toml, line, cause) => {
    const message = errorOf(toml);
    expect(message).toMatch(new RegExp(`^\\S*merlon\\.toml:${line}: error: `));
    expect(message).toContain(cause);
  });

  test("a misspelt required key is one fault, not two", () => {
    expect(errorOf(`[[rules]]\naction = "log"\nexpresion = "ssl"`).match(/error:/g)).toHaveLength(1);
  });

  test("every bad expression is reported, underlined", () => {
    const message = errorOf(`${rule("ssl and nope")}[[rules]]\naction = "log"\nexpression = "neither"`);
    expect(message.match(/error:/g)).toHaveLength(2);
    expect(message).toContain("ssl and nope\n            ^^^^");
  });
});

describe.each([
  ["a byte-order mark", (text) => `\ufeff${text}`],
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["big-endian UTF-16", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("%s", (_, save) => {
  test("changes nothing", () => {
    const toml = `${ORIGIN}contact = "Zoë"\n[[rules]]\naction = "log"\nexpression = """\nssl\nand ssl"""\n`;
    expect(load(save(toml)).input).toEqual(load(toml).input);
  });

  test("keeps the line of a fault", () =>
    expect(errorOf(save(rule("nope")))).toContain("merlon.toml:4: error"));
});

test("bytes that are not UTF-8 are refused by line", () => {
  expect(errorOf(Buffer.from(`${ORIGIN}contact = "Zoë"`, "latin1"))).toContain(
    "merlon.toml:2: this line is not valid UTF-8",
  );
  expect(errorOf(Buffer.from(ORIGIN, "utf16le"))).toContain("merlon.toml:1: this line is not valid UTF-8");
});

describe("a field that the deployment lacks", () => {
  const foreign = rule('ip.src.country ne "US"');

  test("is an error where it would block everyone", () => {
    expect(errorOf(foreign, "serve")).toMatch(
      /merlon\.toml:4: error: .*ip\.src\.country[\s\S]*acknowledge_missing_fields/,
    );
    expect(errorOf(rule("not cf.client.bot", 'action = "managed_challenge"'))).toContain("cf.client.bot");
  });

  test("is a warning once acknowledged, or where the rule only logs or never matches", () => {
    for (const toml of [
      `${foreign}acknowledge_missing_fields = true`,
      foreign.replace("block", "log"),
      foreign.replace(" ne ", " eq "),
    ]) {
      expect(load(toml, "serve").warnings).toEqual([
        expect.stringMatching(/merlon\.toml:4: warning: .*ip\.src\.country/),
      ]);
    }
  });

  test("is an error where every client would share one rate limit, and a warning beside the address", () => {
    const keyedBy = (keys) =>
      rule(
        "true",
        `action = "block"\nratelimit = { period = 10, requests_per_period = 1, characteristics = ${keys} }`,
      );
    expect(errorOf(keyedBy('["ip.src.asnum"]'), "serve")).toMatch(/:6: error: .*share one counter/);
    expect(load(keyedBy('["ip.src", "cf.bot_management.ja4"]')).warnings).toEqual([
      expect.stringContaining("will be missing"),
    ]);
    expect(errorOf(keyedBy('["cf.unique_visitor_id"]'))).toContain('Write "ip.src"');
  });

  test("is nothing where the deployment has it", () => {
    expect(load(foreign).warnings).toEqual([]);
    expect(load(`${rule("not cf.client.bot")}[platform]\nbot_management = true`).warnings).toEqual([]);
  });
});

test.each([
  ['starts_with(http.request.uri.path, "/privé")', ['Write "/priv%C3%A9"']],
  ['lower(http.request.uri.path) eq "/my files"', ['Write "/my%20files"']],
  ['url_decode(http.request.uri.path) eq "/privé"', []],
  ['http.request.uri.path eq "/a" and http.user_agent eq "b c"', []],
])("%s draws the warnings %j", (expression, hints) => {
  expect(load(rule(expression)).warnings).toEqual(hints.map((hint) => expect.stringContaining(hint)));
});

describe("the command", () => {
  test("exits with 0 for this repository's config", async () => {
    expect(await merlon(["check"])).toMatchObject({
      status: 0,
      stdout: expect.stringContaining("merlon.toml is valid"),
      stderr: "",
    });
  });

  test("exits with 1 for a bad config, a missing one, or a mistyped option or command", async () => {
    const cwd = folderWith({ "bad.toml": "mdoe = 1" });
    const runs = await Promise.all(
      [["check", "--config", "bad.toml"], ["check"], ["check", "--confg", "x"], ["chek"]].map((args) =>
        merlon(args, { cwd }),
      ),
    );
    expect(runs.map(({ status, stderr }) => [status, stderr])).toEqual([
      [1, expect.stringContaining("bad.toml:1: error")],
      [1, "cannot read merlon.toml: there is no such file\n"],
      [1, expect.stringContaining('Did you mean "--config"?')],
      [1, expect.stringContaining('Did you mean "check"?')],
    ]);
  });

  test("while wrangler deploys, warns of an origin that Cloudflare cannot reach", async () => {
    const cwd = folderWith({ "merlon.toml": ORIGIN });
    expect((await merlon(["check"], { cwd })).stderr).toBe("");
    expect((await merlon(["check"], { cwd, env: { WRANGLER_COMMAND: "deploy" } })).stderr).toContain(
      "cannot reach http://127.0.0.1:3000",
    );
  });

  test("names a file that it cannot write, with no stack", async () => {
    const { status, stderr } = await merlon(["check", "--emit", folderWith()]);
    expect([status, stderr]).toEqual([1, expect.stringMatching(/^merlon: EISDIR[^\n]*\n$/)]);
  });

  test("warns of a rule that holds on Cloudflare but that `merlon serve` would refuse", async () => {
    const cwd = folderWith({ "merlon.toml": rule('ip.src.country ne "US"') });
    expect(await merlon(["check"], { cwd })).toMatchObject({
      status: 0,
      stderr: expect.stringMatching(/:4: warning: .*merlon serve/),
    });
    expect((await merlon(["check", "--target", "serve"], { cwd })).status).toBe(1);
  });
});
