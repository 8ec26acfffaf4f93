// The CPU time of storing large bodies, and of serving ranges of them.

import { randomBytes } from "node:crypto";
import { startOrigin } from "../tests/support/origin.ts";
import { serve } from "../tests/support/serve.ts";
import { sleep } from "../tests/support/wait.ts";
import { cpuTime, edgeProcessOf, hasCpuClock, withoutCpuClock } from "./cpu.ts";
import { type BenchOptions, median, type Section } from "./report.ts";

const MB = 2 ** 20;
const FILE = randomBytes(15 * MB);
const TEXT = Buffer.from(
  Array.from({ length: 8000 }, (_, n) => `.c${n}{top:${(n * 7919) % 997}px}`).join(""),
);
const WARM_UP_ROUNDS = 3;
const title = "Large files";

interface Case {
  /** Gets a number that no other request has. */
  path(unique: number): string;
  headers?: Record<string, string>;
  body: Buffer;
  /** How Cache-Status must end. */
  status: RegExp;
}

const file = (bytes: number) => FILE.subarray(0, bytes);
const passed = (bytes: number): Case => ({
  path: () => `/private/${bytes}`,
  body: file(bytes),
  status: /=private$/,
});
const filled = (bytes: number): Case => ({
  path: (n) => `/public/${bytes}?${n}`,
  body: file(bytes),
  status: /stored; detail=cold$/,
});
/** A new folder each time, so nothing says that its origin is quick, and all of it passes through the buffer. */
const streamed = (bytes: number): Case => ({ ...filled(bytes), path: (n) => `/public-${n}/${bytes}` });
const whole = (bytes: number): Case => ({
  path: () => `/public/${bytes}`,
  body: file(bytes),
  status: /hit;/,
});
const part = (start: number, end: number): Case => ({
  ...whole(FILE.length),
  headers: { range: `bytes=${start}-${end === FILE.length ? "" : end - 1}` },
  body: FILE.subarray(start, end),
});

const FILLS: [string, Case, Case][] = [
  ...[0.5, 1.5, 5, 15].map((size): [string, Case, Case] => [
    `${size} MB`,
    filled(size * MB),
    passed(size * MB),
  ]),
  ...[2, 5].map((size): [string, Case, Case] => [
    `${size} MB, all streamed`,
    streamed(size * MB),
    passed(size * MB),
  ]),
];
const RANGES: [string, Case, Case][] = [
  ["All 15 MB", part(0, FILE.length), whole(FILE.length)],
  ["The last 5 MB", part(10 * MB, FILE.length), whole(5 * MB)],
  ["1.5 MB from the middle", part(7 * MB, 8.5 * MB), whole(1.5 * MB)],
  ["1 KB near the end; a file this small is in memory", part(14 * MB, 14 * MB + 1024), whole(1024)],
];
const COMPRESSED: Case = {
  path: (n) => `/text/16384?${n}`,
  body: TEXT.subarray(0, 16_384),
  status: /stored; detail=cold$/,
};

export async function run({ quick }: BenchOptions): Promise<Section> {
  if (!hasCpuClock()) return withoutCpuClock(title);
  const origin = await startOrigin(({ url }, response) => {
    const [, kind, bytes] = url.split(/[/?]/);
    response.setHeader("cache-control", kind === "private" ? "private" : "max-age=3600");
    response.setHeader("content-type", kind === "text" ? "text/css" : "video/mp4");
    response.end((kind === "text" ? TEXT : FILE).subarray(0, Number(bytes)));
  });
  const merlon = await serve({ origin: origin.url });
  try {
    const edge = edgeProcessOf(merlon.running.child.pid);
    const cpuMs = () => cpuTime(edge);
    const cases = [...[...FILLS, ...RANGES].flatMap(([, ...pair]) => pair), COMPRESSED];
    const times = new Map(cases.map((each) => [each, [] as number[]]));
    let unique = 0;
    for (let round = -WARM_UP_ROUNDS; round < (quick ? 5 : 15); round++) {
      for (const [{ path, headers, body, status }, samples] of times) {
        const before = cpuMs();
        const response = await merlon.raw(path(unique++), { headers });
        // The store is written after the response has ended.
        await sleep(40);
        if (round < 0) continue;
        samples.push(cpuMs() - before);
        const cacheStatus = response.headers["cache-status"];
        if (!response.body.equals(body) || !status.test(cacheStatus))
          throw new Error(`${path(0)} got a wrong answer: ${cacheStatus}`);
      }
    }
    const ms = (each: Case) => median(times.get(each) ?? []);
    const rows = (pairs: typeof FILLS) =>
      pairs.map(([label, ours, base]) => [label, ms(ours), ms(base), ms(ours) / ms(base)]);
    return {
      title,
      method: `The CPU time of the whole workerd process for one request to \`merlon serve\` with its defaults, in ms, as the median of
interleaved rounds with every body checked. It includes the sockets and the disk, which on Cloudflare are not the Worker's work.
Storing the largest text that Merlon compresses on Cloudflare, 16 KB, takes ${ms(COMPRESSED).toFixed(1)} ms.`,
      tables: [
        {
          caption: `A miss that is stored, against the same bytes passed through. The target is at most 3x. From a slow origin a body is
streamed through the Worker's script, which costs more; \`stream_mb\` bounds that.`,
          columns: ["Body", "Stored", "Passed through", "Ratio"],
          rows: rows(FILLS),
        },
        {
          caption:
            "A range of a stored 15 MB file, against a stored file of the same size. The target is at most 1.5x.",
          columns: ["Bytes", "Range", "Whole", "Ratio"],
          rows: rows(RANGES),
        },
      ],
    };
  } finally {
    await merlon.stop();
    await origin.close();
  }
}
