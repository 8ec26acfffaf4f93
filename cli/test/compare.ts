import { applyHeaderEdits, type HeaderEdit } from "../../worker/http/header-edits.ts";
import type { Trace } from "../../worker/trace/wire.ts";
import type { Expectation } from "./expectations.ts";

type Value = string | number | boolean;

export interface Mismatch {
  /** The key under `expect`. */
  key: string;
  expected: Value;
  /** Null where the request had none, as an allowed one has no `rule`. */
  actual: Value | null;
}

/** `sent` is the request's own headers. */
export function mismatches(expect: Expectation, trace: Trace, sent: Headers): Mismatch[] {
  const matched = new Set(trace.phases.flatMap(({ rules }) => rules.map(({ id }) => id)));
  const matches = (ids: string[] | undefined, expected: boolean) =>
    (ids ?? []).map((id) => [`a match of ${id}`, expected, matched.has(id)] as const);
  const comparisons = [
    ["outcome", expect.outcome, trace.outcome],
    ["rule", expect.rule, trace.rule],
    ["status", expect.status, trace.status],
    ["location", expect.location, trace.location],
    ["origin", expect.origin, trace.route?.origin],
    ["path", expect.path, trace.route?.path],
    ["cacheable", expect.cacheable, trace.cache?.eligible ?? false],
    ...matches(expect.matched, true),
    ...matches(expect.not_matched, false),
    ...headers("request_headers", expect, trace.requestHeaders, sent),
    ...headers("response_headers", expect, trace.responseHeaders, new Headers()),
  ] as const;
  return comparisons.flatMap(([key, expected, actual = null]) =>
    expected === undefined || expected === actual ? [] : [{ key, expected, actual }],
  );
}

function headers(
  key: "request_headers" | "response_headers",
  expect: Expectation,
  edits: HeaderEdit[],
  original: Headers,
) {
  return Object.entries(expect[key] ?? {}).map(([name, expected]) => {
    const own = edits.filter((edit) => edit.name === name.toLowerCase());
    const edited = new Headers();
    // Without this, a test that a rule removes a response's header would pass with no such rule.
    const before =
      original.get(name) ?? (key === "response_headers" && !expected ? "as the origin sends it" : null);
    applyHeaderEdits(edited, own);
    const keepsBefore = before !== null && own.every(({ operation }) => operation === "add");
    const values = [keepsBefore ? before : null, edited.get(name)].filter((value) => value !== null);
    return [`${key}.${name}`, expected, values.length > 0 && values.join(", ")] as const;
  });
}
