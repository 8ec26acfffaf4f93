import type { Exchange } from "../../pipeline/exchange.ts";
import { sha256, toHex } from "../../util/bytes.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import { LocalCounters } from "./local-counters.ts";
import type { RateLimiter } from "./object.ts";
import type { LimitCheck } from "./rules.ts";
import { applyHit, type Hit, type Quota } from "./window.ts";

const OBJECT_DEADLINE_MS = 3000;
/** An object that failed is left alone for this long, since asking again would add to its load. */
const REST_MS = 5000;

/** Applies a hit, and resolves to the milliseconds until the client may try again, or 0 if it is not limited. */
export type Limiter = (
  exchange: Exchange,
  check: Pick<LimitCheck, "key" | "quota"> & { rule?: string },
  hit: Hit,
  now: number,
) => Promise<number>;

/** Lets the owner see and free those whom a rule limits. Each `key` is a counter's hash. */
export interface LimitWatcher {
  /** Changes when the client is freed. */
  generationOf(key: string): string;
  onLimited(
    exchange: Exchange,
    counter: { key: string; rule: string; quota: Quota },
    waitMs: number,
  ): Promise<void>;
}

/** Counts in the isolate and in a Durable Object. Without the binding, or while the object fails, the isolate's count decides. */
export function createLimiter(watcher?: LimitWatcher): Limiter {
  const counters = new LocalCounters();
  const restingUntil = new Map<string, number>();

  async function count(
    { env, facts }: Exchange,
    key: string,
    quota: Quota,
    hit: Hit,
    now: number,
  ): Promise<number> {
    const counter = counters.get(key);
    if (hit.ask && counter.limitedUntil > now) return counter.limitedUntil - now;
    const localWait = Math.max(0, applyHit(counter, quota, hit, now) - now);

    const objects = env.RATE_LIMITS as DurableObjectNamespace<RateLimiter> | undefined;
    const shard = key.slice(0, 1);
    if (!objects || (restingUntil.get(shard) ?? 0) > now) return localWait;
    try {
      const object = objects.getByName(`${facts.cf?.colo ?? "local"}:${shard}`);
      const wait = await withDeadline(object.hit(key, quota, hit), OBJECT_DEADLINE_MS, "the rate limiter");
      if (wait > 0) {
        counter.limitedUntil = now + wait;
        // The object did not count this request, so the isolate's count may now be too high.
        if (hit.ask) counter.buckets = [];
      }
      return wait;
    } catch (error) {
      degraded("rate-limits", error);
      restingUntil.set(shard, now + REST_MS);
      return localWait;
    }
  }

  return async (exchange, { key: characteristics, quota, rule }, hit, now) => {
    // Hashing bounds a key's size, and keeps addresses and API keys out of storage.
    const key = toHex((await sha256(characteristics)).subarray(0, 16));
    const waitMs = await count(exchange, key + (watcher?.generationOf(key) ?? ""), quota, hit, now);
    if (watcher && rule && waitMs > 0) await watcher.onLimited(exchange, { key, rule, quota }, waitMs);
    return waitMs;
  };
}
