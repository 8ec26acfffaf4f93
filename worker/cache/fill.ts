import { concatenate } from "../util/bytes.ts";
import { newPipe } from "../util/streams.ts";

/** The start of every body is free, so that large downloads cannot keep small files out of the cache. */
const UNCOUNTED_BYTES = 128 * 1024;
/** The runtime can end a request without warning, so a share that is never returned lapses. */
const SHARE_LAPSES_MS = 120_000;

interface Share {
  bytes: number;
  until: number;
}

/** Bounds the memory held by all the bodies that are on their way into the cache. */
export class Budget {
  readonly #shares = new Set<Share>();
  readonly #capacity: number;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** Grows a share to `bytes`, if there is room. */
  claim(share: Share, bytes: number): boolean {
    if (bytes <= UNCOUNTED_BYTES || bytes <= share.bytes) return true;
    const now = Date.now();
    let others = 0;
    for (const other of this.#shares) {
      if (other.until < now) this.#shares.delete(other);
      else if (other !== share) others += other.bytes;
    }
    if (others + bytes > this.#capacity) return false;
    this.#shares.add(Object.assign(share, { bytes, until: now + SHARE_LAPSES_MS }));
    return true;
  }

  release(share: Share): void {
    this.#shares.delete(share);
  }
}

export type Recorded = Uint8Array | "too-large" | "busy" | "truncated";

export interface Recording {
  /** The client's copy. It fails if the origin's does. */
  stream: ReadableStream<Uint8Array>;
  /** Settles, without failing, once `keep` has and the client has had everything. */
  done: Promise<unknown>;
}

/**
 * Streams a body to the client while collecting it for `keep`. It reads at the origin's pace, so a slow or
 * departed client holds up no one who is waiting for the copy. Past a limit it only passes the rest on.
 */
export function record(
  source: ReadableStream<Uint8Array>,
  length: number | undefined,
  limits: { maxBytes: number; budget: Budget },
  keep: (recorded: Recorded) => Promise<void>,
): Recording {
  const { readable, writable } = newPipe(length);
  const writer = writable.getWriter();
  const reader = source.getReader();
  const share: Share = { bytes: 0, until: 0 };
  let written: Promise<unknown> = Promise.resolve();

  async function collect(): Promise<Recorded> {
    const pieces: Uint8Array[] = [];
    let total = 0;
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      written = Promise.allSettled([writer.write(read.value)]);
      pieces.push(read.value);
      total += read.value.length;
      if (total > limits.maxBytes) return "too-large";
      if (!limits.budget.claim(share, length ?? total)) return "busy";
    }
    return length === undefined || total === length ? concatenate(pieces) : "truncated";
  }

  async function finishClient(recorded: Recorded): Promise<void> {
    if (recorded === "truncated") return writer.abort(new Error("the origin's body was cut short"));
    if (recorded instanceof Uint8Array) return writer.close();
    await written;
    limits.budget.release(share);
    reader.releaseLock();
    writer.releaseLock();
    return source.pipeTo(writable);
  }

  const done = collect()
    .catch((): Recorded => "truncated")
    .then((recorded) => Promise.allSettled([keep(recorded), finishClient(recorded)]))
    .finally(() => limits.budget.release(share));
  return { stream: readable, done };
}
