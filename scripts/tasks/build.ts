import { buildAll } from "../build/all.ts";
import { exitWith } from "../toolchain/shell.mjs";

await exitWith(async () => {
  await buildAll();
  return 0;
});
