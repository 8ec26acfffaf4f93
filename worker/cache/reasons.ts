// Why a request was not a plain hit. These are the `detail` of Cache-Status; docs/caching.md explains each.

/** The request may not use the cache. */
export type BypassReason =
  | "method"
  | "rule"
  | "hook"
  | "request-body"
  | "session"
  | "upgrade"
  | "precondition"
  | "client-no-store"
  | "loop";

/** The response may not be stored. */
export type Unstorable =
  | "status"
  | "no-store"
  | "private"
  | "set-cookie"
  | "authorization"
  | "cookie"
  | "vary"
  | "event-stream"
  | "deception"
  | "status-rule"
  | "no-lifetime"
  | "no-validator"
  | "too-large";

/** The origin's answer was not the whole response, so there was nothing to store. */
export type Incomplete = "head" | "range" | "conditional" | "origin-error" | "only-if-cached";

/** The response was fit to store, but there was no room for it. */
export type NoRoom = "busy" | "no-storage";

/** There was no fresh copy. */
export type MissReason =
  "cold" | "variant" | "purged" | "soft-purged" | "ttl" | "client" | "purge-log" | "damaged";

/** A stale copy was served. */
export type StaleReason = "stale-while-revalidate" | "stale-if-error" | "origin-unreachable" | "max-stale";

export type CacheReason = BypassReason | Unstorable | Incomplete | NoRoom | MissReason | StaleReason;
