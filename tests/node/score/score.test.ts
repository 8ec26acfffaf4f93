import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import * as v from "valibot";
import { expect, onTestFinished, test } from "vitest";
import { loadEngineModule } from "../../../cli/package.ts";
import { instantiate } from "../../../wasm/pkg/engine.js";
import { wafSchema } from "../../../worker/config/waf.ts";
import { ATTACKS } from "../../../worker/engine/attacks.ts";
import { Scorer, scoreClass } from "../../../worker/engine/scorer.ts";
import { createBodyInspector } from "../../../worker/firewall/body.ts";
import { merlon, ROOT } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";

const parseLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const ALL_CLEAN = Object.fromEntries(ATTACKS.map((attack) => [attack, 99]));
const REPORTED = readFileSync(join(ROOT, "tests/fixtures/reported.jsonl"), "utf8");

test("merlon score gives each reported case its verdict", async () => {
  const { status, stdout } = await merlon(["score"], { input: REPORTED });
  expect(status).toBe(0);
  const verdicts = parseLines(stdout).map((line) => (line.class === "attack" ? "block" : "allow"));
  expect(verdicts).toEqual(parseLines(REPORTED).map(({ verdict }) => verdict));
});

test("merlon score answers a bad line in its place", async () => {
  const { stdout } = await merlon(["score"], { input: '{"text":1}\nnope\n{"text":""}\n' });
  expect(parseLines(stdout)).toEqual([
    { error: 'line 1: "text" must be a string' },
    { error: expect.stringContaining("line 2") },
    { ...ALL_CLEAN, score: 99, sqli: 99, xss: 99, rce: 99, traversal: 99, class: "clean" },
  ]);
});

test("the example in the manual prints what it says", async () => {
  const manual = readFileSync(join(ROOT, "docs/attack-score.md"), "utf8");
  const [, input, output] = /\$ echo '(.*)' \| merlon score\n(.*)\n/.exec(manual);
  expect((await merlon(["score"], { input })).stdout.trim()).toBe(output);
});

test("a server gives each reported case its verdict, and a long body reaches the origin whole", async () => {
  const origin = await startOrigin((_request, response, { headers, body }) => {
    response.end(`${headers["content-length"]} ${body.length}`);
  });
  const server = await serve({ origin: origin.url });
  onTestFinished(() => Promise.all([server.stop(), origin.close()]));
  for (const { text, place, verdict } of parseLines(REPORTED)) {
    const { status } = await server.raw(
      place === "path" ? encodeURI(text) : `/?q=${encodeURIComponent(text)}`,
    );
    expect([text, status]).toEqual([text, verdict === "block" ? 403 : 200]);
  }
  const response = await server.fetch("/", { method: "POST", body: "some words ".repeat(300_000) });
  expect(await response.text()).toBe("3300000 3300000");
});

test("classes end at 20, 50 and 80", () => {
  expect([20, 21, 50, 51, 80, 81].map(scoreClass).join(" ")).toBe(
    "attack likely_attack likely_attack likely_clean likely_clean clean",
  );
});

test("the cache reports its hit ratio, and scoring outlives the growth of memory", () => {
  const scorer = new Scorer(instantiate(loadEngineModule()), { cacheBytes: 65_536 });
  const first = scorer.scoreText("<svg onload=alert(1)>");
  expect(scorer.scoreText("plain words ".repeat(300_000)).class).toBe("clean");
  expect(scorer.scoreText("<svg onload=alert(1)>")).toEqual(first);
  expect(scorer.cacheStats()).toMatchObject({ hits: 1, misses: 1, hitRatio: 0.5, entries: 1 });
});

test("the body inspector runs in Node too", async () => {
  const body = new Response(gzipSync("a".repeat(5_000_000))).body;
  const { inspected } = await createBodyInspector(v.parse(wafSchema, {}))(
    body,
    new Headers({ "content-encoding": "gzip" }),
  );
  expect([inspected.prefix.length, inspected.truncated, inspected.inspected]).toEqual([131_072, true, true]);
});
