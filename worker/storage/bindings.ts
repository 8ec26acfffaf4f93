/** The binding under which the edge looks for each Durable Object class. */
export const OBJECT_BINDINGS = {
  RATE_LIMITS: "RateLimiter",
  KEYS: "KeyStore",
  ANALYTICS: "AnalyticsStore",
  PURGE_LOG: "PurgeLog",
  UPPER_TIER: "UpperTier",
  TOPOLOGY: "Topology",
} as const;
