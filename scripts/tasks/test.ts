import { join } from "node:path";
import { buildAll } from "../build/all.ts";
import { buildWasm, isWasmFresh, WASM } from "../build/wasm.ts";
import { ensureBrowser } from "../toolchain/browser.ts";
import { exitWith, foreground, SetupError, step } from "../toolchain/shell.mjs";

await exitWith(async () => {
  if (!isWasmFresh())
    throw new SetupError(
      "wasm/pkg is older than the Rust sources. Run `npm run build:wasm` and commit the result.",
    );
  await ensureBrowser();
  buildWasm({ outDir: join(WASM, "target/from-source") });
  await buildAll();
  // The engine's tests run as Wasm with SIMD128, as it ships. The trainer is a native program.
  const cargo = { cwd: WASM, stdio: "inherit" } as const;
  step(
    "cargo",
    ["test", "--locked", "--workspace", "--exclude", "merlon-train", "--target", "wasm32-unknown-unknown"],
    cargo,
  );
  step("cargo", ["test", "--locked", "--package", "merlon-train"], cargo);
  return foreground("vitest", ["run", "--project", "worker", "--project", "node", ...process.argv.slice(2)]);
});
