// Every Durable Object class. A Worker that runs Merlon exports them all.

export { AnalyticsStore } from "./analytics/objects.ts";
export * from "./cache/objects.ts";
export { KeyStore } from "./firewall/challenge/key-store.ts";
export { RateLimiter } from "./firewall/rate-limit/object.ts";
