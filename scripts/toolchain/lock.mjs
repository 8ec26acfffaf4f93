// Two scripts that start at once must not both install into one folder. It runs on Node 20.
import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { say, TOOLCHAIN } from "./shell.mjs";

const POLL_MS = 200;

/**
 * Runs `install` unless `isInstalled`, which is asked again after any wait for another process.
 * @param {() => boolean} isInstalled
 * @param {() => void} install
 */
export function installOnce(isInstalled, install, folder = TOOLCHAIN) {
  if (isInstalled()) return;
  mkdirSync(folder, { recursive: true });
  const lock = join(folder, "installing");
  for (let waits = 0; !take(lock); waits++) {
    if (waits === 1) say(`waiting for another install to finish. If none is running, remove ${lock}`);
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, POLL_MS);
  }
  try {
    if (!isInstalled()) install();
  } finally {
    rmSync(lock);
  }
}

/** The lock is a link to its holder's process id, since making a link is one step. */
function take(/** @type {string} */ lock) {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0);
  } catch (error) {
    if (codeOf(error) === "ESRCH") rmSync(lock, { force: true });
  }
  return false;
}

const codeOf = (/** @type {unknown} */ error) => /** @type {NodeJS.ErrnoException} */ (error).code;
