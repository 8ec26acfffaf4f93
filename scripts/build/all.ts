import { createHash } from "node:crypto";
import { existsSync, globSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../toolchain/shell.mjs";
import { buildWasm, isWasmFresh } from "./wasm.ts";

const INPUTS = [
  "{worker,cli,beacon,challenge,components,speedtest,dashboard,examples/shop,scripts/build,wasm/pkg}/**",
  "package-lock.json",
];
const STAMPS = ["dist", "generated"].map((folder) => join(ROOT, folder, ".inputs"));

/** Brings everything that is built from source up to date, and does nothing if it is. */
export async function buildAll(): Promise<void> {
  if (!isWasmFresh()) buildWasm();
  const inputs = fingerprint();
  if (STAMPS.every((stamp) => existsSync(stamp) && readFileSync(stamp, "utf8") === inputs)) return;
  await (await import("./browser-files.ts")).buildBrowserFiles();
  const { bundleInto, wasmAt, writeAtomically } = await import("./bundle.ts");
  // What `merlon serve` hands to workerd: one file for each process, with every dependency inside.
  await bundleInto(join(ROOT, "dist"), {
    entryPoints: ["worker/self-hosted.ts", "worker/self-hosted/objects.ts"],
    external: ["cloudflare:*", "merlon-hooks"],
    plugins: [wasmAt("./engine.wasm")],
  });
  // Hooks import this under `merlon serve`, so a checkout needs it as much as the package does.
  await bundleInto(join(ROOT, "dist"), {
    entryPoints: ["worker/exports/components.ts"],
    external: ["node:*"],
  });
  for (const stamp of STAMPS) writeAtomically(stamp, inputs);
}

function fingerprint(): string {
  const hash = createHash("sha256");
  for (const file of globSync(INPUTS, { cwd: ROOT }).sort()) {
    const { mtimeMs, size } = statSync(join(ROOT, file));
    hash.update(`${file} ${mtimeMs} ${size}\n`);
  }
  return hash.digest("hex");
}
