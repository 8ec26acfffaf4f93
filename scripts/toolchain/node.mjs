import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { installOnce } from "./lock.mjs";
import {
  hasMicromamba,
  installFromCondaForge,
  outputOf,
  prependToPath,
  ROOT,
  SetupError,
  say,
  step,
  TOOLCHAIN,
} from "./shell.mjs";

/** wrangler needs 22.19, which also runs TypeScript as it is. */
function serves(/** @type {string | undefined} */ version) {
  const [major = 0, minor = 0] = (version ?? "").replace("v", "").split(".").map(Number);
  return major >= 24 || (major === 22 && minor >= 19);
}

/** Finds or installs a Node that is new enough, puts it on PATH and returns its path. */
export function ensureNode() {
  if (serves(process.version)) return process.execPath;
  const installed = join(TOOLCHAIN, "node/bin/node");
  installOnce(
    () => serves(outputOf(installed, ["--version"])),
    () => {
      if (!hasMicromamba()) {
        throw new SetupError(
          `Node ${process.version} is too old. Install Node 24 (or 22.19 and later), then run this again.`,
        );
      }
      say(`Node ${process.version} is too old for wrangler; installing Node 24 into .toolchain/`);
      installFromCondaForge("node", ["nodejs=24"]);
    },
  );
  prependToPath(dirname(installed));
  return installed;
}

/** Installs the npm packages unless those of this very lockfile are there already. */
export function ensurePackages() {
  const stamp = join(ROOT, "node_modules/.lockfile-hash");
  const wanted = createHash("sha256")
    .update(readFileSync(join(ROOT, "package-lock.json")))
    .digest("hex");
  installOnce(
    () => existsSync(stamp) && readFileSync(stamp, "utf8") === wanted,
    () => {
      if (!npmHasJustInstalled()) {
        say("installing npm packages");
        step("npm", [
          "ci",
          "--include=dev",
          "--ignore-scripts",
          "--no-dry-run",
          "--no-audit",
          "--no-fund",
          "--loglevel=error",
        ]);
      }
      writeFileSync(stamp, wanted);
    },
  );
}

/** `npm install` runs our `prepare` script last. */
function npmHasJustInstalled() {
  const { npm_lifecycle_event: event, npm_command: command } = process.env;
  return (
    event === "prepare" &&
    (command === "ci" || command === "install") &&
    existsSync(join(ROOT, "node_modules/esbuild"))
  );
}
