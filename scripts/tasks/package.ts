import { buildAll } from "../build/all.ts";
import { buildPackage } from "../build/package.ts";
import { exitWith } from "../toolchain/shell.mjs";

await exitWith(async () => {
  await buildAll();
  await buildPackage();
  return 0;
});
