import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { UserError } from "../command.ts";

const KILL_AFTER_MS = 10_000;
const START_DEADLINE_MS = 60_000;
const CONTROL_FD = 3;

export interface WorkerdOptions {
  env?: Record<string, string | undefined>;
  /** Listening sockets for it to inherit, by name. */
  fds?: Record<string, number>;
  /** Reads what it prints. Default: it prints where we do. */
  read?: (stdout: Readable, stderr: Readable) => void;
  /** Ends it if it is still starting. */
  signal?: AbortSignal;
}

export interface Workerd {
  pid: number;
  /** The port of each socket, by name. */
  ports: Record<string, number>;
  /** Resolves, to how it ended, once the process is gone and all that it printed has been read. */
  exited: Promise<string>;
  /** SIGTERM makes it take no more connections, and end once those that it has are finished. */
  kill(signal: "SIGTERM" | "SIGKILL"): void;
  /** Lets requests in flight finish, for a while, and then makes sure. */
  stop(withinMs?: number): Promise<void>;
}

/** Starts workerd and resolves once all the named sockets listen. */
export async function startWorkerd(
  configFile: string,
  sockets: readonly string[],
  { env, fds = {}, read, signal }: WorkerdOptions = {},
): Promise<Workerd> {
  signal?.throwIfAborted();
  const binary: string = createRequire(import.meta.url)("workerd").default;
  const inherited = Object.keys(fds).map((name, index) => `--socket-fd=${name}=${CONTROL_FD + 1 + index}`);
  const output = read ? "pipe" : "inherit";
  // In a process group of its own, so that Ctrl-C reaches only us and we can flush first.
  const child = spawn(
    binary,
    ["serve", "--experimental", `--control-fd=${CONTROL_FD}`, ...inherited, configFile],
    {
      env: { ...process.env, ...env },
      stdio: ["ignore", output, output, "pipe", ...Object.values(fds)],
      detached: true,
    },
  );
  await once(child, "spawn");
  read?.(child.stdout as Readable, child.stderr as Readable);
  const watchdog = killWithUs(child);
  const exited = once(child, "close")
    .then(([status, killedBy]) => killedBy ?? `status ${status}`)
    .finally(() => watchdog.kill());
  const kill: Workerd["kill"] = (name) => void child.kill(name);

  const giveUp = () => kill("SIGKILL");
  const deadline = setTimeout(giveUp, START_DEADLINE_MS);
  signal?.addEventListener("abort", giveUp);
  const ports: Record<string, number> = {};
  const listening = new Promise<undefined>((resolve) =>
    createInterface({ input: child.stdio[CONTROL_FD] as Readable }).on("line", (line) => {
      const message = JSON.parse(line);
      if (message.event === "listen") ports[message.socket] = message.port;
      if (sockets.every((name) => name in ports)) resolve(undefined);
    }),
  );
  const failure = await Promise.race([listening, exited]);
  clearTimeout(deadline);
  signal?.removeEventListener("abort", giveUp);
  if (failure) throw new UserError(`workerd did not start (${failure}). Its own message is above.`);
  return { pid: child.pid ?? 0, ports, exited, kill, stop };

  async function stop(withinMs = KILL_AFTER_MS): Promise<void> {
    kill("SIGTERM");
    // One abandoned request can hold workerd for a minute.
    const timer = setTimeout(giveUp, withinMs);
    await exited;
    clearTimeout(timer);
  }
}

/** After `kill -9` we can do nothing, but our end of this pipe closes, and a shell can wait for that. */
function killWithUs({ pid }: ChildProcess): ChildProcess {
  return spawn("/bin/sh", ["-c", 'read _; kill -9 "$1"', "merlon-watchdog", String(pid)], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
}
