import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { RELEASED } from "../../bench/commit.ts";
import { writePerformancePage } from "../../bench/page.ts";
import { renderSection, type Section } from "../../bench/report.ts";
import { buildAll } from "../build/all.ts";
import { exitWith, ROOT, SetupError, say, step } from "../toolchain/shell.mjs";

/** In the order of the report. Each is a file in bench/ that exports `run`. */
const BENCHMARKS = [
  "edge",
  "cold",
  "rules",
  "startup",
  "score",
  "live",
  "contains",
  "similar",
  "scaling",
  "proxy",
  "compare",
  "fill",
  "topology",
  "analytics",
  "speedtest",
  "replay",
];

await exitWith(async () => {
  const { values, positionals } = parseArgs({
    options: {
      data: { type: "string" },
      against: { type: "string", default: RELEASED },
      quick: { type: "boolean", default: false },
    },
    allowPositionals: true,
  });
  const unknown = positionals.find((name) => !BENCHMARKS.includes(name));
  if (unknown)
    throw new SetupError(`there is no benchmark "${unknown}". Choose from: ${BENCHMARKS.join(", ")}.`);
  const data = values.data && resolve(values.data);
  if (data && !existsSync(data)) throw new SetupError(`--data names ${data}, which does not exist.`);

  await buildAll();
  const sections: Section[] = [];
  for (const name of positionals.length > 0 ? positionals : BENCHMARKS) {
    say(`benchmark: ${name}`);
    const section: Section = await (await import(join(ROOT, "bench", `${name}.ts`))).run({
      data,
      against: values.against,
      quick: values.quick,
    });
    console.log(`${renderSection(section)}\n`);
    sections.push(section);
  }
  if (positionals.length === 0 && !values.quick) {
    writePerformancePage(sections);
    step("biome", ["format", "--write", "docs"]);
    say("wrote docs/performance.md");
  }
  return 0;
});
