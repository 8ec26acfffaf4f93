// Cache rules, resolved for each request into the settings that they add up to.
import type { CacheSettings } from "../config/cache.ts";
import { PHASES, rulesOf } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import type { CachePlan } from "../pipeline/exchange.ts";
import { quickHash } from "../util/hash.ts";

const MAX_PLANS = 256;

export class CachePlans {
  readonly #rules: readonly CacheSettings[];
  readonly #revision: string;
  readonly #timed: boolean;
  readonly #default: CachePlan;
  readonly #merged = new Map<string, CachePlan>();

  constructor(config: Config) {
    this.#timed = config.beacon.enabled;
    this.#rules = cacheRulesOf(config).map((rule) => rule.action_parameters);
    // Stored copies are keyed by this very text, so a change to its form would lose them all.
    const deciding = JSON.stringify([decidingRules(config), config.cache.images, config.cache.default_ttl]);
    this.#revision = quickHash(JSON.stringify([this.#rules, deciding, this.#timed])).toString(36);
    this.#default = this.#merge([]);
  }

  /** Takes the ascending positions of the cache rules that matched. */
  for(matched: readonly number[]): CachePlan {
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
  inUse(): CachePlan[] {
    return [this.#default, ...this.#merged.values()];
  }

  /** For each setting, the last rule that names it wins. */
  #merge(matched: readonly number[]): CachePlan {
    const settings: CacheSettings = {};
    for (const position of matched) {
      const { cache_key: key, ...rest } = this.#rules[position] ?? {};
      Object.assign(settings, rest, key && { cache_key: { ...settings.cache_key, ...key } });
    }
    return { id: `${this.#revision}:${matched.join()}`, settings, timed: this.#timed };
  }
}

export const cacheRulesOf = ({ rules }: Config) => rulesOf(rules, PHASES.cache, "set_cache_settings");

/** The rules that decide what is stored, with their lists. Mending one that leaked private pages then drops those pages. */
function decidingRules(config: Config): string {
  const deciding = [...cacheRulesOf(config), ...rulesOf(config.rules, PHASES.requestHeaders, "rewrite")];
  const text = JSON.stringify(
    deciding.map(({ expression, action_parameters }) => [expression, action_parameters]),
  );
  const lists = Object.entries(config.lists.values).filter(([name]) => text.includes(`$${name}`));
  return text + JSON.stringify(lists);
}
