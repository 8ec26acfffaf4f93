// What is served under /_merlon/api. The first request with a good token loads this file.
import { alertRoutes } from "../endpoints/alerts.ts";
import { analyticsRoutes } from "../endpoints/analytics.ts";
import { doctorRoutes } from "../endpoints/doctor.ts";
import { liveRoutes } from "../endpoints/live.ts";
import { purgeRoutes } from "../endpoints/purge.ts";
import { apiOf } from "../endpoints/router.ts";
import type { Routes } from "../endpoints/routes.ts";
import { rulesRoutes } from "../endpoints/rules-api.ts";
import { statusRoutes } from "../endpoints/status-api.ts";
import { tuneRoutes } from "../endpoints/tune.ts";
import type { Parts } from "../parts.ts";

export function mountApi(parts: Parts, more: Routes[] = []): Routes {
  const { policy, module, hooks, live, origins, cache, endpoints, analytics } = parts;
  const { config } = policy;
  const { admit } = endpoints;
  return apiOf([
    statusRoutes(config, {
      originHealth: origins.health,
      upperTier: cache.status,
      scoreCache: () => policy.engine.run(({ scorer }) => scorer.cacheStats()),
    }),
    rulesRoutes({ config, policy, module, cache, live, admit, hasHooks: hooks !== undefined }),
    liveRoutes(policy, live),
    purgeRoutes(cache),
    doctorRoutes(config, cache, origins),
    analyticsRoutes(config, analytics),
    alertRoutes(config, live),
    tuneRoutes(policy, analytics, live),
    ...more,
  ]);
}
