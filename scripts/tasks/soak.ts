import { exitWith, foreground } from "../toolchain/shell.mjs";

const ONE_AT_A_TIME = ["--no-file-parallelism", "--silent=false"];

await exitWith(() =>
  foreground("vitest", ["run", "--project", "soak", ...ONE_AT_A_TIME, ...process.argv.slice(2)]),
);
