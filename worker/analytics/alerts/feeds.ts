import type { FeedWatcher } from "../../live/feeds.ts";
import type { Live } from "../../live/live.ts";
import type { Env } from "../../runtime.ts";
import { degraded } from "../../util/log.ts";
import { type RecordingConfig, watchSettings } from "../recording/courier.ts";
import { watcherOf } from "../shards.ts";
import { quoted } from "./webhook.ts";
import type { AlertsAnswer } from "./wire.ts";

/** Adds the failed feeds. They are read from the feeds themselves, so one that leaves the file leaves no incident open. */
export async function withFeeds(
  answer: AlertsAnswer,
  live: Live | undefined,
  env: Env,
): Promise<AlertsAnswer> {
  await live?.log.sync(env).catch((error) => degraded("live-log", error));
  const failed = (live?.feeds.statuses() ?? []).flatMap(({ list, error, checkedAt = 0, failingSince }) =>
    error ? { title: `The feed ${quoted(list)} has failed`, since: failingSince ?? checkedAt } : [],
  );
  return { ...answer, incidents: [...answer.incidents, ...failed].sort((a, b) => a.since - b.since) };
}

export function alertOnFeeds(config: RecordingConfig): FeedWatcher {
  return ({ list, error, items }, { env, ctx, facts }) => {
    const settings = watchSettings(config, env, facts.host);
    if (!settings || !env.ANALYTICS) return;
    const meanwhile = items ? "Its last good copy stays in use." : "It has never loaded, so it is empty.";
    const text = error
      ? `The feed ${quoted(list)} has failed: ${quoted(error)}. ${meanwhile}`
      : `The feed ${quoted(list)} works again.`;
    ctx.waitUntil(
      watcherOf(env)
        .announce(settings, text)
        .catch((cause) => degraded("analytics", cause)),
    );
  };
}
