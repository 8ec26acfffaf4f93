// Who is rate-limited. Counters are spread over every data centre under hashed keys, so isolates tell one object
// whom they refuse, and freeing a client gives it a new counter everywhere.
import type { LimitWatcher } from "../firewall/rate-limit/limiter.ts";
import { runtimeOf } from "../runtime.ts";
import { degraded } from "../util/log.ts";
import { ask } from "./log.ts";
import { keys } from "./records.ts";
import type { LiveState } from "./state.ts";

/** A client that hovers at its limit stays listed, and is reported no more often than this. */
const LEAST_LISTED_MS = 10_000;
const MAX_REPORTS_A_MINUTE = { metered: 30, unmetered: 1000 };
const MAX_REMEMBERED = 2000;

export function watchLimits(state: LiveState): LimitWatcher {
  const reportedUntil = new Map<string, number>();
  let [minute, reports] = [0, 0];

  const generationOf = (key: string) => state.records.get(keys.pardon(key))?.id ?? "";

  return {
    generationOf,

    async onLimited({ env, facts, ctx }, { key, rule, quota }, waitMs) {
      const { now, clientIp: address } = facts;
      const generation = generationOf(key);
      const counter = key + generation;
      if (!env.PURGE_LOG || now < (reportedUntil.get(counter) ?? 0)) return;
      const { metered, singleIsolate } = runtimeOf(env);
      if (now >= minute + 60_000) [minute, reports] = [now, 0];
      if (++reports > MAX_REPORTS_A_MINUTE[metered ? "metered" : "unmetered"]) return;

      const until = now + Math.max(waitMs, LEAST_LISTED_MS);
      if (reportedUntil.size >= MAX_REMEMBERED) reportedUntil.clear();
      reportedUntil.set(counter, until);
      const entry = { key, generation, rule, address, until, periodMs: quota.periodMs };
      const noted = ask(env, "limited", (object) => object.noteLimited(entry)).catch((error) =>
        degraded("live-log", error),
      );
      ctx.waitUntil(noted);
      if (singleIsolate) await noted;
    },
  };
}
