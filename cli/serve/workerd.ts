import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { UserError } from "../command.ts";

const KILL_AFTER_MS = 10_000;

export interface Workerd {
  pid: number;
  /** The port of each socket, by name. */
  ports: Record<string, number>;
  /** Resolves, to how it ended, once the process is gone. */
  exited: Promise<string>;
  /** Lets requests in flight finish, for a while, and then makes sure. */
  stop(): Promise<void>;
}

/** Starts workerd and resolves once all the named sockets listen. */
export async function startWorkerd(
  configFile: string,
  sockets: readonly string[],
  env: Record<string, string | undefined> = {},
): Promise<Workerd> {
  const binary: string = createRequire(import.meta.url)("workerd").default;
  // In a process group of its own, so that Ctrl-C reaches only us and we can flush first.
  const child = spawn(binary, ["serve", "--experimental", "--control-fd=3", configFile], {
    env: { ...process.env, ...env },
    stdio: ["ignore", "inherit", "inherit", "pipe"],
    detached: true,
  });
  const exited = once(child, "exit").then(([status, signal]) => signal ?? `status ${status}`);
  const watchdog = killWithUs(child);
  const gone = exited.finally(() => watchdog?.kill());

  const ports: Record<string, number> = {};
  for await (const line of createInterface({ input: child.stdio[3] as Readable })) {
    const message = JSON.parse(line);
    if (message.event === "listen") ports[message.socket] = message.port;
    if (sockets.every((name) => name in ports)) return { pid: child.pid ?? 0, ports, exited: gone, stop };
  }
  throw new UserError(`workerd did not start (${await gone}). Its own message is above.`);

  async function stop(): Promise<void> {
    child.kill("SIGTERM");
    // One abandoned request can hold workerd for a minute.
    const timer = setTimeout(() => child.kill("SIGKILL"), KILL_AFTER_MS);
    await gone;
    clearTimeout(timer);
  }
}

/** After `kill -9` we can do nothing, but our end of this pipe closes, and a shell can wait for that. */
function killWithUs({ pid }: ChildProcess): ChildProcess | undefined {
  if (process.platform === "win32" || pid === undefined) return undefined;
  return spawn("/bin/sh", ["-c", 'read _; kill -9 "$1"', "merlon-watchdog", String(pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
}
