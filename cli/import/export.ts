// Finds the rulesets in what Cloudflare's API answered, however it was saved.
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { streamValues } from "../json-stream.ts";
import { asArray, asObject, asText, isObject, type JsonObject } from "../loose-json.ts";
import { printable } from "../printable.ts";

export interface Ruleset {
  id: string | undefined;
  /** What to call it in a message. */
  name: string;
  kind: string | undefined;
  phase: string | undefined;
  /** Undefined where the export has no `rules`, as in the list of all rulesets. */
  rules: JsonObject[] | undefined;
}

const MAX_DEPTH = 32;

export async function rulesetsIn(file: string, text: string): Promise<Ruleset[]> {
  const fail = (cause: string) => new UserError(printable(`${file}: ${cause}`));
  if (text.trim() === "") throw fail("it is empty.");

  function find(value: unknown): Ruleset[] {
    if (Array.isArray(value)) return value.some(isRule) ? [rulesetOf({ rules: value })] : value.flatMap(find);
    if (isRule(value)) return [rulesetOf({ rules: [value] })];
    const object = asObject(value);
    if (object.success === false) {
      const messages = asArray(object.errors).flatMap((error) => asText(asObject(error).message) ?? []);
      throw fail(`this is an error from Cloudflare's API, not a ruleset: ${messages.join("; ")}`);
    }
    if ("result" in object) return find(object.result);
    if (Array.isArray(object.rules) || (object.rules === undefined && "phase" in object))
      return [rulesetOf(object)];
    throw fail("expected a ruleset: a JSON object with `phase` and a list of `rules`, or an array of those.");
  }
  return (await parseDocuments(file, text)).map((document) => withoutNulls(document, 0, fail)).flatMap(find);
}

const isRule = (value: unknown) => isObject(value) && ("expression" in value || "action" in value);

function rulesetOf({ id, name, kind, phase, rules }: JsonObject): Ruleset {
  return {
    id: asText(id),
    name: asText(name) ?? asText(id) ?? "unnamed",
    kind: asText(kind),
    phase: asText(phase),
    rules: Array.isArray(rules) ? rules.map(asObject) : undefined,
  };
}

/** TOML has no null, and some exporters write one for every key that is not set. */
function withoutNulls(value: unknown, depth: number, fail: (cause: string) => Error): unknown {
  if (depth > MAX_DEPTH) throw fail(`it nests more than ${MAX_DEPTH} deep, which no ruleset does.`);
  const clean = (inner: unknown) => withoutNulls(inner, depth + 1, fail);
  if (Array.isArray(value)) return value.filter((item) => item !== null).map(clean);
  if (!isObject(value)) return typeof value === "string" ? value.toWellFormed() : value;
  const pairs = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(pairs.map(([key, inner]) => [key.toWellFormed(), clean(inner)]));
}

/** A shell loop over the phases leaves several documents in one file. */
async function parseDocuments(file: string, text: string): Promise<unknown[]> {
  try {
    return [JSON.parse(text)];
  } catch (error) {
    const documents = await Array.fromAsync(streamValues([text], "$")).catch(() => undefined);
    if (documents?.length) return documents;
    const cause = messageOf(error);
    const position = /at position (\d+)/.exec(cause)?.[1];
    const line = position === undefined ? "" : `:${text.slice(0, Number(position)).split("\n").length}`;
    throw new UserError(printable(`${file}${line}: this is not valid JSON: ${cause}`));
  }
}
