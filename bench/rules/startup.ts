// What a ruleset costs before the first request, and what crossing from JavaScript costs after it.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { loadEngineModule, PACKAGE_ROOT } from "../../cli/package.ts";
import { COMPATIBILITY_DATE } from "../../cli/serve/capnp.ts";
import { instantiate } from "../../wasm/pkg/engine.js";
import { RequestWriter } from "../../worker/engine/request-writer.ts";
import { Rules } from "../../worker/engine/rules.ts";
import { median } from "../report.ts";
import { race } from "./timing.ts";
import { expressionsOf, toFacts, type Workload } from "./workload.ts";

const programOf = (workload: Workload) => ({ lists: {}, groups: [expressionsOf(workload)], values: [] });

/** Milliseconds to parse and to compile, in the shipped module. */
export function timeStages(workload: Workload, rounds: number): { parse: number; compile: number } {
  const best = { parse: Number.POSITIVE_INFINITY, compile: Number.POSITIVE_INFINITY };
  const wasm = instantiate(loadEngineModule());
  for (let round = 0; round < rounds; round++) {
    const builder = new wasm.RuleBuilder();
    const start = performance.now();
    for (const { expression } of workload.rules) {
      if (builder.add(0, expression)) throw new Error(`${expression} does not parse`);
    }
    const parsed = performance.now();
    const engine = builder.compile();
    best.parse = Math.min(best.parse, parsed - start);
    best.compile = Math.min(best.compile, performance.now() - parsed);
    engine.free();
  }
  return best;
}

/** Megabytes of Wasm memory after compiling and serving every request. It never shrinks, so this is the peak. */
export function peakMemory(workload: Workload): number {
  const wasm = instantiate(loadEngineModule());
  const rules = new Rules(wasm, programOf(workload));
  for (const request of workload.requests) rules.match(0, toFacts(request));
  return wasm.memory.buffer.byteLength / 1e6;
}

/** Nanoseconds to read a request's fields and copy them in, and for the whole of `match`. */
export function timeCopy(workload: Workload, rounds: number): { copy: number; match: number } {
  const wasm = instantiate(loadEngineModule());
  const requests = workload.requests.map(toFacts);
  const writer = RequestWriter.of(wasm);
  const rules = new Rules(wasm, programOf(workload));
  const each = (work: (facts: (typeof requests)[number]) => void) => (passes: number) => {
    for (let pass = 0; pass < passes; pass++) requests.forEach(work);
    return 0;
  };
  const contenders = {
    copy: each((facts) => writer.holding(facts)),
    match: each((facts) => rules.match(0, facts)),
  };
  return race(contenders, requests.length, rounds);
}

function activeMilliseconds(profilePath: string): number {
  const { nodes, samples, timeDeltas } = JSON.parse(readFileSync(profilePath, "utf8"));
  const idle = new Set(
    nodes.filter((node) => node.callFrame.functionName === "(idle)").map((node) => node.id),
  );
  return samples.reduce((sum, id, at) => sum + (idle.has(id) ? 0 : timeDeltas[at]), 0) / 1000;
}

/** Milliseconds of CPU that `wrangler check startup` records for the whole Worker with these rules. */
export function timeStartup(rules: Workload["rules"], rounds: number): number {
  const folder = mkdtempSync(join(tmpdir(), "merlon-startup-"));
  const config = {
    origin: "http://127.0.0.1:3000",
    platform: { bot_management: true },
    rules: rules.map(({ id, action, expression }) => ({ id, action, expression })),
  };
  const files = {
    "wrangler.toml": `name = "startup"\nmain = "index.js"\ncompatibility_date = "${COMPATIBILITY_DATE}"\n`,
    "config.json": JSON.stringify(config),
    "index.js": `import config from "./config.json";
import { createEdge } from ${JSON.stringify(join(PACKAGE_ROOT, "worker/exports/worker.ts"))};
export default createEdge(config);`,
  };
  const wrangler = (...args: string[]) =>
    execFileSync(process.execPath, [join(PACKAGE_ROOT, "node_modules/wrangler/bin/wrangler.js"), ...args], {
      cwd: folder,
      stdio: "pipe",
    });
  try {
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    wrangler("deploy", "--dry-run", "--outfile", "worker.bundle");
    const times = Array.from({ length: rounds }, () => {
      wrangler("check", "startup", "--worker", "worker.bundle", "--outfile", "startup.cpuprofile");
      return activeMilliseconds(join(folder, "startup.cpuprofile"));
    });
    return median(times);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
