import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { loadEngineModule } from "../../../cli/package.ts";
import { instantiate } from "../../../wasm/pkg/engine.js";
import {
  checkExpression,
  describeFields,
  describeFunctions,
  underline,
} from "../../../worker/engine/rules.ts";
import { merlon, ROOT } from "../../support/cli.ts";

const wasm = instantiate(loadEngineModule());
const page = readFileSync(join(ROOT, "docs/rules.md"), "utf8");
const blocks = (language) =>
  [...page.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\n\`\`\``, "gs"))].map(([, text]) => text);
const check = (expression) => checkExpression(wasm, expression, { kind: "filter", lists: { office: "ip" } });

test("every example is a valid filter", () => {
  const examples = blocks("rules").flatMap((block) => block.split("\n"));
  expect(examples.length).toBeGreaterThan(10);
  expect(examples.filter((example) => check(example).problem)).toEqual([]);
});

test("the example error is what the engine says", () => {
  const [shown] = blocks("text");
  const expression = shown.split("\n")[1];
  const { problem } = check(expression);
  expect(`${problem.message}\n${underline(expression, problem)}\n${problem.hint}`).toBe(shown);
});

test("the example of merlon eval gives what is shown", async () => {
  const [, input, output] = /echo '(.*)' \| merlon eval\n(.*)/.exec(blocks("console")[0]);
  expect((await merlon(["eval"], { input })).stdout.trim()).toBe(output);
});

test("every field and function is listed", () => {
  const fields = describeFields(wasm).map(({ name }) => `\`${name.replace(/^raw\./, "")}\``);
  const functions = describeFunctions(wasm).map(({ name }) => `\`${name}(`);
  const families = [...page.matchAll(/(`[\w.]+\.)\*`/g)].map(([, start]) => start);
  const isListed = (mention) => page.includes(mention) || families.some((start) => mention.startsWith(start));
  expect([...fields, ...functions].filter((mention) => !isListed(mention))).toEqual([]);
});
