const AGE =
  "this edition predates RFC 9111, under which an invalid Age is ignored and the first of several counts";
const STALE =
  "Merlon answers 502 as it should; this edition takes any answer that is not the origin's for a stale one";
const COOKIE = "a response that sets a cookie is one visitor's own, so Merlon does not store it";
const METHOD = "workerd answers 501 to the M-SEARCH method before the Worker runs";
const PARTIAL = "Merlon never stores a 206; it fetches the whole response behind the first range request";

const all = (reason: string, ids: string[]) => ids.map((id): [string, string] => [id, reason]);

/** Each test that does not pass, with the reason. */
export const EXPECTED_FAILURES = new Map([
  ...all(
    AGE,
    [
      "nonnumeric",
      "negative",
      "float",
      "prefix-twoline",
      "dup-0",
      "dup-0-twoline",
      "dup-old",
      "parameter",
      "numeric-parameter",
    ].map((name) => `age-parse-${name}`),
  ),
  ...all(
    STALE,
    ["must-revalidate", "proxy-revalidate", "no-cache", "s-maxage=2"].map((name) => `stale-close-${name}`),
  ),
  ...all(COOKIE, ["headers-store-Set-Cookie", "304-etag-update-response-Set-Cookie", "other-set-cookie"]),
  ...all(METHOD, ["invalidate-M-SEARCH", "invalidate-M-SEARCH-cl", "invalidate-M-SEARCH-failed"]),
  ...all(
    PARTIAL,
    [
      "reuse-partial",
      "reuse-partial-byterange",
      "reuse-partial-absent",
      "reuse-partial-suffix",
      "complete",
    ].map((name) => `partial-store-partial-${name}`),
  ),
  [
    "304-etag-update-response-ETag",
    "a 304 with another ETag confirms nothing (RFC 9111 section 4.3.4), so Merlon asks again",
  ],
  [
    "conditional-lm-fresh-no-lm",
    "the stored Date is later than If-Modified-Since, so Merlon sends the body (RFC 9111 section 4.3.2)",
  ],
  ["method-POST", "Merlon never stores the answer to a POST"],
]);
