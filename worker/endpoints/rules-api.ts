// The live rules, and the playground. Nothing here touches a live counter, the analytics or an origin.
import { HTTPException } from "hono/http-exception";
import * as v from "valibot";
import { explainIssues } from "../config/explain.ts";
import { describeProblem } from "../config/problems.ts";
import { text } from "../config/values.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { listLists, listRules } from "../trace/catalogue.ts";
import { createDrafts } from "../trace/drafts.ts";
import { titledPhases } from "../trace/phases.ts";
import { offlineRequest, requestEntries } from "../trace/request.ts";
import { createRunner } from "../trace/runner.ts";
import { type TraceParts, traceOf } from "../trace/trace.ts";
import type { CheckAnswer, RulesAnswer, TraceAnswer } from "../trace/wire.ts";
import { readAtMost } from "./reports.ts";
import { newRoutes, type Routes } from "./routes.ts";

const MAX_REQUEST_BYTES = 256 * 1024;
/** Four times what Cloudflare allows. */
const expression = text(16_384);

const checkSchema = v.strictObject({ expression });
const traceSchema = v.strictObject({
  request: v.strictObject(requestEntries),
  expression: v.optional(expression),
});

export function rulesRoutes({ module, ...parts }: TraceParts & { module: WebAssembly.Module }): Routes {
  const { config, policy } = parts;
  const drafts = createDrafts(config, module);
  // A draft may read the body even if no live rule does.
  const pipeline = { ...parts, policy: { ...policy, inspectsBody: true } };

  return newRoutes()
    .get("/rules", (c) => {
      const listed = { rules: listRules(config), phases: titledPhases(config), lists: listLists(config) };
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
      const run = await createRunner(pipeline)(request);
      const draft = expression === undefined ? undefined : drafts.evaluate(expression, run.exchange?.facts);
      return c.json({ trace: traceOf(parts, request, run), draft } satisfies TraceAnswer);
    });
}

async function readJson<Schema extends v.GenericSchema>(
  { body }: Exchange,
  schema: Schema,
): Promise<v.InferOutput<Schema>> {
  const json = await readAtMost(body, MAX_REQUEST_BYTES);
  if (json === undefined) throw refusal(413, "The request is larger than 256 KB.");
  let input: unknown;
  try {
    input = JSON.parse(json);
  } catch {
    throw refusal(400, "The request is not valid JSON.");
  }
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (result.success) return result.output;
  throw refusal(400, explainIssues(schema, input, result.issues).map(describeProblem).join("\n"));
}

function refusal(status: 400 | 413, error: string): HTTPException {
  return new HTTPException(status, { res: Response.json({ error }) });
}
