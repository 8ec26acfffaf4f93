import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { deploymentOf, missingFields } from "../../../worker/config/missing-fields.ts";
import { checkExpression, underline } from "../../../worker/engine/rules.ts";
import { wasm } from "./support.ts";

const lists = { office: "ip" };
const problemIn = (expression) => checkExpression(wasm, expression, { kind: "filter", lists }).problem;

test.each([
  ['http.request.path eq "/"', "http.request.path", "Did you mean `http.request.uri.path`?"],
  ['http.useragent eq ""', "http.useragent", "Did you mean `http.user_agent`?"],
  ['ssl and ip.geoip.contry eq "SE"', "ip.geoip.contry", "Did you mean `ip.geoip.country`?"],
  ['lowr(http.host) eq ""', "lowr", "Did you mean `lower`?"],
  ['http.host not in {"a"}', "not in", "Put `not` first: not http.host in ..."],
  ['http.host !~ "a"', "!~", "not http.host matches"],
  ['http.request.uri.path starts_with "/a"', "starts_with", 'starts_with(http.request.uri.path, "...")'],
  ['http.host in {"a", "b"}', ",", "Separate the items with spaces"],
  ["http.host eq “a”", "“", "curly quote"],
  ["http.host in {“a”}", "“", "curly quote"],
  ['http.request.headers[“a”][0] eq ""', "“", "curly quote"],
  ["starts_with(http.host, ‘a’)", "‘", "curly quote"],
  ['http.host eq "a”', '"a”', "A curly quote does not end it"],
  ["http.host eq 'a'", "'", "double quotes"],
  ["http.host eq example.com", "example.com", '"example.com"'],
  ["ssl\u00a0and ssl", "\u00a0", "plain space"],
  ['http.host = "a"', "=", "`eq` or `==`"],
  ["ssl AND ssl", "AND", "Did you mean `and`?"],
  ["NOT ssl", "NOT", "Did you mean `not`?"],
  ['http.host contain "a"', "contain", "Did you mean `contains`?"],
  ["ssl eq true", "eq", "write `ssl` or `not ssl`"],
  ['http.host strictwildcard "*"', "wildcard", "a space and"],
  ['ip.src eq "192.0.2.1"', '"192.0.2.1"', "without quotes"],
  ["ip.src eq 192.0.2.0/24", "192.0.2.0/24", "in {192.0.2.0/24}"],
  ["ip.src in {192.0.2.7/24}", "192.0.2.7/24", "write 192.0.2.0/24"],
  ["ip.src in $ofice", "$ofice", "Did you mean `$office`?"],
  ["http.host in $office", "$office", "holds values of type IP"],
  ['http.host eq "🙂\\n"', "\\n", "\\x0a"],
  ['http.host matches "a(?=b)"', "(?=", "look-around"],
  ['http.request.headers["a"] eq "b"', "eq", 'any(http.request.headers["a"][*] eq ...)'],
  ['http.request.headers.names[*] eq "a"', 'http.request.headers.names[*] eq "a"', "any("],
  ['http.host eq "a" or "b"', '"b"', 'in {"a" "b"}'],
  ["http.host eq http.referer", "http.referer", "always a literal"],
  ['substring(http.host, "1") eq ""', '"1"', "substring(string, start[, end])"],
  ["(ssl or ssl", "(ssl or ssl", "Add a `)`"],
])("%s", (expression, span, advice) => {
  const { message, hint, start, end } = problemIn(expression);
  expect(expression.slice(start, end)).toBe(span);
  expect(`${message} ${hint}`).toContain(advice);
});

describe("underlining", () => {
  const shown = (expression) => underline(expression, problemIn(expression)).split("\n");

  test("shows only the line at fault", () => {
    expect(shown("ssl or\r\n\tssl and nope\r\nor ssl")).toEqual(["ssl and nope", "        ^^^^"]);
  });

  test("points past the end when something is missing there", () => {
    expect(shown("ssl and\n")).toEqual(["ssl and", "       ^"]);
  });

  test("counts wide characters as two columns", () => {
    expect(shown('http.host eq "東🙂" x')[1]).toBe(`${" ".repeat(20)}^`);
  });

  test("cuts a long line", () => {
    const [line, marks] = shown(`${"ssl or ".repeat(500)}nope${" or ssl".repeat(500)}`);
    expect(line.slice(marks.indexOf("^"), marks.length)).toBe("nope");
    expect(line).toMatch(/^….{84}…$/);
  });

  test("gives two short lines without controls for any text", () => {
    const property = fc.property(fc.string({ unit: "binary", maxLength: 300 }), (text) => {
      expect(shown(`ssl ) ${text}`).join("|")).toMatch(/^\P{Cc}{1,150}\| *\^+$/u);
    });
    fc.assert(property, { seed: 1, numRuns: 300 });
  });
});

describe("a field that the deployment cannot supply", () => {
  const SERVE = deploymentOf(wasm, "serve", false);
  const FREE = deploymentOf(wasm, "cloudflare", false);
  const review = (expression, deployment, blocks = true) =>
    missingFields(wasm, { expression, lists, blocks }, deployment);

  test.each([
    ['ip.src.country ne "US"', SERVE, "error", "will match every request"],
    ['not ip.geoip.country in {"US" "SE"}', SERVE, "error", "will match every request"],
    ['lower(ip.src.city) ne "x" and ip.src in $office', SERVE, "error", "the rest of the rule decides"],
    ['http.user_agent contains "bot" and not cf.client.bot', FREE, "error", "written to leave alone"],
    ["all(cf.bot_management.detection_ids[*] eq 1)", FREE, "error", "will match every request"],
    ["ip.src.asnum eq 1 and not cf.client.bot", FREE, "error", 'can use `cf.verified_bot_category ne ""`'],
    ['not is_jwt_valid("id")', FREE, "error", "gives to no Worker, so it will match every request"],
    ["cf.waf.credential_check.password_leaked or ssl", FREE, "warning", "that part of it will never match"],
    ["cf.client.bot xor ssl", FREE, "error", "written to leave alone"],
    ['ip.src.country eq "KP"', SERVE, "warning", "will never match"],
    ['not ip.src.country ne "US"', SERVE, "warning", "will never match"],
    ["cf.bot_management.score lt 30 and not cf.client.bot", FREE, "warning", "will never match"],
    ["cf.bot_management.score lt 30 or not ssl", FREE, "warning", "that part of it will never match"],
  ])("%s", (expression, deployment, severity, outcome) => {
    expect(review(expression, deployment)).toMatchObject({
      severity,
      message: expect.stringContaining(outcome),
    });
  });

  test("is only a warning where the rule stops nobody", () => {
    expect(review("not cf.client.bot", FREE, false)).toMatchObject({
      severity: "warning",
      fields: ["cf.client.bot"],
    });
  });

  test.each([
    ['ip.src.country ne "US"', FREE],
    ["not cf.client.bot", deploymentOf(wasm, "cloudflare", true)],
    ['http.host ne "cf.client.bot"', SERVE],
  ])("is not reported for %s where it can", (expression, deployment) => {
    expect(review(expression, deployment)).toBeUndefined();
  });
});
