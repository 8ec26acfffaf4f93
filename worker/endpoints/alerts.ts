import { withFeeds } from "../analytics/alerts/feeds.ts";
import { messageFor, post } from "../analytics/alerts/webhook.ts";
import type { TestAnswer } from "../analytics/alerts/wire.ts";
import { watcherOf } from "../analytics/shards.ts";
import type { Config } from "../config/schema.ts";
import type { Live } from "../live/live.ts";
import { withDeadline } from "../util/deadline.ts";
import { messageOf } from "../util/log.ts";
import { newRoutes, type Routes } from "./routes.ts";

const OFF = { error: "Alerts are off. Name a webhook under `[alerts]` in merlon.toml." };
const UNBOUND = { error: "No alert can be raised, since the Worker has no ANALYTICS binding." };
const DEADLINE_MS = 10_000;

export function alertRoutes({ alerts }: Config, live?: Live): Routes {
  return newRoutes()
    .get("/alerts", async (c) => {
      const { env } = c.var.exchange;
      if (!alerts) return c.json(OFF, 404);
      if (!env.ANALYTICS) return c.json(UNBOUND, 503);
      return withDeadline(watcherOf(env).incidents(), DEADLINE_MS, "the watcher").then(
        async (answer) => c.json(await withFeeds(answer, live, env)),
        (error) => c.json({ error: `The alerts cannot be read: ${messageOf(error)}` }, 503),
      );
    })
    .post("/alerts/test", async (c) => {
      const { env, facts } = c.var.exchange;
      if (!alerts) return c.json(OFF, 404);
      if (!env.ANALYTICS) return c.json(UNBOUND, 503);
      const error = await post(
        alerts,
        env,
        messageFor(alerts.name ?? facts.host, "This is a test. Alerts will come here."),
      );
      return error ? c.json({ error }, 502) : c.json({ sent: true } satisfies TestAnswer);
    });
}
