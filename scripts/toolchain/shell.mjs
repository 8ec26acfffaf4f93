// Shared by the launcher and the tasks, so it must run on Node 20.
import { spawn, spawnSync } from "node:child_process";
import { constants } from "node:os";
import { delimiter, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
export const TOOLCHAIN = join(ROOT, ".toolchain");

/** A failure that the user can mend; it is printed without a stack. */
export class SetupError extends Error {}

/** Set-up talks on standard error, since standard output may be a command's result. */
export function say(/** @type {string} */ message) {
  console.error(`merlon: ${message}`);
}

export function prependToPath(/** @type {string} */ directory) {
  process.env.PATH = `${directory}${delimiter}${process.env.PATH}`;
}

/**
 * What a command prints, or undefined if it is absent or fails.
 * @param {string} command
 * @param {string[]} args
 */
export function outputOf(command, args) {
  const result = spawnSync(command, args, { encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] });
  return result.status === 0 ? result.stdout.trim() : undefined;
}

/**
 * Runs one set-up or build step to its end, with all its output on standard error.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnSyncOptions} [options]
 */
export function step(command, args, options = {}) {
  const result = spawnSync(command, args, { cwd: ROOT, stdio: ["ignore", 2, 2], ...options });
  if (result.status === 0) return;
  const cause = result.error?.message ?? `it ended with ${result.signal ?? `status ${result.status}`}`;
  throw new SetupError(`\`${[command, ...args].join(" ")}\` failed: ${cause}`);
}

/**
 * Hands the terminal to a command, passes signals on to it, and resolves to its exit status.
 * @param {string} command
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 * @returns {Promise<number>}
 */
export function foreground(command, args, options = {}) {
  const child = spawn(command, args, { cwd: ROOT, stdio: "inherit", ...options });
  /** @type {NodeJS.Signals[]} */
  const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
  const forward = (/** @type {NodeJS.Signals} */ signal) => child.kill(signal);
  for (const signal of signals) process.on(signal, forward);
  return new Promise((resolve, reject) => {
    child.on("error", (error) => reject(new SetupError(`cannot run ${command}: ${error.message}`)));
    child.on("exit", (status, signal) => {
      for (const name of signals) process.off(name, forward);
      resolve(signal ? 128 + constants.signals[signal] : (status ?? 1));
    });
  });
}

/**
 * Installs conda-forge packages into `.toolchain/<name>`.
 * @param {string} name
 * @param {string[]} packages
 */
export function installFromCondaForge(name, packages) {
  const prefix = join(TOOLCHAIN, name);
  step("micromamba", [
    "create",
    "-q",
    "-y",
    "-p",
    prefix,
    "--override-channels",
    "-c",
    "conda-forge",
    ...packages,
  ]);
}

export const hasMicromamba = () => outputOf("micromamba", ["--version"]) !== undefined;

/** Runs a program's main function and turns its result or its SetupError into the exit status. */
export async function exitWith(/** @type {() => Promise<number>} */ main) {
  endWithParent();
  try {
    process.exitCode = await main();
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    say(error.message);
    process.exitCode = 1;
  }
}

/** A parent that is killed outright passes on no signal, and would leave a server holding its port. */
function endWithParent() {
  const parent = process.ppid;
  const watch = setInterval(() => {
    if (process.ppid === parent) return;
    clearInterval(watch);
    say("stopping, since the process that started this one has ended.");
    process.kill(process.pid, "SIGTERM");
  }, 250).unref();
}
