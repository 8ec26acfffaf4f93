// What is served under /_merlon/ without a token. The first request for any of it loads this file.
import { beaconRoutes } from "../endpoints/beacon.ts";
import { componentRoutes } from "../endpoints/components.ts";
import { dashboardRoutes } from "../endpoints/dashboard.ts";
import { challengeRoutes, healthRoutes } from "../endpoints/essentials.ts";
import { createRouter, type Router } from "../endpoints/router.ts";
import type { Routes } from "../endpoints/routes.ts";
import { createLimiter } from "../firewall/rate-limit/limiter.ts";
import type { Parts } from "../parts.ts";
import { speedRoutes } from "../speedtest/routes.ts";
import { loadedOnce } from "../util/memo.ts";

export function mountRouter(parts: Parts, moreApi: Routes[]): Router {
  const { policy, hooks, firewall, analytics } = parts;
  const { config } = policy;
  return createRouter(config, {
    unfiltered: [healthRoutes(), challengeRoutes(firewall.challenge)],
    filtered: [
      beaconRoutes(config, analytics),
      speedRoutes({ config, records: analytics, limiter: createLimiter() }),
      ...(hooks?.components ? [componentRoutes(config, hooks.components, analytics.recordComponent)] : []),
    ],
    shell: [dashboardRoutes()],
    api: loadedOnce(
      () => import("./api.ts"),
      ({ mountApi }) => mountApi(parts, moreApi),
    ),
  });
}
