import type { Handler } from "hono";
import type { Analytics } from "../analytics/analytics.ts";
import { answerAsCsv, eventsAsCsv } from "../analytics/query/csv.ts";
import { answerAsOpenMetrics } from "../analytics/query/openmetrics.ts";
import { QueryError } from "../analytics/query/plan.ts";
import { Queries } from "../analytics/query/queries.ts";
import type { RecordingConfig } from "../analytics/recording/courier.ts";
import { runtimeOf } from "../runtime.ts";
import { degraded, messageOf } from "../util/log.ts";
import { type Context, newRoutes, type Routes } from "./routes.ts";

const OPENMETRICS = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/** The query API, to be mounted behind the token. */
export function analyticsRoutes(config: RecordingConfig, analytics: Analytics): Routes {
  function answering(answer: (queries: Queries, dataset: string) => Promise<object>): Handler<Context> {
    return async (c) => {
      const { env, facts } = c.var.exchange;
      if (!env.ANALYTICS)
        return c.json({ error: "Nothing is recorded, since the Worker has no ANALYTICS binding." }, 503);
      try {
        // With one isolate, an answer can cover every request before it.
        if (runtimeOf(env).singleIsolate) await analytics.flush(env);
        const result = await answer(
          new Queries(config, env, new URLSearchParams(facts.rawQuery)),
          c.req.param("dataset") ?? "",
        );
        return result instanceof Response ? result : c.json(result);
      } catch (error) {
        if (error instanceof QueryError) return c.json({ error: error.message }, 400);
        degraded("analytics", error);
        return c.json({ error: `The analytics store failed: ${messageOf(error)}` }, 503);
      }
    };
  }

  const off = (["clients", "analytics"] as const).find((section) => !config[section]?.enabled);
  const whoIsIt: Handler<Context> = off
    ? (c) =>
        c.json(
          { error: `No clients are recorded. Set \`enabled = true\` under \`[${off}]\` in merlon.toml.` },
          404,
        )
    : answering((queries) => queries.clients());

  return newRoutes()
    .get("/analytics/:dataset", answering(answerDataset))
    .get("/events", answering(answerEvents))
    .get("/clients", whoIsIt)
    .get(
      "/vitals",
      answering((queries) => queries.vitals()),
    )
    .get(
      "/regressions",
      answering((queries) => queries.regressions()),
    )
    .get(
      "/endpoints",
      answering((queries) => queries.endpoints()),
    )
    .get(
      "/usage",
      answering((queries) => queries.usage()),
    );
}

async function answerDataset(queries: Queries, name: string): Promise<object> {
  const { plan, answer, format } = await queries.dataset(name);
  if (format === "json") return answer;
  if (format === "csv") return csvFile(plan.dataset, answerAsCsv(answer, plan));
  return new Response(answerAsOpenMetrics(answer, plan.dataset), {
    headers: { "content-type": OPENMETRICS },
  });
}

async function answerEvents(queries: Queries): Promise<object> {
  const { answer, format } = await queries.events();
  return format === "csv" ? csvFile("events", eventsAsCsv(answer.events)) : answer;
}

function csvFile(name: string, text: string): Response {
  const headers = {
    "content-type": "text/csv; charset=utf-8",
    "content-disposition": `attachment; filename="merlon-${name}.csv"`,
  };
  return new Response(text, { headers });
}
