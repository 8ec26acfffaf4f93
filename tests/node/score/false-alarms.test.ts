import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ROOT } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";

/** Ordinary requests that were once blocked. They are model-labelled, and never trained on. */
const CASES = readFileSync(join(ROOT, "tests/fixtures/false-alarms.jsonl"), "utf8")
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));

let origin;
let server;
beforeAll(async () => {
  origin = await startOrigin((_request, response) => response.end("ok"));
  server = await serve({ origin: origin.url });
});
afterAll(() => Promise.all([server.stop(), origin.close()]));

test.for(CASES.filter((row) => !row.carries_code))(
  "$id passes by default",
  async ({ url, method, headers, body }) => {
    expect((await server.fetch(url, { method, headers, body })).status).toBe(200);
  },
);
