// Turns valibot's issues into sentences about the config.
import type { BaseIssue, GenericSchema } from "valibot";
import type { ConfigPath, ConfigProblem } from "./problems.ts";
import { closest, suggest } from "./suggest.ts";

type Issue = BaseIssue<unknown>;

/** The properties through which valibot's schemas nest. */
interface Node {
  type: string;
  wrapped?: Node;
  entries?: Record<string, Node>;
  item?: Node;
  value?: Node;
  key?: unknown;
  options?: readonly Node[];
  literal?: unknown;
}

const MISSING = "this key is required";
const UNKNOWN = "there is no such key";

const TYPE_NAMES: Record<string, string> = {
  string: "text in quotes",
  number: "a number",
  boolean: "true or false",
  Array: "a list",
  Object: "a table",
};

export function explainIssues(
  schema: GenericSchema,
  input: unknown,
  issues: readonly Issue[],
): ConfigProblem[] {
  const problems = issues.flatMap((issue) => explain(issue, [], (path) => keysAt(schema, input, path)));
  // A misspelt key is also a missing one; the suggestion says both.
  const suggested = new Set(problems.map(({ path, hint }) => `${path.slice(0, -1)} ${hint}`));
  return problems.filter(
    ({ path, message }) =>
      message !== MISSING || !suggested.has(`${path.slice(0, -1)} Did you mean "${path.at(-1)}"?`),
  );
}

function explain(issue: Issue, base: ConfigPath, knownKeys: (path: ConfigPath) => string[]): ConfigProblem[] {
  const path = [...base, ...(issue.path ?? []).map(({ key }) => key as string | number)];
  // Of a union's alternatives, the one that was entered is the one that was meant.
  const entered =
    issue.issues?.filter((inner) => inner.path !== undefined || inner.kind === "validation") ?? [];
  if (issue.type === "union" && entered.length > 0)
    return entered.flatMap((inner) => explain(inner, path, knownKeys));

  const table = issue.path?.at(-1)?.input;
  const tablePath = path.slice(0, -1);
  const key = String(path.at(-1));
  const isUnknown = issue.type === "strict_object" && issue.expected === "never";
  // valibot takes a list for a table whose keys are numbers.
  if ((isUnknown || issue.input === undefined) && Array.isArray(table) && typeof path.at(-1) === "string") {
    return [{ path: tablePath, message: "expected a table, but found a list" }];
  }
  if (isUnknown) {
    const misplaced =
      tablePath.length > 0 && knownKeys([]).includes(key) && !closest(key, knownKeys(tablePath));
    const hint = misplaced
      ? `A top-level \`${key}\` goes above the first [table].`
      : suggest(key, knownKeys(tablePath));
    return [{ path, message: UNKNOWN, hint }];
  }
  if (issue.input === undefined) {
    // With no `action`, valibot cannot tell which keys are unknown.
    const meant = issue.type === "variant" ? closest(key, Object.keys(table ?? {})) : undefined;
    return [
      meant
        ? { path: [...tablePath, meant], message: UNKNOWN, hint: suggest(meant, [key]) }
        : { path, message: MISSING },
    ];
  }
  if (!issue.message.startsWith("Invalid ")) return [{ path, message: issue.message }];

  const choices = [...(issue.expected ?? "").matchAll(/"([^"]*)"/g)].map(([, choice = ""]) => choice);
  if (issue.kind === "schema" && choices.length > 0 && typeof issue.input === "string") {
    return [
      { path, message: `${shown(issue.input)} is not a choice here`, hint: suggest(issue.input, choices) },
    ];
  }
  return [{ path, message: mismatch(issue) }];
}

function mismatch({ type, expected, input, requirement, message }: Issue): string {
  if (type === "min_value") return `must be at least ${requirement}, not ${shown(input)}`;
  if (type === "max_value") return `must be at most ${requirement}, not ${shown(input)}`;
  if (type === "integer") return `must be a whole number, not ${shown(input)}`;
  if (type === "non_empty") return "must not be empty";
  if (type === "max_length") {
    return `must have at most ${requirement} ${Array.isArray(input) ? "items" : "characters"}, not ${(input as string).length}`;
  }
  if (expected === null || requirement !== undefined) return message;
  const wanted = new Set(expected.replace(/^\(|\)$/g, "").split(" | "));
  return `expected ${[...wanted].map((name) => TYPE_NAMES[name] ?? name).join(" or ")}, but found ${shown(input)}`;
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (value instanceof Date) return "a date";
  if (typeof value === "object" && value !== null) return "a table";
  return typeof value === "string"
    ? JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}...` : value)
    : String(value);
}

/** The keys that the table at `path` accepts. */
function keysAt(schema: Node, input: unknown, path: ConfigPath): string[] {
  const table = (input ?? {}) as Record<string | number, unknown>;
  if (schema.wrapped) return keysAt(schema.wrapped, input, path);
  if (schema.type === "union" || schema.type === "variant") {
    const chosen = schema.options?.filter(
      (option) => typeof schema.key !== "string" || accepts(option.entries?.[schema.key], table[schema.key]),
    );
    return [...new Set(chosen?.flatMap((option) => keysAt(option, input, path)))];
  }
  const [key, ...rest] = path;
  if (key === undefined) return Object.keys(schema.entries ?? {});
  const child = schema.entries?.[key] ?? schema.item ?? schema.value;
  return child ? keysAt(child, table[key], rest) : [];
}

function accepts(discriminator: Node | undefined, value: unknown): boolean {
  return (
    discriminator?.literal === value ||
    (discriminator?.options as unknown[] | undefined)?.includes(value) === true
  );
}
