import type { Env } from "../runtime.ts";
import type { AnalyticsStore } from "./objects.ts";

export type ShardStub = Pick<
  AnalyticsStore,
  | "ingest"
  | "scan"
  | "scanAll"
  | "findEvents"
  | "findClients"
  | "clients"
  | "usage"
  | "answer"
  | "regressions"
>;

/** A stub that has thrown may be broken, so each call gets its own. */
export function shardAt(env: Env, index: number): ShardStub {
  return (env.ANALYTICS as DurableObjectNamespace).getByName(`shard-${index}`) as unknown as ShardStub;
}

type WatcherStub = Pick<AnalyticsStore, "wake" | "announce" | "incidents">;

export function watcherOf(env: Env): WatcherStub {
  return (env.ANALYTICS as DurableObjectNamespace).getByName("watcher") as unknown as WatcherStub;
}
