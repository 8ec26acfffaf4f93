/** The bytes that one request holds. */
export interface Lease {
  bytes: number;
  /** Whether the body is longer than what is inspected. */
  isUpload: boolean;
  /** Set while the request waits for its client and may be turned away. It must let go of its bytes at once. */
  evict: (() => void) | undefined;
  /** Unix milliseconds at which the client last sent anything. */
  fedAt: number;
  /** Unix milliseconds at which the request was last known to be alive. */
  renewedAt: number;
}

export const newLease = (): Lease => ({
  bytes: 0,
  isUpload: false,
  evict: undefined,
  fedAt: 0,
  renewedAt: 0,
});

/** A request that is alive renews its lease this often. */
export const RENEW_EVERY_MS = 1000;
const LEASE_MS = 2.5 * RENEW_EVERY_MS;
const STALLED_AFTER_MS = 1000;
/** The rest is kept for forms and API calls. */
const UPLOADS_SHARE = 7 / 8;

/**
 * Caps the bytes that all requests hold at once, and keeps clients that send slowly from crowding out the others.
 * When a client goes away the runtime may drop its request without running another line of it, so a lease that is
 * not renewed lapses.
 */
export class BodyBudget {
  readonly #limit: number;
  /** The least recently renewed come first. */
  readonly #leases = new Set<Lease>();
  #held = 0;

  constructor(limit: number) {
    this.#limit = limit;
  }

  get held(): number {
    return this.#held;
  }

  /** Adds to a lease, at the cost of requests that still wait for their clients. False if that leaves no room. */
  take(lease: Lease, bytes: number, now: number): boolean {
    lease.fedAt = now;
    this.renew(lease, now);
    for (const oldest of this.#leases) {
      if (now - oldest.renewedAt < LEASE_MS) break;
      this.#remove(oldest);
    }
    const limit = lease.isUpload ? this.#limit * UPLOADS_SHARE : this.#limit;
    while (this.#held + bytes > limit) {
      const victim = this.#victimFor(lease, now);
      if (!victim) return false;
      victim.evict?.();
      this.release(victim);
    }
    lease.bytes += bytes;
    this.#held += bytes;
    return true;
  }

  /** A lease that lapsed because its timer ran late is charged again. */
  renew(lease: Lease, now: number): void {
    if (!this.#leases.delete(lease)) this.#held += lease.bytes;
    this.#leases.add(lease);
    lease.renewedAt = now;
  }

  release(lease: Lease): void {
    this.#remove(lease);
    lease.bytes = 0;
    lease.evict = undefined;
  }

  #remove(lease: Lease): void {
    if (this.#leases.delete(lease)) this.#held -= lease.bytes;
  }

  /** The largest that may go. An upload displaces only what has stalled, or under load none would ever finish. */
  #victimFor(taker: Lease, now: number): Lease | undefined {
    let largest: Lease | undefined;
    for (const lease of this.#leases) {
      if (!lease.evict || lease === taker || lease.bytes <= (largest?.bytes ?? 0)) continue;
      if (!taker.isUpload || now - lease.fedAt >= STALLED_AFTER_MS) largest = lease;
    }
    return largest;
  }
}
