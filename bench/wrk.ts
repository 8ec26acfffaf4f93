import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { outputOf, SetupError } from "../scripts/toolchain/shell.mjs";
import { median } from "./report.ts";

/** What Chrome sends with a page's request. */
export const BROWSER_HEADERS = {
  "user-agent":
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/134.0.0.0 Safari/537.36",
  accept: "text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
  "accept-language": "en-US,en;q=0.9",
  "accept-encoding": "gzip, deflate, br, zstd",
  referer: "https://shop.example/category/cameras",
  cookie: "_ga=GA1.2.1650122995.1780804646; theme=dark",
  "sec-fetch-dest": "document",
  "sec-fetch-mode": "navigate",
  "sec-fetch-site": "same-origin",
};

export const CONNECTIONS = 32;

export interface Load {
  url: string;
  headers?: Record<string, string>;
  /** The path of a Lua script. */
  script?: string;
  connections?: number;
}

export const hasWrk = () => outputOf("sh", ["-c", "command -v wrk"]) !== undefined;

/** Runs wrk against loopback. Any error or status above 399 fails the run. */
export async function wrk(
  { url, headers = BROWSER_HEADERS, script, connections = CONNECTIONS }: Load,
  seconds: number,
) {
  if (new URL(url).hostname !== "127.0.0.1") throw new Error(`load goes to loopback only, not to ${url}`);
  const args = [
    "-t1",
    `-c${connections}`,
    `-d${seconds}s`,
    "--latency",
    "--timeout",
    "10s",
    ...(script ? ["-s", script] : []),
  ];
  const lines = Object.entries(headers).flatMap(([name, value]) => ["-H", `${name}: ${value}`]);
  const { stdout } = await promisify(execFile)("wrk", [...args, ...lines, url]);
  const perSecond = Number(/Requests\/sec:\s+([\d.]+)/.exec(stdout)?.[1]);
  if (!(perSecond > 0) || /Non-2xx|Socket errors/.test(stdout))
    throw new SetupError(`wrk saw failures:\n${stdout}`);
  const percentile = (rank: number) => {
    const [, value, unit] = new RegExp(`${rank}%\\s+([\\d.]+)(us|ms|s)`).exec(stdout) ?? [];
    return Number(value) * { us: 0.001, ms: 1, s: 1000 }[unit];
  };
  const requests = Number(/(\d+) requests in/.exec(stdout)?.[1]);
  return { perSecond, p50: percentile(50), p99: percentile(99), requests };
}

/** Requests a second, and latencies in milliseconds. */
export interface Rate {
  perSecond: number;
  p50: number;
  p99: number;
}

/** The median figures of each load. They take turns, so that noise falls on all alike. */
export async function compareLoads<Name extends string>(
  loads: Record<Name, Load>,
  { rounds, seconds, warmUp = 4 }: { rounds: number; seconds: number; warmUp?: number },
): Promise<Record<Name, Rate>> {
  const entries = Object.entries<Load>(loads);
  const runs = entries.map((): Rate[] => []);
  for (const [, load] of entries) await wrk(load, warmUp);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, load]] of entries.entries()) runs[index].push(await wrk(load, seconds));
  }
  const medians = (rates: Rate[]): Rate => {
    const of = (figure: keyof Rate) => median(rates.map((rate) => rate[figure]));
    return { perSecond: of("perSecond"), p50: of("p50"), p99: of("p99") };
  };
  return Object.fromEntries(entries.map(([name], index) => [name, medians(runs[index])])) as Record<
    Name,
    Rate
  >;
}
