// What an installed Merlon runs. Node will not run TypeScript from node_modules, and users have no need of our build tools.
import { chmodSync, copyFileSync, globSync, mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { toJsonSchema } from "@valibot/to-json-schema";
import { ROOT, step } from "../toolchain/shell.mjs";
import { bundleInto, wasmAt, writeAtomically } from "./bundle.ts";

const DIST = join(ROOT, "dist");

export async function buildPackage(): Promise<void> {
  for (const folder of ["cli", "types"]) rmSync(join(DIST, folder), { recursive: true, force: true });
  for (const chunk of globSync(join(DIST, "worker-*.js"))) rmSync(chunk);
  await bundleInto(DIST, {
    entryPoints: {
      worker: "worker/exports/worker.ts",
      objects: "worker/objects.ts",
      hono: "worker/exports/hono.ts",
    },
    packages: "external",
    // The entries share their code, and what the Worker loads on demand stays apart.
    splitting: true,
    chunkNames: "worker-[name]-[hash]",
    plugins: [wasmAt("../wasm/pkg/engine.wasm")],
  });
  await bundleInto(DIST, {
    entryPoints: { node: "node/middleware.ts", "hono-node": "node/hono.ts" },
    platform: "node",
    packages: "external",
  });
  // With nothing to resolve, a browser can import these as they are.
  await bundleInto(DIST, {
    entryPoints: { engine: "worker/exports/engine.ts", speedtest: "speedtest/engine.ts" },
  });
  await bundleInto(join(DIST, "cli"), {
    entryPoints: ["cli/bin.ts"],
    platform: "node",
    target: "node20",
    packages: "external",
    splitting: true,
  });
  chmodSync(join(DIST, "cli/bin.js"), 0o755);
  buildTypes();
  await buildJsonSchema();
}

function buildTypes(): void {
  const emit = [
    "--noEmit",
    "false",
    "--declaration",
    "--emitDeclarationOnly",
    "--rootDir",
    ".",
    "--outDir",
    "dist/types",
  ];
  for (const part of ["node", "types", "speedtest"])
    step("tsc", ["--project", `scripts/build/tsconfig.${part}.json`, ...emit]);
  mkdirSync(join(DIST, "types/wasm/pkg"), { recursive: true });
  copyFileSync(join(ROOT, "wasm/pkg/engine.d.ts"), join(DIST, "types/wasm/pkg/engine.d.ts"));
}

async function buildJsonSchema(): Promise<void> {
  const { configSchema } = await import("../../worker/config/schema.ts");
  // JSON Schema cannot say what our own checks do. `merlon check` covers those.
  const schema = toJsonSchema(configSchema, { typeMode: "input", errorMode: "ignore" });
  writeAtomically(
    join(DIST, "merlon.schema.json"),
    `${JSON.stringify({ title: "merlon.toml", ...schema }, null, 2)}\n`,
  );
}
