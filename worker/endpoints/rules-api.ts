// The rules in force, and the playground. Nothing here touches a live counter, the analytics or an origin.
import * as v from "valibot";
import { text } from "../config/values.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { listLists, listRules } from "../trace/catalogue.ts";
import { createDrafts } from "../trace/drafts.ts";
import { titledPhases } from "../trace/phases.ts";
import { offlineRequest, requestEntries } from "../trace/request.ts";
import { createRunner } from "../trace/runner.ts";
import { type TraceParts, traceOf } from "../trace/trace.ts";
import type { CheckAnswer, RulesAnswer, TraceAnswer } from "../trace/wire.ts";
import { degraded } from "../util/log.ts";
import { readJson } from "./json.ts";
import { newRoutes, type Routes } from "./routes.ts";

/** Four times what Cloudflare allows. */
const expression = text(16_384);

const checkSchema = v.strictObject({ expression });
const traceSchema = v.strictObject({
  request: v.strictObject(requestEntries),
  expression: v.optional(expression),
});

export function rulesRoutes({ module, ...parts }: TraceParts & { module: WebAssembly.Module }): Routes {
  const { config, policy, live } = parts;
  const drafts = createDrafts(config, module, policy.lists);
  // A draft may read the body even if no live rule does.
  const pipeline = { ...parts, policy: { ...policy, inspectsBody: true } };

  /** If the log cannot be read, what this isolate last knew is what it acts on. */
  const catchUp = ({ env }: Exchange) => live?.log.sync(env).catch((error) => degraded("live-log", error));

  return newRoutes()
    .get("/rules", async (c) => {
      await catchUp(c.var.exchange);
      const listed = {
        rules: listRules(config, live?.state.at(Date.now()).rules?.rules),
        phases: titledPhases(config),
        lists: listLists(config, live),
      };
      return c.json({ ...listed, ...drafts.vocabulary() } satisfies RulesAnswer);
    })
    .post("/rules/check", async (c) => {
      const { expression } = await readJson(c.var.exchange, checkSchema);
      return c.json({ problem: drafts.check(expression) } satisfies CheckAnswer);
    })
    .post("/trace", async (c) => {
      const { facts } = c.var.exchange;
      const { request: typed, expression } = await readJson(c.var.exchange, traceSchema);
      // The admin host serves no site, so a bare path cannot mean one there.
      const site = config.admin.host === undefined ? `${facts.scheme}://${facts.authority}` : undefined;
      const request = offlineRequest(typed, site);
      await catchUp(c.var.exchange);
      const run = await createRunner(pipeline)(request);
      const draft = expression === undefined ? undefined : drafts.evaluate(expression, run.exchange?.facts);
      return c.json({ trace: traceOf(parts, request, run), draft } satisfies TraceAnswer);
    });
}
