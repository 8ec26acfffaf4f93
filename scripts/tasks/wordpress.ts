import { exitWith, foreground } from "../toolchain/shell.mjs";

await exitWith(() => foreground("vitest", ["run", "--project", "wordpress", ...process.argv.slice(2)]));
