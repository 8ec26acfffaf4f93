import type { CacheConfig } from "../config/cache.ts";
import type { Eventual } from "../util/eventual.ts";
import type { Renditions } from "./codings.ts";
import type { Copies, Copy } from "./copies.ts";
import type { Entry } from "./entry.ts";
import type { Flight } from "./flights.ts";
import type { Lookup } from "./lookup.ts";
import type { PurgeSource } from "./purge/source.ts";
import type { CacheReason } from "./reasons.ts";
import type { Answer, Forward } from "./resolution.ts";
import type { Upstream } from "./upstream.ts";

/** What a tier is made of. */
export interface TierParts {
  config: CacheConfig;
  copies: Copies;
  purges: PurgeSource;
  upstream: Upstream;
  adapter?: Adapter;
  clock(): number;
}

/** Changes responses before they are stored. The upper tier has none, and keeps the origin's own bytes. */
export interface Adapter {
  /** Fields of Merlon's own that choose among the copies of this response. */
  fieldsFor(lookup: Lookup, response: Response): readonly string[];
  adapt(lookup: Lookup, answer: Answer, storable: boolean): Eventual<Answer>;
  render(lookup: Lookup, answer: Answer, body: Uint8Array): Promise<Renditions>;
}

/** A fetch that a request needs, and why. */
export interface Job {
  forward: Forward;
  reason: CacheReason;
  /** A copy to revalidate, or to fall back on. */
  stale?: Copy | undefined;
  /** Ask for the whole response, whatever the client asked for. */
  whole?: boolean;
  /** Whether other requests could use the result. */
  shared?: boolean;
  /** The requests that are waiting for it. */
  flight?: Flight<Entry> | undefined;
  pass?: Pass;
}

/** A reminder that a response could not be stored, so that requests for it neither queue nor search. */
export interface Pass {
  reason: CacheReason;
  until: number;
}
