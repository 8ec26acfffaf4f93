// How analytics stays within its daily budget. Each shard counts what it spends, and every isolate
// works out the same sampling rates from that count and the time of day.
import type { AnalyticsConfig } from "../config/analytics.ts";
import { DAY } from "./time.ts";
import type { UsageAnswer } from "./wire.ts";

/** A view's id picks its shard, so this can never change. */
export const SHARDS = 4;

/** What one shard has spent on one day. Cloudflare's quotas start again at 00:00 UTC. */
export interface Ledger {
  day: number;
  requests: number;
  rowWrites: number;
  /** Those of the row writes that went on compaction and expiry. */
  upkeep: number;
}

export type Budget = Pick<AnalyticsConfig, "daily_requests" | "daily_row_writes">;
export type Rates = UsageAnswer["sampling"];

export const KEEP_ALL: Rates = { requests: 1, events: 1, views: 1 };

// As shares of the budget: what may be spent ahead of time with no sampling, and what may be spent evenly over the day.
const HEAD_START = 0.1;
const PACED = 0.75;
/** Each further 1.2% spent ahead of time halves the rate, so the last 15% holds back a load 5,000 times too large. */
const HALVING = 0.012;
/** Views and firewall events are fewer than requests, and each says more. */
const PRIORITY = 8;
/** Upkeep comes in lumps that would each stop all recording for a while, so these rows are set aside for it. */
const UPKEEP_RESERVE = 10_000;

const FREE_PLAN_REQUESTS = 100_000;

export const dayOf = (time: number) => Math.floor(time / DAY);

export const newLedger = (now: number): Ledger => ({ day: dayOf(now), requests: 0, rowWrites: 0, upkeep: 0 });

export const isSpent = (ledger: Ledger, budget: Budget) => spentShare(ledger, budget) >= 1;

export function spentShare({ requests, rowWrites, upkeep }: Ledger, budget: Budget): number {
  const unreserved = SHARDS * rowWrites - Math.min(SHARDS * upkeep, UPKEEP_RESERVE);
  return Math.max(
    (SHARDS * requests) / budget.daily_requests,
    unreserved / (budget.daily_row_writes - UPKEEP_RESERVE),
  );
}

/** An old ledger gives rates that are too high, so the next flush comes soon and brings a new one. */
export function ratesFor(ledger: Ledger, budget: Budget, now: number): Rates {
  const spent = ledger.day < dayOf(now) ? 0 : spentShare(ledger, budget);
  const ahead = spent - HEAD_START - (PACED * (now % DAY)) / DAY;
  const rate = spent >= 1 ? 0 : 2 ** (-ahead / HALVING);
  const favoured = Math.min(1, rate * PRIORITY);
  return { requests: Math.min(1, rate), events: favoured, views: favoured };
}

/** For an isolate that cannot learn what was spent: safe even if the free plan's every request has its own isolate. */
export function blindRates(budget: Budget): Rates {
  const flushes = Math.min(budget.daily_requests, budget.daily_row_writes - UPKEEP_RESERVE);
  const rate = Math.min(1, ((HEAD_START + PACED) * flushes) / FREE_PLAN_REQUESTS);
  return { requests: rate, events: rate, views: rate };
}
