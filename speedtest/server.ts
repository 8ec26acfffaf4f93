// The client's side of `__down` and `__up`.
import type { UploadReceipt } from "../worker/speedtest/wire.ts";
import { sum } from "./statistics.ts";

const SPEED_PATH = "/_merlon/speed/";
const NOISE_BYTES = 2 ** 20;
const MAX_RANDOM_BYTES = 65_536;
/** An upload whose clock is further than this from the first one's was timed by another machine. */
const SAME_CLOCK_MS = 250;
const SPREAD_STEP_MS = 5;

/** Told when bytes reached the far end of the link, on the clock of `performance.now()`. */
export type OnBytes = (at: number, bytes: number) => void;

/** Takes any address on a site, and gives the folder that holds `__down` and `__up`. */
export function speedTestUrl(address: string | URL): URL {
  const url = new URL(address);
  if (!/^https?:$/.test(url.protocol))
    throw new TypeError("The address must start with http:// or https://.");
  return new URL(SPEED_PATH, url.origin);
}

/** This address has used its share of the site, and so the rest of the test would be refused too. */
export class AllowanceSpent extends Error {}

export class Server {
  /** The bytes that the site lets one address move in a minute. */
  allowance = Number.POSITIVE_INFINITY;
  /** Payload moved so far. */
  bytes = 0;
  #base: URL;
  #noise: Blob | undefined;
  #clockOffset: number | undefined;

  constructor(base: URL) {
    this.#base = base;
  }

  url(path: string): URL {
    return new URL(path, this.#base);
  }

  /** Checks that a speed test is there, and follows any redirect once instead of at every request. */
  async reach(signal: AbortSignal): Promise<void> {
    const response = await this.#fetch("__down?bytes=0", signal);
    await readExactly(response, 0, () => {});
    this.#base = new URL(".", response.url);
    this.allowance = Number(response.headers.get("merlon-allowance")) || this.allowance;
  }

  /** Resolves to the milliseconds that it took, without the server's own. */
  async download(size: number, signal: AbortSignal, onBytes?: OnBytes): Promise<number> {
    const sentAt = performance.now();
    const response = await this.#fetch(`__down?bytes=${size}`, signal);
    await readExactly(response, size, (bytes) => {
      this.bytes += bytes;
      onBytes?.(performance.now(), bytes);
    });
    return withoutServerTime(performance.now() - sentAt, response);
  }

  /** Send buffers swallow an upload long before the link carries it, so only the server's count is believed. */
  async upload(size: number, signal: AbortSignal, onBytes?: OnBytes): Promise<number> {
    const body = this.#noiseOf(size);
    const sentAt = performance.now();
    const response = await this.#fetch(`__up?bytes=${size}${onBytes ? "&arrivals" : ""}`, signal, body);
    const took = withoutServerTime(performance.now() - sentAt, response);
    const receipt = (await response.json().catch(() => null)) as Partial<UploadReceipt> | null;
    if (receipt?.bytes !== size) {
      throw new Error(
        `the server did not confirm all ${size} bytes, so a proxy may have answered in its place`,
      );
    }
    this.bytes += size;
    if (onBytes) for (const [at, bytes] of this.#arrivalsOf(receipt, size, sentAt, took)) onBytes(at, bytes);
    return took;
  }

  /** Stores a finished test with the site. */
  async report(figures: object, signal: AbortSignal): Promise<void> {
    await this.#fetch("results", signal, JSON.stringify(figures));
  }

  #arrivalsOf({ arrivals = [] }: Partial<UploadReceipt>, size: number, sentAt: number, took: number) {
    const times = arrivals.map(([at]) => at);
    const [first, last] = [Math.min(...times), Math.max(...times)];
    // A proxy that holds an upload back and passes it on in one go hides when its bytes crossed the link.
    const seenArriving = last - first >= took / 2 && last - first <= took + SAME_CLOCK_MS;
    if (!seenArriving || sum(arrivals.map(([, bytes]) => bytes)) !== size) return spread(size, sentAt, took);
    // One offset for all uploads keeps the jitter of their answers out of the rates.
    const own = sentAt + took - last;
    this.#clockOffset ??= own;
    const offset = Math.abs(own - this.#clockOffset) < SAME_CLOCK_MS ? this.#clockOffset : own;
    return arrivals.map(([at, bytes]) => [at + offset, bytes] as const);
  }

  #noiseOf(size: number): Blob {
    this.#noise ??= new Blob(
      Array.from({ length: NOISE_BYTES / MAX_RANDOM_BYTES }, () =>
        crypto.getRandomValues(new Uint8Array(MAX_RANDOM_BYTES)),
      ),
    );
    return new Blob(Array(Math.ceil(size / NOISE_BYTES)).fill(this.#noise)).slice(0, size);
  }

  async #fetch(path: string, signal: AbortSignal, body?: Blob | string): Promise<Response> {
    const init = { signal, cache: "no-store", ...(body !== undefined && { method: "POST", body }) } as const;
    const response = await fetch(this.url(path), init);
    if (response.ok) return response;
    await response.body?.cancel();
    throw refusal(response);
  }
}

function refusal({ status, headers }: Response): Error {
  if (status === 404) return new Error("there is no speed test at this address (404), or it is switched off");
  if (status !== 429) return new Error(`the server answered ${status}`);
  const wait = Number(headers.get("retry-after")) || 60;
  return new AllowanceSpent(`the site's allowance for this address is used up, so try again in ${wait} s`);
}

async function readExactly(
  response: Response,
  size: number,
  onChunk: (bytes: number) => void,
): Promise<void> {
  const reader = response.body?.getReader();
  let received = 0;
  for (let chunk = await reader?.read(); chunk?.value; chunk = await reader?.read()) {
    received += chunk.value.length;
    if (received > size) break;
    onChunk(chunk.value.length);
  }
  if (received === size) return;
  await reader?.cancel();
  throw new Error(`the answer was not the ${size} bytes asked for, so it did not come from a speed test`);
}

function withoutServerTime(ms: number, { headers }: Response): number {
  const own = Number(/cfRequestDuration;\s*dur=([\d.]+)/.exec(headers.get("server-timing") ?? "")?.[1]);
  // Browsers coarsen their clocks, and a time of zero would make a rate infinite.
  return Math.max(0.1, own < ms ? ms - own : ms);
}

function spread(size: number, from: number, ms: number): (readonly [at: number, bytes: number])[] {
  const parts = Math.ceil(ms / SPREAD_STEP_MS);
  return Array.from({ length: parts }, (_, part) => [from + (ms * (part + 1)) / parts, size / parts]);
}
