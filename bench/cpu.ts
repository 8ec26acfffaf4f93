// A process's CPU time, which other work on the machine disturbs far less than it does a rate.
import { execFileSync } from "node:child_process";
import { existsSync, globSync, readFileSync } from "node:fs";
import type { Section } from "./report.ts";

export const hasCpuClock = () => existsSync("/proc/self/schedstat");

export const withoutCpuClock = (title: string): Section => ({
  title,
  method: "It was left out of this run, since CPU time is read from Linux's /proc.",
  tables: [],
});

/** What all of a process's threads have used, in ms. */
export function cpuTime(pid: number): number {
  return globSync(`/proc/${pid}/task/*/schedstat`).reduce(
    (sum, path) => sum + Number.parseInt(readFileSync(path, "utf8"), 10) / 1e6,
    0,
  );
}

/** The workerd that answers requests, of those that a `merlon serve` started. */
export function edgeProcessOf(server: number): number {
  const lines = execFileSync("ps", ["-A", "-ww", "-o", "ppid=,pid=,args="], { encoding: "utf8" });
  const [, edge] =
    new RegExp(`^ *${server} +(\\d+) .*workerd .*(?<!objects)\\.capnp$`, "m").exec(lines) ?? [];
  if (!edge) throw new Error("workerd is not among the server's processes");
  return Number(edge);
}
