import * as fc from "fast-check";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { isValue, tomlString } from "../../../dashboard/advice/syntax.ts";
import { merlon } from "../../support/cli.ts";

const TRICKY = [
  "'",
  "'''",
  '"',
  '"""',
  "\\",
  "\n",
  "\r",
  "\0",
  "\x7f",
  "#",
  "é",
  "😀",
  "\u202e",
  " or true",
  "\\x",
];
const anyText = fc.string({
  unit: fc.oneof(fc.constantFrom(...TRICKY), fc.string({ unit: "binary", maxLength: 1 })),
});

test("any text is one TOML string, on one line of printable ASCII", () => {
  fc.assert(
    fc.property(anyText, (text) => {
      expect(tomlString(text)).toMatch(/^[\x20-\x7e]+$/);
      expect({ ...parse(`key = ${tomlString(text)}`) }).toEqual({ key: text });
    }),
    { seed: 9, numRuns: 500 },
  );
});

test("a test of any text matches that text, and not a longer one", async () => {
  const texts = await fc.sample(anyText, { seed: 9, numRuns: 200 });
  const cases = texts.flatMap((text) =>
    [text, `${text}x`].map((value) => ({
      expression: isValue("http.host", text),
      fields: { "http.host": value },
    })),
  );
  const { stdout } = await merlon(["eval"], { input: cases.map((each) => JSON.stringify(each)).join("\n") });
  const results = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(results).toEqual(texts.flatMap(() => [{ result: true }, { result: false }]));
});
