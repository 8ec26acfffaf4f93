import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { OFFLINE_TOOLS } from "../../scripts/toolchain/offline.mjs";
import { folderWith, ROOT, start } from "./cli.ts";

/** The project's files as they now stand, with nothing built, in a new folder. */
export function copyOfProject({ withPackages = true } = {}) {
  const folder = folderWith();
  const files = execFileSync("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: ROOT,
    encoding: "utf8",
  });
  for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(folder, file));
  if (withPackages) symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  return folder;
}

/** A user's shell: no Rust, none of this project's own commands, and nothing left over from `npm test`. */
const USER_ENV = {
  ...Object.fromEntries(
    Object.keys(process.env)
      .filter((name) => /^(npm_(?!config_)|npm_config_local_prefix|INIT_CWD|VITEST|NODE_ENV)/.test(name))
      .map((name) => [name, undefined]),
  ),
  ...OFFLINE_TOOLS,
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules") && !existsSync(join(folder, "cargo")))
    .join(delimiter),
  NO_COLOR: "1",
};

/** Starts a command line, such as `npx merlon serve`, in a process group that `stop` ends. */
export function startAsUser(cwd, line, env = {}) {
  const running = start("sh", ["-c", `exec ${line}`], {
    cwd,
    env: { ...USER_ENV, ...env },
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  running.stop = () => {
    if (!running.ended) process.kill(-running.child.pid, "SIGTERM");
    return running.done;
  };
  return running;
}

/** Runs a command line that must succeed, and resolves to what it printed on standard output. */
export async function runAsUser(cwd, line) {
  const { status, stdout, stderr } = await startAsUser(cwd, line).done;
  if (status !== 0) throw new Error(`\`${line}\` ended with ${status}:\n${stdout}\n${stderr}`);
  return stdout;
}

export async function freePort() {
  const probe = createServer();
  await once(probe.listen(0, "127.0.0.1"), "listening");
  const { port } = probe.address();
  await new Promise((resolve) => probe.close(resolve));
  return port;
}

/** The size that `wrangler deploy` reports, gzipped, in KiB. */
export const gzipSizeIn = (output) => Number(/gzip: ([\d.]+) KiB/.exec(output)[1]);
