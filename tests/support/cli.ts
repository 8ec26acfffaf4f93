import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");

const scratch = mkdtempSync(join(tmpdir(), "merlon-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A new folder that holds these files, and is removed when the process ends. */
export function folderWith(files = {}) {
  const folder = mkdtempSync(join(scratch, "case-"));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Starts a program, and gathers what it prints in `stdout` and `stderr`. */
export function start(program, args, { cwd = ROOT, env = {}, ...options } = {}) {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, ...options });
  const running = { child, stdout: "", stderr: "", status: undefined, ended: false };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      running[stream] += text;
    });
  }
  running.done = once(child, "close").then(([status]) => Object.assign(running, { status, ended: true }));
  return running;
}

export const startMerlon = (args, { checkout = ROOT, ...options } = {}) =>
  start(process.execPath, [join(checkout, "cli/bin.ts"), ...args], options);

/** Runs `merlon ARGS` to its end, and resolves to `{ status, stdout, stderr }`. */
export function merlon(args, { input = "", ...options } = {}) {
  const running = startMerlon(args, options);
  running.child.stdin.end(input);
  return running.done;
}
