// Whether a config fits a Worker on Cloudflare. `npm run bench -- startup` sets these estimates beside measurements.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import type { Config, MerlonConfig } from "../../worker/config/schema.ts";
import { MAX_BUFFERED_BYTES } from "../../worker/firewall/body.ts";
import type { Policy } from "../../worker/policy/snapshot.ts";
import { ENGINE_PATH, PACKAGE_ROOT } from "../package.ts";
import { counted } from "../printable.ts";

const MB = 2 ** 20;
const LIMITS = { memory: 128 * MB, ms: 1000, freeBundle: 3 * MB, paidBundle: 10 * MB };
/** Cloudflare's machines may be slower than the one that was measured. */
const RISKY_MS = 700;

/** The JavaScript heap and the CPU that each costs. The engine's own memory is read, not estimated. */
const COSTS = {
  worker: { bytes: 4 * MB, ms: 100 },
  jsonByte: { bytes: 3, ms: 0.00005 },
  rule: { bytes: 430, ms: 0.011 },
  regex: { bytes: 0, ms: 0.035 },
  item: { bytes: 20, ms: 0.001 },
  redirect: { bytes: 235, ms: 0.0015 },
};

export interface StartUp {
  /** Bytes in use before the first request. */
  memory: number;
  ms: number;
  /** Bytes of the bundle. Reading it takes a moment. */
  readonly gzipped: number;
  jsonBytes: number;
}

export function estimateStartUp(input: MerlonConfig, { config, engine, sources }: Policy): StartUp {
  const json = JSON.stringify(input);
  const total = (lists: Iterable<{ length: number }>) =>
    [...lists].reduce((sum, { length }) => sum + length, 0);
  const counts: Record<keyof typeof COSTS, number> = {
    worker: 1,
    jsonByte: json.length,
    rule: config.rules.length + config.routes.length,
    regex: total(sources.map(({ expression }) => expression.match(/(?:\smatches|~)\s*r?#*"/g) ?? [])),
    item: total(Object.values(config.lists.values).map(({ items }) => items)),
    redirect: total(config.lists.redirects.values()),
  };
  const costOf = (unit: "bytes" | "ms") =>
    Object.entries(COSTS).reduce(
      (sum, [name, cost]) => sum + cost[unit] * counts[name as keyof typeof COSTS],
      0,
    );
  return {
    memory: costOf("bytes") + engine.run(({ wasm }) => wasm.memory.buffer.byteLength),
    ms: costOf("ms"),
    jsonBytes: json.length,
    get gzipped() {
      const code = [join(PACKAGE_ROOT, "dist/self-hosted.js"), ENGINE_PATH].map((path) => readFileSync(path));
      return gzipSync(Buffer.concat([...code, Buffer.from(json)])).length;
    },
  };
}

/** Empty if the config fits. */
export function startUpWarnings(input: MerlonConfig, policy: Policy): string[] {
  const estimate = estimateStartUp(input, policy);
  const { memory, ms } = estimate;
  const cacheBytes = policy.config.cache.memory_mb * MB;
  // A config this small cannot fill what the code leaves of the bundle.
  const gzipped = estimate.jsonBytes > MB ? estimate.gzipped : 0;
  const size = (bytes: number) => `${Number((bytes / MB).toPrecision(bytes < 100 * MB ? 2 : 3))} MB`;
  const shrink = `Its largest part is ${largestPart(policy.config)}. Shorten that, or run it under \`merlon serve\`.`;

  const warnings: string[] = [];
  if (memory > LIMITS.memory) {
    warnings.push(
      `it cannot start on Cloudflare: it needs about ${size(memory)} of memory, and a Worker has 128 MB. ${shrink}`,
    );
  } else if (memory + cacheBytes + MAX_BUFFERED_BYTES > LIMITS.memory) {
    warnings.push(
      `it may run out of memory on Cloudflare: it starts with about ${size(memory)}, the cache may take ${size(cacheBytes)} and ` +
        `request bodies ${size(MAX_BUFFERED_BYTES)}, and a Worker has 128 MB. Lower \`memory_mb\` in [cache], or shorten ${largestPart(policy.config)}.`,
    );
  }
  if (ms > RISKY_MS) {
    const verdict = ms > LIMITS.ms ? "cannot" : "may not";
    warnings.push(
      `it ${verdict} start on Cloudflare in time: it needs about ${(ms / 1000).toFixed(1)} s of CPU, and a Worker has 1 s. ${shrink}`,
    );
  }
  if (gzipped > LIMITS.freeBundle) {
    const limit = gzipped > LIMITS.paidBundle ? "10 MB on the paid plan" : "3 MB on the free plan";
    warnings.push(
      `Cloudflare may refuse the bundle: it is about ${size(gzipped)} gzipped, and the limit is ${limit}. ${shrink}`,
    );
  }
  return warnings;
}

function largestPart({ rules, lists }: Config): string {
  const weight = (kind: keyof typeof COSTS, parts: readonly unknown[]) =>
    COSTS[kind].bytes * parts.length +
    COSTS.jsonByte.bytes * JSON.stringify(parts[0] ?? "").length * parts.length;
  const parts = [
    { name: `its ${counted(rules.length, "rule")}`, weight: weight("rule", rules) },
    ...Object.entries(lists.values).map(([name, { items }]) => ({
      name: `the list $${name}, of ${counted(items.length, "item")}`,
      weight: weight("item", items),
    })),
    ...[...lists.redirects].map(([name, items]) => ({
      name: `the list $${name}, of ${counted(items.length, "redirect")}`,
      weight: weight("redirect", items),
    })),
  ];
  return parts.reduce((a, b) => (b.weight > a.weight ? b : a)).name;
}
