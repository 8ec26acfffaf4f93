// Times one fetch from each endpoint that the owner compares. The beacon loads this for a sample of views.
import type { ComparedEndpoint, Probe } from "../worker/speedtest/wire.ts";

/** Bound by the Worker as it serves this script. */
declare const SETTINGS: { endpoints: ComparedEndpoint[] };

/** By then the page's own fetches no longer compete for the link. */
const AFTER_LOAD_MS = 1000;
const FETCH_WITHIN_MS = 10_000;
/** A URL that names a large file by mistake must not cost a visitor all of it. */
const MAX_OBJECT_BYTES = 500_000;

const collector = new URL("networks", (document.currentScript as HTMLScriptElement).src);

/** An observer gets the entry even when the page has filled or cleared the timing buffer. */
function timingOf(url: string, signal: AbortSignal): Promise<PerformanceResourceTiming | undefined> {
  return new Promise((resolve) => {
    const observer = new PerformanceObserver((list) => {
      const [entry] = list.getEntriesByName(url);
      if (entry) resolve(entry as PerformanceResourceTiming);
    });
    observer.observe({ type: "resource" });
    signal.addEventListener("abort", () => {
      observer.disconnect();
      resolve(undefined);
    });
  });
}

async function fetchWhole(url: string, signal: AbortSignal): Promise<boolean> {
  const response = await fetch(url, {
    signal,
    cache: "no-store",
    credentials: "omit",
    referrerPolicy: "no-referrer",
  });
  const reader = response.body?.getReader();
  let bytes = 0;
  while (reader && response.ok && bytes <= MAX_OBJECT_BYTES) {
    const { value } = await reader.read();
    if (!value) return true;
    bytes += value.length;
  }
  return false;
}

async function probe({ name, url }: ComparedEndpoint): Promise<Probe | undefined> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(), FETCH_WITHIN_MS);
  const timing = timingOf(url, controller.signal);
  const entry = (await fetchWhole(url, controller.signal).catch(() => false)) ? await timing : undefined;
  clearTimeout(timer);
  controller.abort();
  // Without Timing-Allow-Origin the browser reports zeros.
  if (!entry?.requestStart) return undefined;
  const connect = entry.connectEnd - entry.connectStart;
  // Time that the request spent waiting inside the browser is not the network's.
  const start = entry.requestStart - connect;
  return {
    endpoint: name,
    connect: connect || null,
    ttfb: entry.responseStart - start,
    ttlb: entry.responseEnd - start,
  };
}

async function compare(): Promise<void> {
  const waiting = [...SETTINGS.endpoints];
  const probes: Probe[] = [];
  while (waiting.length > 0) {
    // One at a time, and in a random order, so that no endpoint always pays for waking the radio.
    for (const endpoint of waiting.splice(Math.floor(Math.random() * waiting.length), 1)) {
      const timed = await probe(endpoint);
      if (timed) probes.push(timed);
    }
  }
  // A view that is left early reports nothing: what it had finished would favour the faster endpoints.
  if (probes.length > 0) navigator.sendBeacon(collector, JSON.stringify(probes));
}

function schedule(): void {
  // Nothing here may throw into the page.
  setTimeout(() => compare().catch(() => {}), AFTER_LOAD_MS);
}

if (!(navigator as { connection?: { saveData?: boolean } }).connection?.saveData) {
  if (document.readyState === "complete") schedule();
  else addEventListener("load", schedule, { once: true });
}
