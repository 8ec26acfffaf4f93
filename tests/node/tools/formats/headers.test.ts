import { expect, test } from "vitest";
import { headerWarnings } from "../../../../worker/config/missing-fields.ts";

const hintsFor = (expression, runtime = "cloudflare") =>
  headerWarnings([{ expression, path: [] }], runtime).map(({ hint, message }) => hint ?? message);

test.each([
  'http.request.headers["X-Key"][0] eq "1"',
  'has_key(http.response.headers, "X-Key")',
  'any(http.request.headers.names[*] eq "X-Key")',
  'any(http.request.headers.names[*] in {"x-a" "X-Key"})',
  'any(http.request.headers.names[*] matches "^X-Key")',
  'has_value(http.request.headers.names, "X-Key")',
])("%s can never match", (expression) => expect(hintsFor(expression)).toEqual(['Write "x-key".']));

test.each([
  'http.request.headers["x-key"][0] eq "ABC"',
  'any(upper(http.request.headers.names[*])[*] eq "X-KEY")',
  'any(http.request.headers.names[*] wildcard "X-*")',
  'any(http.request.headers.names[*] matches "(?i)^X-")',
  String.raw`any(http.request.headers.names[*] matches r"^x-\S[a-zA-Z]")`,
])("%s draws no warning", (expression) => expect(hintsFor(expression)).toEqual([]));

test("only Cloudflare replaces Accept-Encoding", () => {
  const expression = 'http.request.headers["accept-encoding"][0] eq "br"';
  expect(hintsFor(expression)).toEqual([expect.stringContaining("replaces Accept-Encoding")]);
  expect(hintsFor(expression, "serve")).toEqual([]);
});
