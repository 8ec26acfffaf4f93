// Builds the edge's parts and hands each the little that it needs of the others.

import { alertOnFeeds } from "./analytics/alerts/feeds.ts";
import { createAnalytics } from "./analytics/analytics.ts";
import { createCache } from "./cache/cache.ts";
import type { Config } from "./config/schema.ts";
import { withTestPages } from "./doctor/test-page.ts";
import { alertRoutes } from "./endpoints/alerts.ts";
import { analyticsRoutes } from "./endpoints/analytics.ts";
import { beaconRoutes } from "./endpoints/beacon.ts";
import { componentRoutes } from "./endpoints/components.ts";
import { dashboardRoutes } from "./endpoints/dashboard.ts";
import { doctorRoutes } from "./endpoints/doctor.ts";
import { createEndpoints, type Endpoints } from "./endpoints/endpoints.ts";
import { challengeRoutes, healthRoutes } from "./endpoints/essentials.ts";
import { liveRoutes } from "./endpoints/live.ts";
import { purgeRoutes } from "./endpoints/purge.ts";
import type { Routes } from "./endpoints/routes.ts";
import { rulesRoutes } from "./endpoints/rules-api.ts";
import { statusRoutes } from "./endpoints/status-api.ts";
import { tuneRoutes } from "./endpoints/tune.ts";
import { createFirewall } from "./firewall/firewall.ts";
import { createLimiter } from "./firewall/rate-limit/limiter.ts";
import { createLive } from "./live/live.ts";
import { createOrigins } from "./origin/origins.ts";
import type { HookSteps } from "./pipeline/hooks.ts";
import type { Policy } from "./policy/snapshot.ts";
import { speedRoutes } from "./speedtest/routes.ts";
import { createTransform } from "./transform/transform.ts";
import { log } from "./util/log.ts";

export function assemble(
  policy: Policy,
  module: WebAssembly.Module,
  hooks?: HookSteps,
  moreApi: Routes[] = [],
) {
  const { config } = policy;
  const analytics = createAnalytics(config);
  const origins = createOrigins(config.origins, hooks?.onOriginRequest);
  const cache = createCache({
    config: cacheConfig(config, hooks),
    plansInUse: () => policy.cachePlans.inUse(),
    origin: withTestPages(origins),
    pools: config.origins,
    transform: createTransform(config.cache, config.beacon.enabled, hooks?.components?.script),
  });
  const live = createLive(policy, { lease: cache.lease });
  live?.feeds.watchers.push(alertOnFeeds(config));
  const firewall = createFirewall(config.challenge, live?.limits);
  const admit: Endpoints["admit"] = (exchange) => endpoints.admit(exchange);
  const status = statusRoutes(config, {
    originHealth: origins.health,
    upperTier: cache.status,
    scoreCache: () => policy.engine.run(({ scorer }) => scorer.cacheStats()),
  });
  const endpoints = createEndpoints(config, {
    unfiltered: [healthRoutes(), challengeRoutes(firewall.challenge)],
    filtered: [
      beaconRoutes(config, analytics),
      speedRoutes({ config, records: analytics, limiter: createLimiter() }),
      ...(hooks?.components ? [componentRoutes(config, hooks.components, analytics.recordComponent)] : []),
    ],
    shell: [dashboardRoutes()],
    api: [
      status,
      rulesRoutes({ config, policy, module, cache, live, admit, hasHooks: hooks !== undefined }),
      liveRoutes(policy, live),
      purgeRoutes(cache),
      doctorRoutes(config, cache, origins),
      analyticsRoutes(config, analytics),
      alertRoutes(config, live),
      tuneRoutes(policy, analytics, live),
      ...moreApi,
    ],
  });
  return { firewall, live, origins, cache, endpoints, analytics };
}

/** An object of the upper tier fetches from the origin by itself, where the owner's hook could not run. */
function cacheConfig({ cache }: Config, hooks: HookSteps | undefined): Config["cache"] {
  if (!hooks?.onOriginRequest || cache.tiered === "off") return cache;
  log("config-warning", {
    cause: "cache.tiered: the upper tier is off, since it could not run `onOriginRequest`.",
  });
  return { ...cache, tiered: "off" };
}
