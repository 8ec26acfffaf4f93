import * as v from "valibot";
import { described, wholeNumber } from "./values.ts";

const MAX_EXCEPTIONS = 256;
const MAX_PATTERNS = 64;

const FIELD_PATTERN =
  /^(?:\*|path|body|header\.(?:[a-z\d_\-.$*\u2026]|%[0-9A-F]{2})+|(?:query|cookie|form|json|xml|\*)(?:\.(?:[\w\-.[\]:@$*\u2026]|%[0-9A-F]{2})+)?)$/;

const fieldPattern = v.pipe(
  v.string(),
  v.maxLength(200),
  v.regex(
    FIELD_PATTERN,
    ({ received }) =>
      `${received} is not a field. Use path, body, header.NAME in lower case, or one of query, ` +
      "cookie, form, json, xml and * followed by .NAME. In a name, * is a wildcard, and anything but " +
      "letters, digits and _-.[]:@$ is written as %XX",
  ),
);

const exception = v.strictObject({
  expression: v.optional(
    v.pipe(v.string(), v.description("The requests that the exception covers. Default: all of them.")),
  ),
  fields: v.pipe(
    v.array(fieldPattern),
    v.minLength(1),
    v.maxLength(MAX_PATTERNS),
    v.description('Fields that the attack score leaves out, such as "form.content" or "json.blocks.*".'),
  ),
  description: v.optional(v.pipe(v.string(), v.maxLength(500), v.description("Why the exception exists."))),
});

export const wafSchema = v.optional(
  v.pipe(
    v.strictObject({
      action: v.optional(
        v.pipe(
          v.picklist(["block", "log", "off"]),
          v.description("What happens to a request whose attack score is at or under the threshold."),
        ),
        "block",
      ),
      threshold: v.optional(described(wholeNumber(1, 80), "The highest score that counts as an attack."), 20),
      log_only: v.optional(
        v.pipe(
          v.array(fieldPattern),
          v.maxLength(MAX_PATTERNS),
          v.description("Fields whose findings are logged, and never block or lower cf.waf.score."),
        ),
        ["cookie.*", "header.*"],
      ),
      exceptions: v.optional(
        v.pipe(
          v.array(exception),
          v.maxLength(MAX_EXCEPTIONS),
          v.description("Fields that may hold code or markup. Everything else is still scored."),
        ),
        [],
      ),
      managed: v.optional(v.pipe(v.boolean(), v.description("Whether the built-in rules run.")), true),
      disabled_rules: v.optional(
        v.pipe(v.array(v.string()), v.maxLength(256), v.description("Ids of built-in rules to leave out.")),
        [],
      ),
      cache_bytes: v.optional(
        described(
          wholeNumber(0, 32 * 1024 * 1024),
          "Memory for the scores of recent values. 0 turns the cache off.",
        ),
        4 * 1024 * 1024,
      ),
      body_timeout_ms: v.optional(
        described(
          wholeNumber(100, 300_000),
          "How long a client may take to send the first 128 KB of a body.",
        ),
        30_000,
      ),
    }),
    v.description("The attack score and the built-in rules."),
  ),
  {},
);

export type WafConfig = v.InferOutput<typeof wafSchema>;
