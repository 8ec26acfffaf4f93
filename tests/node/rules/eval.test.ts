import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { merlon, ROOT, startMerlon } from "../../support/cli.ts";
import { until } from "../../support/wait.ts";

const parseLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

async function evaluate(lines) {
  const input = lines.map((line) => (typeof line === "string" ? line : JSON.stringify(line))).join("\n");
  const { status, stdout } = await merlon(["eval"], { input });
  expect(status).toBe(0);
  return parseLines(stdout);
}

/** wirefilter refuses these by accident. Merlon reads them as they were meant. */
const KINDER = new Set([
  "quirk: exactly one space is required between the two words",
  "quirk: a tab between tokens is not whitespace",
  "quirk: no space is allowed before an index",
  "quirk: a map key cannot be a raw string",
  "quirk: a compound argument must begin with a parenthesis or not",
]);

test("every conformance case", async () => {
  const cases = parseLines(readFileSync(join(ROOT, "tests/fixtures/rules-conformance.jsonl"), "utf8"));
  const answers = await evaluate(cases);
  // An error without a span would be the command's, and not the parser's.
  const verdict = ({ result, start }) => result ?? (start === undefined ? "failed" : "error");
  expect(cases.length).toBeGreaterThan(600);
  expect(answers.map((answer, at) => `${cases[at].id} ${verdict(answer)}`)).toEqual(
    cases.map((each) => `${each.id} ${KINDER.has(each.note) || each.expect}`),
  );
});

test("sets exactly the fields given, and derives none", async () => {
  const answers = await evaluate([
    { expression: 'has_key(http.request.uri.args, "a")', fields: { "http.request.uri.query": "a=1" } },
    { expression: 'ip.src.country eq "SE"', fields: { "ip.geoip.country": "SE" } },
    { expression: "not ssl" },
    '{"expression": "cf.waf.score eq 9223372036854775807", "fields": {"cf.waf.score": 9223372036854775807}}',
  ]);
  expect(answers).toEqual([{ result: false }, { result: true }, { result: true }, { result: true }]);
});

test("answers each bad line with its cause, and goes on", async () => {
  const bad = [
    ["{", /line 1: .*JSON/],
    [{ fields: {} }, /"expression" must be a string/],
    [{ expression: "ssl", fields: [] }, /"fields" must be an object/],
    [{ expression: "ssl", fields: { sssl: true } }, /unknown field "sssl"/],
    [{ expression: "ssl", fields: { ssl: 1 } }, /"ssl" must be of type Bool/],
    [{ expression: "ssl", fields: { "ip.src": "1.2.3" } }, /must be of type IP/],
    [{ expression: "ssl", fields: { "cf.waf.score": 1.5 } }, /must be of type Int/],
    [{ expression: "ssl", fields: { "http.host": { hex: "6" } } }, /must be of type String/],
    [{ expression: "ssl", fields: { "http.request.headers": { a: "b" } } }, /Map<Array<String>>/],
    [{ expression: "ssl", lists: { a: ["10.0.0.1"] } }, /"lists" must look like/],
    [{ expression: "ssl", lists: { a: { kind: "ip", items: ["x"] } } }, /list "a": `x`: this is not an IP/],
    [{ expression: "ssl", lists: { a: { kind: "colour", items: [] } } }, /a list's kind is/],
  ];
  const answers = await evaluate([...bad.map(([line]) => line), { expression: "true" }]);
  expect(answers).toEqual([
    ...bad.map(([, cause]) => ({ error: expect.stringMatching(cause) })),
    { result: true },
  ]);
});

test("answers a line before the next is written", async () => {
  const running = startMerlon(["eval"]);
  running.child.stdin.write('{"expression": "true"}\n');
  await until(() => running.stdout.includes("\n"), { timeout: 60_000 });
  running.child.stdin.end();
  expect(await running.done).toMatchObject({ status: 0, stdout: '{"result":true}\n' });
});
