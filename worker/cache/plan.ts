import type { CacheSettings } from "../config/cache.ts";
import { quickHash } from "../util/hash.ts";

/** What the matching cache rules add up to. */
export interface Plan {
  /** Part of the key, so that a copy stored under one set of rules never answers under another. */
  id: string;
  settings: CacheSettings;
  /** Whether pages carry the outcome in Server-Timing, where the beacon can read it. */
  timed: boolean;
}

const MAX_PLANS = 256;

export class Plans {
  readonly #rules: readonly CacheSettings[];
  readonly #revision: string;
  readonly #timed: boolean;
  readonly #default: Plan;
  readonly #merged = new Map<string, Plan>();

  /** A new `revision` changes every key, so mending a rule that leaked a page also drops that page. */
  constructor(rules: readonly CacheSettings[], revision: string, timed: boolean) {
    this.#timed = timed;
    this.#rules = rules;
    this.#revision = quickHash(JSON.stringify([rules, revision, timed])).toString(36);
    this.#default = this.#merge([]);
  }

  for(matched: readonly number[]): Plan {
    if (matched.length === 0) return this.#default;
    const name = matched.join();
    const known = this.#merged.get(name);
    if (known) return known;
    if (this.#merged.size >= MAX_PLANS) this.#merged.clear();
    const plan = this.#merge(matched);
    this.#merged.set(name, plan);
    return plan;
  }

  /** The plans that requests to this isolate have had. */
  inUse(): Plan[] {
    return [this.#default, ...this.#merged.values()];
  }

  /** For each setting, the last rule that names it wins. */
  #merge(matched: readonly number[]): Plan {
    const settings: CacheSettings = {};
    for (const position of matched) {
      const { cache_key: key, ...rest } = this.#rules[position] ?? {};
      Object.assign(settings, rest, key && { cache_key: { ...settings.cache_key, ...key } });
    }
    return { id: `${this.#revision}:${matched.join()}`, settings, timed: this.#timed };
  }
}
