import { DEFAULT_DEADLINE_MS, DEFAULT_MAX_BYTES, type Result, runSpeedTest } from "../../speedtest/engine.ts";
import {
  formatBytes,
  formatWithUnit,
  MAY_BE_LOW,
  MEASURE_NAMES,
  MEASURES,
  NOT_MEASURED,
  toCsv,
} from "../../speedtest/format.ts";
import { speedTestUrl } from "../../speedtest/server.ts";
import { defineCommand, UserError, wholeNumber } from "../command.ts";

const DEFAULT_MEGABYTES = String(DEFAULT_MAX_BYTES / 1e6);
const DEFAULT_SECONDS = String(DEFAULT_DEADLINE_MS / 1000);
const CLEAR_LINE = "\r\x1b[K";
const INTERRUPTED = 130;
const LINGER_MS = 500;

export const command = defineCommand({
  help: `
Usage: merlon speedtest URL [--json | --csv] [--max-megabytes N] [--deadline SECONDS] [--no-store]

Measures the link to a Merlon site that has [speedtest] enabled. URL is the site or its /_merlon/speed/ page.
Exits with 1 if the test could not be finished, after printing what was measured.

  --json              One object: bandwidths in bit/s, times in ms, and null for what was not measured
  --csv               Every sample
  --max-megabytes N   The most data to use. Default: ${DEFAULT_MEGABYTES}
  --deadline SECONDS  When to stop with what has been measured. Default: ${DEFAULT_SECONDS}
  --no-store          Keep the result out of the site's statistics

Example:
  merlon speedtest https://example.com --json`,
  options: {
    json: { type: "boolean" },
    csv: { type: "boolean" },
    "max-megabytes": { type: "string", default: DEFAULT_MEGABYTES },
    deadline: { type: "string", default: DEFAULT_SECONDS },
    "no-store": { type: "boolean" },
  },
  positionals: [1, 1],

  async run(options, [address = ""]) {
    if (options.json && options.csv) throw new UserError("Choose one of --json and --csv.");
    const url = parseAddress(address);
    const maxBytes = wholeNumber("max-megabytes", options["max-megabytes"], 1, 100_000) * 1e6;
    const deadlineMs = wholeNumber("deadline", options.deadline, 1, 600) * 1000;
    const interrupt = new AbortController();
    process.once("SIGINT", () => interrupt.abort());
    const live = process.stderr.isTTY;

    if (!options.json && !options.csv)
      console.error(`Testing ${url}, with at most ${formatBytes(maxBytes)}.`);
    const result = await runSpeedTest(url, {
      maxBytes,
      deadlineMs,
      signal: interrupt.signal,
      store: !options["no-store"],
      onProgress(soFar, phase) {
        const measure = phase === "idle" ? "latency" : phase;
        const value = soFar[measure] === null ? "..." : formatWithUnit(measure, soFar[measure]);
        if (live) process.stderr.write(`${CLEAR_LINE}${MEASURE_NAMES[measure]} ${value}`);
      },
    });
    if (live) process.stderr.write(CLEAR_LINE);

    if (options.json) console.log(JSON.stringify(result));
    else if (options.csv) process.stdout.write(toCsv(result.samples));
    else if (result.status !== "failed") console.log(describe(result));
    for (const problem of result.problems) console.error(problem);
    if (!options.json) {
      for (const direction of result.mayBeLow)
        console.error(`${MEASURE_NAMES[direction]}: ${MAY_BE_LOW.toLowerCase()}.`);
    }
    // On a dead link Node would wait for ever for the WebSocket's closing handshake.
    process.stdout.write("", () => setTimeout(process.exit, LINGER_MS).unref());
    if (result.status === "cancelled") return INTERRUPTED;
    return result.status === "complete" ? 0 : 1;
  },
});

function parseAddress(address: string): URL {
  try {
    return speedTestUrl(address);
  } catch {
    throw new UserError(
      `"${address}" is not an address such as https://example.com or http://127.0.0.1:8787.`,
    );
  }
}

function describe(result: Result): string {
  const ratings = Object.entries(result.ratings).map(([use, rating]) => [
    `For ${use}`,
    rating ?? NOT_MEASURED,
  ]);
  const rows = [
    ...MEASURES.map((measure) => [MEASURE_NAMES[measure], formatWithUnit(measure, result[measure])]),
    ...ratings,
    ["Used", `${formatBytes(result.bytes)} in ${(result.duration / 1000).toFixed(1)} s`],
  ];
  return rows.map(([name = "", value]) => `${name.padEnd(27)}${value}`).join("\n");
}
