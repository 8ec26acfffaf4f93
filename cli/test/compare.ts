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

/** `sent` is the headers that the origin gets, if the request goes there. */
export function mismatches(expect: Expectation, trace: Trace, sent: Headers | undefined): Mismatch[] {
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
    ...headers("request_headers", expect, sent),
    ...headers("response_headers", expect, responseHeaders(expect, trace.responseHeaders)),
  ] as const;
  return comparisons.flatMap(([key, expected, actual = null]) =>
    expected === undefined || expected === actual ? [] : [{ key, expected, actual }],
  );
}

function headers(
  key: "request_headers" | "response_headers",
  expect: Expectation,
  actual: Headers | undefined,
) {
  return Object.entries(expect[key] ?? {}).map(
    ([name, expected]) => [`${key}.${name}`, expected, actual && (actual.get(name) ?? false)] as const,
  );
}

/** The origin is taken to send each header that should be absent. Otherwise such a test could not fail. */
function responseHeaders({ response_headers: expected = {} }: Expectation, edits: HeaderEdit[]): Headers {
  const absent = Object.keys(expected).filter((name) => expected[name] === false);
  const headers = new Headers(absent.map((name) => [name, "whatever the origin sends"]));
  applyHeaderEdits(headers, edits);
  return headers;
}
