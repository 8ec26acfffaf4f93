// How fast `merlon replay` reads a log, and whether its memory follows the log's length.
import { execFile } from "node:child_process";
import { createWriteStream, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { createGzip } from "node:zlib";
import { PACKAGE_ROOT } from "../cli/package.ts";
import type { BenchOptions, Section } from "./report.ts";

const START = Date.UTC(2026, 0, 1);
const AGENT =
  "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36";
const REPORT_MEMORY =
  'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Of each hundred, one is blocked and five count toward a rate limit. No two share an address or a URL. */
function visit(index: number) {
  const kind = index % 100;
  const path = kind === 0 ? "/admin/orders" : kind <= 5 ? "/login" : `/products/${index % 5000}`;
  return {
    ip: `10.${index >> 16}.${(index >> 8) & 255}.${index & 255}`,
    method: path === "/login" ? "POST" : "GET",
    target: `${path}?page=${index}`,
    date: new Date(START + index * 50),
  };
}

function accessLine(index: number): string {
  const { ip, method, target, date } = visit(index);
  const [, day, month, year, clock] = date.toUTCString().split(" ");
  const time = `${day}/${month}/${year}:${clock} +0000`;
  return `${ip} - - [${time}] "${method} ${target} HTTP/1.1" 200 512 "https://example.com/" "${AGENT}"\n`;
}

function logpushLine(index: number): string {
  const { ip, method, target, date } = visit(index);
  const request = { ClientRequestMethod: method, ClientRequestURI: target, ClientRequestUserAgent: AGENT };
  return `${JSON.stringify({ ClientIP: ip, ...request, EdgeStartTimestamp: date, EdgeResponseStatus: 200 })}\n`;
}

function harPiece(index: number, count: number): string {
  const { method, target, date } = visit(index);
  const request = {
    method,
    url: `https://example.com${target}`,
    headers: [{ name: "user-agent", value: AGENT }],
  };
  const entry = JSON.stringify({ startedDateTime: date, request, response: { status: 200 } });
  return `${index === 0 ? '{"log":{"entries":[' : ","}${entry}${index === count - 1 ? "]}}" : ""}`;
}

async function measure(file: string, write: typeof harPiece, count: number) {
  function* chunks() {
    for (let start = 0; start < count; start += 1000)
      yield Array.from({ length: 1000 }, (_, offset) => write(start + offset, count)).join("");
  }
  await pipeline(chunks, createGzip({ level: 1 }), createWriteStream(file));
  const began = performance.now();
  const args = ["--import", REPORT_MEMORY, "cli/bin.ts", "replay", file, "--json"];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { cwd: PACKAGE_ROOT });
  const seconds = (performance.now() - began) / 1000;

  const { requests, rules } = JSON.parse(stdout) as {
    requests: number;
    rules: { id: string; count: number }[];
  };
  if (requests !== count || rules.find(({ id }) => id === "hide-admin")?.count !== count / 100)
    throw new Error(`replay gave a wrong answer: ${stdout}`);
  return [count, count / seconds, Number(stderr.trim().split("\n").at(-1)) / 1024];
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const cases = [
    ["Access log", accessLine, 100_000],
    ["Access log", accessLine, 1_000_000],
    ["Logpush", logpushLine, 200_000],
    ["HAR", harPiece, 100_000],
  ] as const;
  const folder = mkdtempSync(join(tmpdir(), "merlon-replay-"));
  const rows = [];
  try {
    for (const [format, write, count] of cases)
      rows.push([format, ...(await measure(join(folder, "log.gz"), write, quick ? count / 10 : count))]);
  } finally {
    rmSync(folder, { recursive: true });
  }
  return {
    title: "Replaying a log",
    method:
      "`merlon replay` with this repository's `merlon.toml`, over a generated, gzipped log in which no two requests " +
      "share a URL. Each row is one run of the whole command, start-up included, with its counts checked.",
    tables: [{ columns: ["Format", "Requests", "Requests a second", "Peak memory (MB)"], rows }],
  };
}
