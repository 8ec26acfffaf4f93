import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { expect, onTestFinished, test } from "vitest";
import { DATASETS } from "../../../worker/analytics/datasets.ts";
import { beaconSchema } from "../../../worker/config/beacon.ts";
import { ROOT } from "../../support/cli.ts";
import { serve } from "../../support/serve.ts";

const page = (name) => readFileSync(join(ROOT, "docs", name), "utf8");
const missingFrom = (text, names) => names.filter((name) => !text.includes(`\`${name}\``));

test("every example query is answered", async () => {
  const server = await serve({ origin: "none" });
  onTestFinished(() => server.stop());
  const examples = Array.from(page("analytics.md").matchAll(/^api '(.*)'$/gm), ([, path]) => path);
  expect(examples.length).toBeGreaterThan(5);
  for (const path of examples) expect((await server.api(`/${path}`)).status, path).toBe(200);
});

test("every dataset, dimension, measure and beacon setting is listed", () => {
  const names = Object.entries(DATASETS).flatMap(([name, shape]) => [name, ...Object.values(shape).flat()]);
  expect(missingFrom(page("analytics.md"), names)).toEqual([]);
  expect(missingFrom(page("beacon.md"), Object.keys(v.unwrap(beaconSchema).entries))).toEqual([]);
});
