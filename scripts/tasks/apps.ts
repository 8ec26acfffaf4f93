import { exitWith, foreground } from "../toolchain/shell.mjs";

await exitWith(() =>
  foreground("vitest", ["run", "--project", "apps", "--maxWorkers", "1", ...process.argv.slice(2)]),
);
