import { applyOverrides } from "../config/overrides.ts";
import type { Config } from "../config/schema.ts";
import { UNDER_ATTACK_RULE } from "../live/rules.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import type { Eventual } from "../util/eventual.ts";
import { degraded, degradedParts, type Part } from "../util/log.ts";
import { roleOfCaller } from "./admin.ts";
import { newRoutes, type Routes } from "./routes.ts";
import type { ScoreCache, ServerHealth, Status } from "./status-wire.ts";

export interface StatusSources {
  originHealth(): ServerHealth[];
  upperTier(exchange: Exchange): Promise<Status["upperTier"]>;
  scoreCache(): ScoreCache;
}

export function statusRoutes(config: Config, sources: StatusSources): Routes {
  return newRoutes().get("/status", async (c) => {
    const { exchange } = c.var;
    const upperTier = await unlessBroken("upper-tier", () => sources.upperTier(exchange));
    const scoreCache = await unlessBroken("engine", () => sources.scoreCache());
    return c.json({
      ...settingsInForce(config, exchange),
      role: (await roleOfCaller(exchange)) ?? "reader",
      address: exchange.facts.clientIp ?? null,
      origins: sources.originHealth(),
      upperTier: upperTier ?? { setting: config.cache.tiered, origins: [] },
      scoreCache,
      degraded: [...degradedParts()].map(([part, degradation]) => ({ part, ...degradation })),
    } satisfies Status);
  });
}

function settingsInForce(config: Config, { env, live }: Exchange) {
  const { admin, analytics, waf, beacon, speedtest } = config;
  const { mode, isModeForced, faults } = applyOverrides(config, env);
  const liveMode = isModeForced ? undefined : live?.mode;
  return {
    mode: liveMode ?? mode,
    modeSetBy: isModeForced ? "MERLON_MODE" : liveMode ? "live" : "file",
    faults,
    runtime: runtimeOf(env).name,
    adminHost: admin.host ?? null,
    analytics: { enabled: analytics.enabled, retentionDays: analytics.retention_days },
    live: {
      enabled: config.live.enabled,
      banning: config.live.enabled || config.bans.auto !== undefined,
      underAttack: live?.rules?.rules.some(({ id }) => id === UNDER_ATTACK_RULE) ?? false,
    },
    clients: { enabled: config.clients.enabled, retentionHours: config.clients.retention_hours },
    waf: { action: waf.action, threshold: waf.threshold },
    beacon: {
      enabled: beacon.enabled,
      inject: beacon.inject,
      sites: beacon.sites,
      sampleRate: beacon.sample_rate,
    },
    speedtest: { enabled: speedtest.enabled, endpoints: speedtest.compare.endpoints },
  } satisfies Partial<Status>;
}

/** The status matters most while something is broken, so a part that fails is listed in it and does not fail it. */
async function unlessBroken<T>(part: Part, read: () => Eventual<T>): Promise<T | null> {
  try {
    return await read();
  } catch (error) {
    degraded(part, error);
    return null;
  }
}
