// Builds the edge's parts and hands each the little that it needs of the others.

import { alertOnFeeds } from "./analytics/alerts/feeds.ts";
import { type Analytics, createAnalytics } from "./analytics/analytics.ts";
import { type Cache, createCache } from "./cache/cache.ts";
import type { Config } from "./config/schema.ts";
import { withTestPages } from "./doctor/test-page.ts";
import { createEndpoints, type Endpoints } from "./endpoints/endpoints.ts";
import type { Routes } from "./endpoints/routes.ts";
import { skipFinder } from "./engine/html.ts";
import { createFirewall, type Firewall } from "./firewall/firewall.ts";
import { createLive, type Live } from "./live/live.ts";
import { createOrigins, type Origins } from "./origin/origins.ts";
import type { HookSteps } from "./pipeline/hooks.ts";
import type { Policy } from "./policy/snapshot.ts";
import { scriptInjection } from "./transform/injection.ts";
import { createTransform } from "./transform/transform.ts";
import { log } from "./util/log.ts";
import { loadedOnce } from "./util/memo.ts";

export interface Parts {
  policy: Policy;
  module: WebAssembly.Module;
  hooks: HookSteps | undefined;
  firewall: Firewall;
  live: Live | undefined;
  origins: Origins;
  cache: Cache;
  endpoints: Endpoints;
  analytics: Analytics;
}

export function assemble(
  policy: Policy,
  module: WebAssembly.Module,
  hooks?: HookSteps,
  moreApi: Routes[] = [],
): Parts {
  const { config } = policy;
  const analytics = createAnalytics(config);
  const origins = createOrigins(config.origins, hooks?.onOriginRequest);
  const script = hooks?.components?.script;
  const injects = config.beacon.enabled || script !== undefined;
  const cache = createCache({
    config: cacheConfig(config, hooks),
    plansInUse: () => policy.cachePlans.inUse(),
    origin: withTestPages(origins),
    pools: config.origins,
    transform: createTransform(
      config.cache,
      injects ? scriptInjection(skipFinder(policy.engine), script) : undefined,
    ),
  });
  const live = createLive(policy, { lease: cache.lease });
  live?.feeds.watchers.push(alertOnFeeds(config));
  const firewall = createFirewall(config.challenge, live?.limits);
  const router = loadedOnce(
    () => import("./mounts/public.ts"),
    ({ mountRouter }) => mountRouter(parts, moreApi),
  );
  const endpoints = createEndpoints(config, router);
  const parts: Parts = { policy, module, hooks, firewall, live, origins, cache, endpoints, analytics };
  return parts;
}

/** An object of the upper tier fetches from the origin by itself, where the owner's hook could not run. */
function cacheConfig({ cache }: Config, hooks: HookSteps | undefined): Config["cache"] {
  if (!hooks?.onOriginRequest || cache.tiered === "off") return cache;
  log("config-warning", {
    cause: "cache.tiered: the upper tier is off, since it could not run `onOriginRequest`.",
  });
  return { ...cache, tiered: "off" };
}
