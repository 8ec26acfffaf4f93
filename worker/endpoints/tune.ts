// Proposes exceptions from the stored firewall events. It changes nothing.
import type { Analytics } from "../analytics/analytics.ts";
import { SHARDS } from "../analytics/budget.ts";
import { newest } from "../analytics/query/find-events.ts";
import { QueryError, readChoice, readSelection } from "../analytics/query/plan.ts";
import { shardAt } from "../analytics/shards.ts";
import { DAY } from "../analytics/time.ts";
import type { StoredEvent } from "../analytics/wire.ts";
import type { Live } from "../live/live.ts";
import type { Policy } from "../policy/snapshot.ts";
import { type Env, runtimeOf } from "../runtime.ts";
import { storedAlarm } from "../tune/alarms.ts";
import { createCoverage } from "../tune/coverage.ts";
import { filterFault, tune } from "../tune/tune.ts";
import { withDeadline } from "../util/deadline.ts";
import { degraded, messageOf } from "../util/log.ts";
import { newRoutes, type Routes } from "./routes.ts";

const MAX_EVENTS = 5000;
const DEADLINE_MS = 25_000;
const PARAMETERS = ["from", "to", "host", "path", "trust"];

export function tuneRoutes(policy: Policy, analytics: Analytics, live: Live | undefined): Routes {
  return newRoutes().get("/tune", async (c) => {
    const { env, facts } = c.var.exchange;
    if (!env.ANALYTICS)
      return c.json({ error: "Nothing is recorded, since the Worker has no ANALYTICS binding." }, 503);
    const parameters = new URLSearchParams(facts.rawQuery);
    const [hosts, pathPrefix] = [parameters.getAll("host"), parameters.get("path") ?? ""];
    let events: StoredEvent[];
    let trust: boolean;
    try {
      const unknown = [...parameters.keys()].find((name) => !PARAMETERS.includes(name));
      if (unknown) throw new QueryError(`There is no parameter "${unknown}". Use ${PARAMETERS.join(", ")}.`);
      const fault = filterFault(hosts, pathPrefix);
      if (fault) throw new QueryError(`The parameter ${fault}`);
      trust = readChoice(parameters, "trust", ["true", "false"]) === "true";
      if (runtimeOf(env).singleIsolate) await analytics.flush(env);
      events = await eventsIn(parameters, env);
    } catch (error) {
      if (error instanceof QueryError) return c.json({ error: error.message }, 400);
      degraded("analytics", error);
      return c.json({ error: `The analytics store failed: ${messageOf(error)}` }, 503);
    }

    await live?.log.sync(env).catch((error) => degraded("live-log", error));
    const records = live?.state.current(Date.now()).filter(({ fault }) => !fault) ?? [];
    const coverage = createCoverage(policy, {
      exceptions: records.flatMap((record) => (record.kind === "exception" ? record.exception : [])),
      rules: live?.state.at(Date.now()).rules?.rules ?? [],
    });
    try {
      const alarms = newest(events, MAX_EVENTS).flatMap((event) => storedAlarm(event) ?? []);
      const answer = tune(alarms, { trust, hosts, pathPrefix, isCovered: coverage.ofEvent });
      if (events.length > MAX_EVENTS) answer.notes.push(`Only the newest ${MAX_EVENTS} events were read.`);
      if (!policy.config.analytics.enabled) answer.notes.push("Analytics is off, so no new event is stored.");
      return c.json(answer);
    } finally {
      coverage.retire();
    }
  });
}

/** Of every host and path, since a scanner is known by all that it sent. */
async function eventsIn(parameters: URLSearchParams, env: Env): Promise<StoredEvent[]> {
  const range = [...parameters].filter(([name]) => name === "from" || name === "to");
  const selected = readSelection(
    new URLSearchParams([...range, ["source", "score"], ["source", "managed"]]),
    {
      dataset: "firewall",
      options: [],
      span: 7 * DAY,
      now: Date.now(),
    },
  );
  const search = { ...selected, requestId: "", limit: MAX_EVENTS + 1 };
  const asked = Array.from({ length: SHARDS }, (_, index) => shardAt(env, index).findEvents(search));
  return (await withDeadline(Promise.all(asked), DEADLINE_MS, "the analytics store")).flat();
}
