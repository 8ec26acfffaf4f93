import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { buildAll } from "../build/all.ts";
import { WASM } from "../build/wasm.ts";
import { ensureRust } from "../toolchain/rust.ts";
import { exitWith, ROOT, say, step } from "../toolchain/shell.mjs";

const FOR_WASM = ["--target", "wasm32-unknown-unknown"];

await exitWith(async () => {
  // The type check needs the generated files, and the JSON that worker/index.ts imports.
  await buildAll();
  step(process.execPath, ["cli/bin.ts", "check", "--emit", ".merlon/config.json"]);
  step("biome", ["ci", "--error-on-warnings"]);
  for (const project of ["tsconfig.json", "tsconfig.node.json", "tsconfig.browser.json"])
    step("tsc", ["--project", project]);

  ensureRust();
  const clippy = (cwd: string, ...args: string[]) =>
    step("cargo", ["clippy", "--locked", "--all-targets", ...args, "--", "-D", "warnings"], { cwd });
  const benchCrates = globSync("bench/wasm/*/Cargo.toml", { cwd: ROOT }).map((manifest) =>
    join(ROOT, dirname(manifest)),
  );
  for (const cwd of [WASM, ...benchCrates]) step("cargo", ["fmt", "--all", "--check"], { cwd });
  clippy(WASM, "--workspace");
  clippy(WASM, "--workspace", "--exclude", "merlon-train", ...FOR_WASM);
  for (const crate of benchCrates) clippy(crate, ...FOR_WASM);
  say("Biome, tsc, rustfmt and clippy found nothing");
  return 0;
});
