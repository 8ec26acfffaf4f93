// The speed test and Cloudflare's client, each against links whose true figures are known.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Browser, Page } from "puppeteer-core";
import { startServer } from "../cli/serve/server.ts";
import { launchBrowser } from "../scripts/toolchain/chromium.ts";
import type { Figures, Result } from "../speedtest/engine.ts";
import type { BenchOptions, Section, Table } from "./report.ts";
import { type LinkShape, openLink, QUEUE_MS } from "./speedtest/link.ts";
import { save, untilEnded } from "./speedtest/page.ts";
import { runPeer } from "./speedtest/peer.ts";

/** The links of a group cost little CPU, and so run side by side. */
const LINK_GROUPS: LinkShape[][] = [
  [
    { downMbit: 5, upMbit: 1, roundTripMs: 80, jitterMs: 8 },
    { downMbit: 50, upMbit: 10, roundTripMs: 20, jitterMs: 2 },
    { downMbit: 50, upMbit: 10, roundTripMs: 150, jitterMs: 10 },
  ],
  [{ downMbit: 200, upMbit: 50, roundTripMs: 10, jitterMs: 1 }],
];

/** All the links reach the server from one address. */
const CONFIG = 'origin = "none"\n[speedtest]\nenabled = true\nmegabytes_per_minute = 100000\n';

const METHOD = `
Merlon's page and Cloudflare's client (\`@cloudflare/speedtest\`, with its default schedule) each run once in Chromium
against \`merlon serve\`, through a proxy on loopback that imposes a known bandwidth, round trip and jitter, with a
${QUEUE_MS} ms queue and no loss. The three slower links run side by side. Errors are against the link's setting, and
"queue" is how far latency rose under load. Time runs from the start to the result, and data is what crossed the link.
The browser, the link and the server share one machine, so the figures hold only if it is otherwise idle.`;

type Measured = Omit<Figures, "downloadJitter" | "uploadJitter">;

interface Client {
  name: string;
  /** Runs a test in the open page, and resolves, as soon as it has ended, to a way of reading its figures. */
  test(page: Page, site: string): Promise<() => Promise<Measured>>;
}

interface Run {
  client: Client;
  shape: LinkShape;
  figures: Measured;
  seconds: number;
  bytes: number;
}

const MERLON: Client = {
  name: "Merlon",
  async test(page) {
    await page.click("::-p-text(Start test)");
    await untilEnded(page);
    return async () => {
      const result: Result = JSON.parse(await save(page, "JSON"));
      if (result.status !== "complete") throw new Error(`the test was ${result.status}: ${result.problems}`);
      return result;
    };
  },
};

const PEER: Client = {
  name: "Cloudflare",
  async test(page, site) {
    const summary = await runPeer(page, site);
    return async () => ({
      download: summary.download ?? null,
      upload: summary.upload ?? null,
      latency: summary.latency ?? null,
      jitter: summary.jitter ?? null,
      downloadLatency: summary.downLoadedLatency ?? null,
      uploadLatency: summary.upLoadedLatency ?? null,
    });
  },
};

export async function run({ quick }: BenchOptions): Promise<Section> {
  const folder = mkdtempSync(join(tmpdir(), "merlon-bench-"));
  const configPath = join(folder, "merlon.toml");
  writeFileSync(configPath, CONFIG);
  const options = { configPath, host: "127.0.0.1", port: 0, data: join(folder, "data") };
  const browser = await launchBrowser();
  const server = await startServer(options);
  try {
    const ours = await onEveryLink(browser, server.url, MERLON, false);
    const theirs = quick ? [] : await onEveryLink(browser, server.url, PEER, false);
    const withSlowStart = await onEveryLink(browser, server.url, MERLON, true);
    return {
      title: "Speed test",
      method: METHOD + (quick ? " A quick run leaves out Cloudflare's client." : ""),
      tables: [
        table(
          "Without slow start:",
          ours.flatMap((one, index) => [one, ...theirs.slice(index, index + 1)]),
        ),
        table("With slow start, from ten packets on each new or idle connection:", withSlowStart),
      ],
      ratios: theirs.map(({ shape, seconds }, index) => ({
        label: `Cloudflare's speed test at ${nameOf(shape)}`,
        times: seconds / (ours[index]?.seconds ?? Number.NaN),
      })),
    };
  } finally {
    await browser.close();
    await server.stop();
    rmSync(folder, { recursive: true });
  }
}

async function onEveryLink(
  browser: Browser,
  site: string,
  client: Client,
  slowStart: boolean,
): Promise<Run[]> {
  const runs: Run[] = [];
  for (const group of LINK_GROUPS) {
    // Opening a page is heavy work, so all are open before any test starts.
    const ready = await Promise.all(group.map((shape) => openPage(browser, site, { ...shape, slowStart })));
    try {
      const ended = await Promise.all(
        ready.map(async ({ page, link, shape }) => {
          const [start, bytesBefore] = [performance.now(), link.bytes()];
          const read = await client.test(page, link.url);
          return {
            read,
            shape,
            seconds: (performance.now() - start) / 1000,
            bytes: link.bytes() - bytesBefore,
          };
        }),
      );
      for (const { read, ...rest } of ended) runs.push({ ...rest, client, figures: await read() });
    } finally {
      for (const { page, link } of ready) await page.browserContext().close().finally(link.close);
    }
  }
  return runs;
}

async function openPage(browser: Browser, site: string, shape: LinkShape) {
  const link = await openLink(site, shape);
  // A context has a window of its own, so no page is throttled as a hidden tab.
  const page = await (await browser.createBrowserContext()).newPage();
  await page.goto(`${link.url}/_merlon/speed/`, { waitUntil: "networkidle2" });
  return { page, link, shape };
}

const nameOf = ({ downMbit, upMbit, roundTripMs }: LinkShape) =>
  `${downMbit}/${upMbit} Mbit/s, ${roundTripMs} ms`;

function table(caption: string, runs: Run[]): Table {
  const columns = [
    "Link",
    "Jitter",
    "Client",
    "Download error",
    "Upload error",
    "Latency error",
    "Jitter error",
  ];
  return { caption, columns: [...columns, "Queue down", "Queue up", "Time", "Data"], rows: runs.map(row) };
}

function row({ client, shape, figures, seconds, bytes }: Run): string[] {
  const signed = (value: number) =>
    value.toLocaleString("en-US", {
      signDisplay: "exceptZero",
      minimumFractionDigits: 1,
      maximumFractionDigits: 1,
    });
  const rateError = (value: number | null, mbit: number) =>
    value === null ? "none" : `${signed((value / (mbit * 1e6) - 1) * 100)}%`;
  const above = (value: number | null, base: number | null) =>
    value === null || base === null ? "none" : `${signed(value - base)} ms`;
  return [
    nameOf(shape),
    `${shape.jitterMs} ms`,
    client.name,
    rateError(figures.download, shape.downMbit),
    rateError(figures.upload, shape.upMbit),
    above(figures.latency, shape.roundTripMs),
    above(figures.jitter, shape.jitterMs),
    above(figures.downloadLatency, figures.latency),
    above(figures.uploadLatency, figures.latency),
    `${seconds.toFixed(1)} s`,
    `${(bytes / 1e6).toFixed(1)} MB`,
  ];
}
