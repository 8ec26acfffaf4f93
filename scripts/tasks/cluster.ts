import { existsSync } from "node:fs";
import { join } from "node:path";
import {
  exitWith,
  foreground,
  hasMicromamba,
  installFromCondaForge,
  outputOf,
  prependToPath,
  SetupError,
  say,
  TOOLCHAIN,
} from "../toolchain/shell.mjs";

const has = (program: string) => outputOf("sh", ["-c", `command -v ${program}`]) !== undefined;

function ensureSeaweedFs(): void {
  if (has("weed")) return;
  const bin = join(TOOLCHAIN, "seaweedfs/bin");
  if (!existsSync(bin)) {
    if (!hasMicromamba())
      throw new SetupError("this needs SeaweedFS's `weed` on PATH, or micromamba to install it.");
    say("installing SeaweedFS");
    installFromCondaForge("seaweedfs", ["seaweedfs=4.18"]);
  }
  prependToPath(bin);
}

await exitWith(() => {
  const missing = ["wrk", "promtool"].filter((program) => !has(program));
  if (missing.length > 0)
    throw new SetupError(
      `this needs ${missing.join(" and ")} on PATH. Debian's packages are wrk and prometheus.`,
    );
  ensureSeaweedFs();
  return foreground("vitest", ["run", "--project", "cluster", "--silent=false", ...process.argv.slice(2)]);
});
