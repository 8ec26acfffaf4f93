import { buildWasm } from "../build/wasm.ts";
import { exitWith } from "../toolchain/shell.mjs";

await exitWith(async () => {
  buildWasm();
  return 0;
});
