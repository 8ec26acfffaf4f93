// Every Durable Object class. A Worker that runs Merlon exports them all.
export { KeyStore } from "./firewall/challenge/key-store.ts";
export { RateLimiter } from "./firewall/rate-limit/object.ts";
