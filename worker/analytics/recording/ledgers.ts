import { degraded } from "../../util/log.ts";
import { type Budget, blindRates, type Ledger, newLedger, type Rates, ratesFor } from "../budget.ts";
import { DAY } from "../time.ts";

const CACHE_NAME = "merlon-analytics-1";
const TRUSTED_MS = 30_000;

/**
 * What each shard has spent, as far as this isolate knows. A new isolate cannot ask the shard, since that is the very
 * request that it might have to save. So isolates leave each answer in their data centre's cache for the next.
 */
export class Ledgers {
  readonly #budget: Budget;
  readonly #known = new Map<number, { ledger: Ledger; learntAt: number }>();

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  /** Whether any shard was last known to be sampled. */
  isTight(now: number): boolean {
    return [...this.#known.values()].some(({ ledger }) => ratesFor(ledger, this.#budget, now).requests < 1);
  }

  /** `host` is any that this Worker serves, as the Cache API keeps nothing under another. */
  async ratesFor(shard: number, host: string): Promise<Rates> {
    const known = this.#known.get(shard);
    const isFresh = known !== undefined && Date.now() - known.learntAt < TRUSTED_MS;
    const ledger = (isFresh ? undefined : await readShared(keyFor(shard, host))) ?? known?.ledger;
    return ledger ? ratesFor(ledger, this.#budget, Date.now()) : blindRates(this.#budget);
  }

  async learn(shard: number, host: string, ledger: Ledger): Promise<void> {
    this.#known.set(shard, { ledger, learntAt: Date.now() });
    try {
      await share(await caches.open(CACHE_NAME), keyFor(shard, host), ledger);
    } catch (error) {
      degraded("cache", error);
    }
  }
}

const keyFor = (shard: number, host: string) => `https://${host}/_merlon/ledgers/${shard}`;

function share(cache: Cache, key: string, ledger: Ledger): Promise<void> {
  return cache.put(key, Response.json(ledger, { headers: { "cache-control": `max-age=${DAY / 1000}` } }));
}

/** Undefined where the Cache API keeps nothing, which only a write can tell from its being empty. */
async function readShared(key: string): Promise<Ledger | undefined> {
  try {
    const cache = await caches.open(CACHE_NAME);
    const found = await cache.match(key);
    if (found) return await found.json();
    await share(cache, key, newLedger(0));
    return await (await cache.match(key))?.json();
  } catch (error) {
    degraded("cache", error);
    return undefined;
  }
}
