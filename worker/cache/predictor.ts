import type { CacheReason } from "./reasons.ts";
import { Recent } from "./recent.ts";

/** A reminder that a response could not be stored, so that requests for it neither queue nor search. */
export interface Pass {
  reason: CacheReason;
  until: number;
}

const PASS_MS = 120_000;
/** After this many refusals, with no response ever stored, a path's new queries are taken to be alike. */
const REFUSALS_TO_GENERALISE = 256;

interface PathRecord {
  refusals: number;
  everStored: boolean;
  pass: Pass | undefined;
}

/** Remembers what could not be stored. A wrong guess costs one request to the origin, and is then forgotten. */
export class Predictor {
  readonly #byName = new Recent<Pass>();
  /** For searches and APIs, where no URL comes twice. */
  readonly #byPath = new Recent<PathRecord>();

  find(name: string, path: string, now: number): Pass | undefined {
    const own = this.#byName.get(name);
    if (own && now < own.until) return own;
    const general = this.#byPath.get(path)?.pass;
    return general && now < general.until ? general : undefined;
  }

  refused(name: string, path: string, reason: CacheReason, now: number): void {
    const pass = { reason, until: now + PASS_MS };
    this.#byName.set(name, pass);
    // A size or an error says nothing about other queries.
    if (["too-large", "no-storage", "origin-error", "authorization"].includes(reason)) return;
    const { refusals = 0, everStored = false } = this.#byPath.get(path) ?? {};
    const generalises = !everStored && refusals >= REFUSALS_TO_GENERALISE;
    this.#byPath.set(path, { refusals: refusals + 1, everStored, pass: generalises ? pass : undefined });
  }

  stored(name: string, path: string): void {
    this.#byName.delete(name);
    this.#byPath.set(path, { refusals: 0, everStored: true, pass: undefined });
  }
}
