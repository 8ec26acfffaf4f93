// Runs the engine in a Web Worker, where drawing the page cannot delay a timestamp.
import { type Phase, type Result, runSpeedTest } from "../engine.ts";

export type Order = { maxBytes: number } | "cancel";

export interface Update {
  result: Result;
  /** Absent once the test has ended. */
  phase?: Phase;
}

const tell = (update: Update) => postMessage(update);
let running: AbortController | undefined;

addEventListener("message", async ({ data }: MessageEvent<Order>) => {
  running?.abort();
  if (data === "cancel") return;
  running = new AbortController();
  const result = await runSpeedTest(location.href, {
    maxBytes: data.maxBytes,
    signal: running.signal,
    store: true,
    // On a small device, drawing would show in the idle pings as latency and jitter.
    onProgress: (result, phase) => phase !== "idle" && tell({ result, phase }),
  });
  tell({ result });
});
