/** Bytes that one request holds. */
export interface Lease {
  bytes: number;
  /** Unix milliseconds after which the request must be over, or have lost its client. */
  readonly expiresAt: number;
}

/**
 * Caps the bytes that all requests hold at once. When a client goes away the runtime may drop its
 * request without running another line of it, so leases expire instead of counting on `release`.
 */
export class BodyBudget {
  readonly #limit: number;
  readonly #leases = new Set<Lease>();
  #held = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get held(): number {
    return this.#held;
  }

  /** Adds to a lease. False if the budget has no room. */
  take(lease: Lease, bytes: number, now: number): boolean {
    // The oldest come first, and all last equally long.
    for (const oldest of this.#leases) {
      if (oldest.expiresAt > now) break;
      this.release(oldest);
    }
    if (this.#held + bytes > this.#limit) return false;
    this.#leases.add(lease);
    lease.bytes += bytes;
    this.#held += bytes;
    return true;
  }

  release(lease: Lease): void {
    this.#leases.delete(lease);
    this.#held -= lease.bytes;
    lease.bytes = 0;
  }
}
