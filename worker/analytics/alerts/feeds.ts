import type { FeedWatcher } from "../../live/feeds.ts";
import { degraded } from "../../util/log.ts";
import { type RecordingConfig, watchSettings } from "../recording/courier.ts";
import { watcherOf } from "../shards.ts";
import { quoted } from "./webhook.ts";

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
