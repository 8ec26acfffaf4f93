// One client's counter under one rule. The Durable Object and the isolate both run this.

export interface Quota {
  limit: number;
  periodMs: number;
  mitigationMs: number;
}

export interface Counter {
  /** Oldest first. A bucket counts in full until a period after its last hit, so no window ever exceeds the limit. */
  buckets: [lastHit: number, cost: number][];
  limitedUntil: number;
}

export interface Hit {
  cost: number;
  /** True asks whether the request may pass, and counts it only if so. False counts it regardless. */
  ask: boolean;
  /** For a tally of offences: the hit that reaches the limit is the one limited, and starts the count again. */
  resets?: boolean;
}

/** Bounds a counter's size. A hit may count for up to this fraction of a period too long. */
const BUCKETS_PER_PERIOD = 20;

export const newCounter = (): Counter => ({ buckets: [], limitedUntil: 0 });

export const totalOf = (counter: Counter) => counter.buckets.reduce((sum, [, cost]) => sum + cost, 0);

/** Applies a hit, and returns when the client may try again, or 0 if it is not limited. */
export function applyHit(counter: Counter, quota: Quota, { cost, ask, resets }: Hit, now: number): number {
  const limited = counter.limitedUntil > now;
  if (limited && ask) return counter.limitedUntil;
  counter.buckets = counter.buckets.filter(([lastHit]) => lastHit + quota.periodMs > now);
  if (resets && totalOf(counter) + cost >= quota.limit) {
    counter.buckets = [];
    return now + 1;
  }
  const over = totalOf(counter) + cost > quota.limit;
  if (cost > 0 && !(over && ask)) add(counter, quota, cost, now);
  if (over) {
    const allowed = ask ? quota.limit - cost : quota.limit;
    // No wait makes room for a cost above the whole limit, but it must still be refused.
    const room = allowed < 0 ? now + quota.periodMs : whenTotalFallsTo(counter, quota, allowed);
    counter.limitedUntil = Math.max(room, limited ? counter.limitedUntil : now + quota.mitigationMs);
  }
  return over || limited ? counter.limitedUntil : 0;
}

function add({ buckets }: Counter, { periodMs }: Quota, cost: number, now: number): void {
  const slot = (time: number) => Math.floor((time * BUCKETS_PER_PERIOD) / periodMs);
  const last = buckets.at(-1);
  if (last && slot(last[0]) >= slot(now))
    buckets[buckets.length - 1] = [Math.max(last[0], now), last[1] + cost];
  else buckets.push([now, cost]);
}

function whenTotalFallsTo(counter: Counter, { periodMs }: Quota, allowed: number): number {
  let total = totalOf(counter);
  let time = 0;
  for (const [lastHit, cost] of counter.buckets) {
    if (total <= allowed) break;
    total -= cost;
    time = lastHit + periodMs;
  }
  return time;
}

/** After this the counter is as good as new. */
export function expiryOf(counter: Counter, { periodMs }: Quota): number {
  return Math.max(counter.limitedUntil, (counter.buckets.at(-1)?.[0] ?? 0) + periodMs);
}
