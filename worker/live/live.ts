// The live layer of one isolate: what changes without a deploy, and the steps that it adds to the pipeline.
import type { Lease } from "../cache/purge/lease.ts";
import { cacheApiStore } from "../cache/storage/store.ts";
import type { Config } from "../config/schema.ts";
import type { LimitWatcher } from "../firewall/rate-limit/limiter.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { isOwnPath } from "../pipeline/own-path.ts";
import type { RequestStep, ResponseStep } from "../pipeline/runner.ts";
import type { Policy } from "../policy/snapshot.ts";
import { runtimeOf } from "../runtime.ts";
import { withDeadline } from "../util/deadline.ts";
import { autoBanStep, banStep } from "./bans.ts";
import { Feeds } from "./feeds.ts";
import { watchLimits } from "./limits.ts";
import { type LiveLog, liveLog } from "./log.ts";
import { LiveState } from "./state.ts";

export interface LiveSteps {
  /** Fixes the changes that the request is judged by. */
  pin: RequestStep;
  bans: RequestStep | undefined;
  autoBan?: ResponseStep | undefined;
}

export interface Live {
  steps: LiveSteps;
  /** For a trace, which changes nothing and judges as enforce mode would. */
  dryRun: LiveSteps;
  /** Undefined without `[live]`. */
  limits: LimitWatcher | undefined;
  state: LiveState;
  log: LiveLog;
  feeds: Feeds;
}

/**
 * On a quiet site the lease has lapsed before most requests. A replica in the region answers within this, so those
 * requests see every change, and a log that is distant, slow or down costs them no more.
 */
const GRACE_MS = 40;

export const usesLiveLayer = ({ live, bans, lists }: Config) =>
  live.enabled || bans.auto !== undefined || lists.feeds.size > 0;

/** Undefined for a config that has no use for it. */
export function createLive(policy: Policy, { lease }: { lease: Lease }): Live | undefined {
  const { config } = policy;
  if (!usesLiveLayer(config)) return undefined;
  const state = new LiveState(policy);
  const log = liveLog(lease);
  lease.listen("live", (records, whole) => state.apply(records, whole, Date.now()));
  const feeds = new Feeds(config.lists.feeds, state, log, cacheApiStore);
  const { auto } = config.bans;
  const bans = config.live.enabled || auto ? banStep(config, state.bans) : undefined;
  let isStarted = false;
  let graceUntil = 0;

  function fix(exchange: Exchange): void {
    exchange.live = state.at(exchange.facts.now);
    exchange.facts.lists = exchange.live.lists;
  }

  function settle(exchange: Exchange): void {
    fix(exchange);
    const mode = exchange.live?.mode;
    if (mode && !policy.isModeForced(exchange.env))
      [exchange.mode, exchange.filtering] = [mode, mode !== "bypass"];
    // Until the log is heard from, every feed would seem to be due.
    if (lease.hasRead || !exchange.env.PURGE_LOG) feeds.tend(exchange);
  }

  /** A lone isolate has the log on its own machine. Any other reads its data centre's copy, and then its region's. */
  function catchUp(exchange: Exchange): Promise<unknown> | undefined {
    const { env, facts } = exchange;
    if (runtimeOf(env).singleIsolate)
      return lease.isCurrent(env, facts.now) ? undefined : lease.refresh(exchange);
    const borrowing = lease.keep(exchange, facts.now);
    if (!borrowing) return Date.now() < graceUntil ? awaitRegion(exchange) : undefined;
    return borrowing.then(() => {
      graceUntil = Date.now() + GRACE_MS;
      return awaitRegion(exchange);
    });
  }

  function awaitRegion(exchange: Exchange): Promise<unknown> | undefined {
    if (lease.isCurrent(exchange.env, exchange.facts.now)) return undefined;
    return Promise.allSettled([withDeadline(lease.refresh(exchange), graceUntil - Date.now(), "the log")]);
  }

  async function start(exchange: Exchange): Promise<void> {
    const { hasGeography, name } = runtimeOf(exchange.env);
    state.runtime = hasGeography || name === "dev" ? "cloudflare" : "serve";
    await catchUp(exchange);
    await feeds.start(exchange);
    isStarted = true;
  }

  function pin(exchange: Exchange) {
    // The emergency switch must work whatever has gone wrong here.
    if (exchange.mode === "bypass" && !isOwnPath(exchange.facts.path)) return undefined;
    const wait = isStarted ? catchUp(exchange) : start(exchange);
    return wait ? wait.then(() => settle(exchange)) : settle(exchange);
  }

  return {
    steps: { pin, bans, autoBan: auto && autoBanStep(auto, policy, log) },
    dryRun: { pin: fix, bans },
    limits: config.live.enabled ? watchLimits(state) : undefined,
    state,
    log,
    feeds,
  };
}
