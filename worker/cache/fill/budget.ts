import { MAX_RESIDENT_BYTES } from "../entry.ts";

/** The start of every body is free, so that nothing can keep small files out of the cache. */
export const UNCOUNTED_BYTES = 128 * 1024;
/** What the bodies that are too large for the memory tier may hold together, and what all may. */
const LARGE_BODIES_BYTES = 32 * 2 ** 20;
const ALL_BODIES_BYTES = 40 * 2 ** 20;
/** The runtime can end a request without warning, so a share that is neither used nor returned lapses. */
const SHARE_LAPSES_MS = 120_000;

export interface Share {
  bytes: number;
  until: number;
}

/** Bounds the memory held by all the bodies that are on their way into the cache. */
export class Budget {
  readonly #shares = new Set<Share>();

  /** Makes a share this large, if there is room. */
  claim(share: Share, bytes: number): boolean {
    const now = Date.now();
    if (bytes > Math.max(UNCOUNTED_BYTES, share.bytes)) {
      let others = 0;
      for (const other of this.#shares) {
        if (other.until < now) this.#shares.delete(other);
        else if (other !== share) others += other.bytes;
      }
      if (others + bytes > (bytes > MAX_RESIDENT_BYTES ? LARGE_BODIES_BYTES : ALL_BODIES_BYTES)) return false;
      this.#shares.add(share);
    }
    share.bytes = bytes;
    share.until = now + SHARE_LAPSES_MS;
    return true;
  }

  release(share: Share): void {
    this.#shares.delete(share);
  }
}
