import { buildAll } from "../build/all.ts";
import { exitWith } from "../toolchain/shell.mjs";

await exitWith(async () => {
  await buildAll();
  const { main } = await import("../../cli/main.ts");
  return main(process.argv.slice(2));
});
