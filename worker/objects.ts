// Every Durable Object class. A Worker that runs Merlon exports them all.

import { TopologyObject } from "./cache/tiers/topology-object.ts";
import { UpperTierObject } from "./cache/tiers/upper-object.ts";
import type { OriginsConfig } from "./config/origins.ts";
import { createOrigins } from "./origin/origins.ts";

export { AnalyticsStore } from "./analytics/objects.ts";
export { KeyStore } from "./firewall/challenge/key-store.ts";
export { RateLimiter } from "./firewall/rate-limit/object.ts";
export { LiveObject as PurgeLog } from "./live/object.ts";

export class UpperTier extends UpperTierObject {
  protected createOrigin = (pools: OriginsConfig) => createOrigins(pools);
}

export class Topology extends TopologyObject {
  protected createOrigin = (pools: OriginsConfig) => createOrigins(pools);
}
