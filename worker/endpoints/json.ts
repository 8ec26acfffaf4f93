// Reads the JSON body of a call to the API.
import { HTTPException } from "hono/http-exception";
import * as v from "valibot";
import { explainIssues } from "../config/explain.ts";
import { describeProblem } from "../config/problems.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { readAtMost } from "./reports.ts";

const MAX_REQUEST_BYTES = 256 * 1024;

/** Throws the answer to a body that is too long or does not fit. `ifEmpty` stands for no body at all. */
export async function readJson<Schema extends v.GenericSchema>(
  { body }: Exchange,
  schema: Schema,
  ifEmpty?: object,
): Promise<v.InferOutput<Schema>> {
  const json = await readAtMost(body, MAX_REQUEST_BYTES);
  if (json === undefined) throw refusal(413, "The request is larger than 256 KB.");
  let input: unknown;
  try {
    input = json === "" && ifEmpty ? ifEmpty : JSON.parse(json);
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
