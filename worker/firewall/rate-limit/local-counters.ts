import { type Counter, newCounter } from "./window.ts";

/** About 6 MB at most. */
export const MAX_LOCAL_COUNTERS = 20_000;

/**
 * The isolate's counters, in two generations: when the young one is full it replaces the old.
 * A client that keeps coming is carried over, so a flood of new keys pushes out only the idle.
 */
export class LocalCounters {
  #young = new Map<string, Counter>();
  #old = new Map<string, Counter>();

  get size(): number {
    return this.#young.size + this.#old.size;
  }

  get(key: string): Counter {
    const known = this.#young.get(key);
    if (known) return known;
    const counter = this.#old.get(key) ?? newCounter();
    if (this.#young.size >= MAX_LOCAL_COUNTERS / 2) [this.#old, this.#young] = [this.#young, new Map()];
    this.#young.set(key, counter);
    return counter;
  }
}
