import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../runtime.ts";
import { migrate } from "../../storage/migrate.ts";
import { applyHit, type Counter, expiryOf, type Hit, newCounter, type Quota, totalOf } from "./window.ts";

// No secondary index: each would cost another row write for every request counted.
const MIGRATIONS = [
  `CREATE TABLE counters (
    key TEXT PRIMARY KEY, buckets TEXT NOT NULL, limited_until INTEGER NOT NULL, used REAL NOT NULL, expires INTEGER NOT NULL
  ) WITHOUT ROWID`,
];

/** For one of a data centre's 16 shards; about 5 MB. */
export const MAX_COUNTERS = 50_000;
const SWEEP_AFTER_MS = 3_600_000;

/** One shard of one data centre's counters. Each change is stored before it is answered, so eviction loses nothing. */
export class RateLimiter extends DurableObject<Env> {
  #rows: number | undefined;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, MIGRATIONS);
  }

  /** Milliseconds until the client may try again, or 0 if it is not limited. */
  hit(key: string, quota: Quota, hit: Hit): number {
    const { sql } = this.ctx.storage;
    const now = Date.now();
    const [row] = sql
      .exec<{ buckets: string; limited_until: number }>(
        "SELECT buckets, limited_until FROM counters WHERE key = ?",
        key,
      )
      .toArray();
    const counter: Counter = row
      ? { buckets: JSON.parse(row.buckets), limitedUntil: row.limited_until }
      : newCounter();
    const wasLimitedUntil = counter.limitedUntil;
    const until = applyHit(counter, quota, hit, now);

    const counted = hit.cost > 0 && !(hit.ask && until > 0);
    if (counted || counter.limitedUntil !== wasLimitedUntil) {
      if (!row) this.#makeRoom(now);
      const values = [
        JSON.stringify(counter.buckets),
        counter.limitedUntil,
        totalOf(counter) / quota.limit,
        expiryOf(counter, quota),
      ];
      sql.exec("INSERT OR REPLACE INTO counters VALUES (?, ?, ?, ?, ?)", key, ...values);
    }
    return Math.max(0, until - now);
  }

  override alarm(): void {
    const now = Date.now();
    this.#rows = this.#dropExpired(now);
    if (this.#rows > 0) this.#sweepLater(now);
  }

  #makeRoom(now: number): void {
    this.#rows ??= this.#count();
    if (this.#rows === 0) this.#sweepLater(now);
    if (this.#rows >= MAX_COUNTERS) {
      // The clients furthest from their limit go first, so a flood of new keys frees nobody who is limited.
      const excess = Math.max(0, this.#dropExpired(now) - MAX_COUNTERS * 0.9);
      const idlest = "SELECT key FROM counters ORDER BY limited_until > ?, used, expires LIMIT ?";
      this.ctx.storage.sql.exec(`DELETE FROM counters WHERE key IN (${idlest})`, now, excess);
      this.#rows = this.#count();
    }
    this.#rows++;
  }

  /** Returns how many counters remain. */
  #dropExpired(now: number): number {
    this.ctx.storage.sql.exec("DELETE FROM counters WHERE expires <= ?", now);
    return this.#count();
  }

  #count(): number {
    return this.ctx.storage.sql.exec<{ rows: number }>("SELECT count(*) AS rows FROM counters").one().rows;
  }

  #sweepLater(now: number): void {
    void this.ctx.storage.setAlarm(now + SWEEP_AFTER_MS);
  }
}
