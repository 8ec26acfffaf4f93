import { type Bindings, instantiate } from "../../wasm/pkg/engine.js";
import { type Lists, ProgramError } from "../../worker/engine/rules.ts";
import { type FieldValues, isRecord, Ruleset } from "../../worker/engine/ruleset.ts";
import { defineCommand } from "../command.ts";
import { answerJsonLines } from "../json-lines.ts";
import { loadEngineModule } from "../package.ts";

function readLists(lists: unknown): Lists {
  const isItem = (item: unknown) => ["string", "number", "bigint"].includes(typeof item);
  const isList = (list: unknown) =>
    isRecord(list) && typeof list.kind === "string" && Array.isArray(list.items) && list.items.every(isItem);
  if (isRecord(lists) && Object.values(lists).every(isList)) return lists as Lists;
  throw new Error('"lists" must look like {"name": {"kind": "ip", "items": ["192.0.2.0/24"]}}');
}

function evaluate(wasm: Bindings, { expression, fields, lists }: Record<string, unknown>): object {
  if (typeof expression !== "string") throw new Error('"expression" must be a string');
  if (!isRecord(fields ?? {})) throw new Error('"fields" must be an object');
  const ruleset = new Ruleset(wasm, [expression], readLists(lists ?? {}));
  try {
    return { result: ruleset.match((fields ?? {}) as FieldValues).length > 0 };
  } finally {
    ruleset.free();
  }
}

function describeProblem({ problems: [first], message }: ProgramError): object {
  if (first && "list" in first.where)
    return { error: `list "${first.where.list}": ${first.problem.message}` };
  const { hint, start, end } = first?.problem ?? {};
  return { error: message, hint, start, end };
}

export const command = defineCommand({
  help: `Usage: merlon eval < cases.jsonl

Evaluates rule expressions against field values. Each line in is a JSON object:

  expression   a filter in the Rules language
  fields       values by field name; a field that is left out is missing
  lists        optional: {"name": {"kind": "ip" | "asn" | "hostname" | "string" | "similar", "items": [...]}}

Each line out is {"result": true}, {"result": false} or {"error": "..."}. An error in the
expression also has the span at fault (start, end) and often a hint.

Example:
  echo '{"expression": "ip.src in {192.0.2.0/24}", "fields": {"ip.src": "192.0.2.7"}}' | merlon eval`,
  options: {},
  async run() {
    let wasm = instantiate(loadEngineModule());
    await answerJsonLines((input) => {
      try {
        return evaluate(wasm, input);
      } catch (error) {
        if (error instanceof ProgramError) return describeProblem(error);
        if (error instanceof WebAssembly.RuntimeError) wasm = instantiate(loadEngineModule());
        throw error;
      }
    });
    return 0;
  },
});
