// `action_parameters` and `ratelimit`, in Cloudflare's shapes.

import * as v from "valibot";
import { MAX_PAGE_LENGTH } from "./pages.ts";
import { secretName } from "./secrets.ts";
import { described, flag, headerName, hostname, listOf, text, wholeNumber } from "./values.ts";

const MAX_TARGET_LENGTH = 16_384;
const DAY_SECONDS = 86_400;

const valueEntries = {
  value: v.optional(described(text(MAX_TARGET_LENGTH), "Fixed text.")),
  expression: v.optional(described(v.string(), "A value expression, computed for each request.")),
};
const hasOneSource = (input: { value?: string | undefined; expression?: string | undefined }) =>
  (input.value === undefined) !== (input.expression === undefined);
const ONE_SOURCE = "give either `value` or `expression`";

const fixedOrComputed = v.pipe(
  v.strictObject(valueEntries),
  v.check((input) => hasOneSource(input), ONE_SOURCE),
);
export type FixedOrComputed = v.InferOutput<typeof fixedOrComputed>;

export const blockParameters = v.strictObject({
  response: v.optional(
    v.strictObject({
      status_code: v.optional(described(wholeNumber(400, 499), "Default: 403, or 429 for a rate limit.")),
      content: v.optional(described(text(32_768), "The body. Default: Merlon's own page.")),
      content_type: v.optional(
        v.picklist(["application/json", "text/html", "text/xml", "text/plain"]),
        "text/plain",
      ),
    }),
  ),
});

export const respondParameters = v.pipe(
  v.strictObject({
    status_code: v.optional(wholeNumber(200, 599), 200),
    content: v.optional(described(text(MAX_PAGE_LENGTH), "The body."), ""),
    content_type: v.optional(
      v.pipe(
        text(200),
        v.regex(/^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/, 'must be a media type, such as "text/html"'),
      ),
      "text/plain",
    ),
    retry_after: v.optional(described(wholeNumber(1, 31_536_000), "Seconds, sent as Retry-After.")),
  }),
  v.check(
    ({ status_code, content }) => content === "" || ![204, 205, 304].includes(status_code),
    "a response with that status cannot have `content`",
  ),
);

const skipTargets = v.strictObject({
  ruleset: v.optional(described(v.literal("current"), "Skip the rest of this phase's rules.")),
  phase: v.optional(described(v.literal("current"), "The same, since a phase has one ruleset.")),
  phases: v.optional(
    v.array(v.picklist(["http_ratelimit", "http_request_firewall_managed", "http_request_sbfm"])),
    [],
  ),
  rulesets: v.optional(
    described(v.array(v.picklist(["managed", "attack-score"])), "Built-in rulesets to skip."),
    [],
  ),
  rules: v.optional(
    described(
      v.record(v.string(), listOf(v.string(), 1000)),
      "Rule ids to skip, under their ruleset's name.",
    ),
    {},
  ),
  products: v.optional(
    described(
      v.array(v.picklist(["bic", "hot", "rateLimit", "securityLevel", "uaBlock", "waf", "zoneLockdown"])),
      "Cloudflare's older products. Merlon has none of them, so this skips nothing.",
    ),
    [],
  ),
});

export const skipParameters = v.pipe(
  skipTargets,
  v.check(
    (targets) => Object.values(targets).some((target) => Object.keys(target ?? {}).length > 0),
    'say what to skip, such as ruleset = "current"',
  ),
);

export const settingsParameters = v.pipe(
  v.strictObject({
    mode: v.optional(described(v.picklist(["enforce", "observe"]), "Replaces `mode` for these requests.")),
    waf: v.optional(
      v.strictObject({
        action: v.optional(described(v.picklist(["block", "log", "off"]), "Replaces `waf.action`.")),
        threshold: v.optional(described(wholeNumber(1, 80), "Replaces `waf.threshold`.")),
      }),
    ),
  }),
  v.check(
    ({ mode, waf }) => (mode ?? waf?.action ?? waf?.threshold) !== undefined,
    "say what to set: `mode`, `waf.action` or `waf.threshold`",
  ),
);

export const redirectStatus = v.optional(v.picklist([301, 302, 303, 307, 308]), 301);

export const redirectParameters = v.pipe(
  v.strictObject({
    from_value: v.optional(
      v.strictObject({
        target_url: fixedOrComputed,
        status_code: redirectStatus,
        preserve_query_string: flag(
          false,
          "Put the request's query, if it has one, in place of the target's.",
        ),
      }),
    ),
    from_list: v.optional(
      v.strictObject({
        name: described(v.string(), "A list of redirects, without the $."),
        key: v.optional(
          described(v.string(), "A value expression that gives the URL to look up."),
          "http.request.full_uri",
        ),
      }),
    ),
  }),
  v.check((input) => !input.from_value !== !input.from_list, "give either `from_value` or `from_list`"),
);

/** These frame the message or the connection, so a rule that set one would corrupt it. */
const FRAMING_HEADERS = [
  "connection",
  "content-encoding",
  "content-length",
  "host",
  "te",
  "transfer-encoding",
  "upgrade",
];

const headerEdit = v.pipe(
  v.strictObject({
    operation: v.picklist(["set", "add", "remove"]),
    ...valueEntries,
    secret: v.optional(described(secretName, "The name of a variable that holds the value.")),
  }),
  v.check(
    (edit) =>
      edit.operation === "remove" ||
      [edit.value, edit.expression, edit.secret].filter((source) => source !== undefined).length === 1,
    `${ONE_SOURCE}, or else \`secret\``,
  ),
  v.check(
    (edit) => edit.operation !== "remove" || (edit.value ?? edit.expression ?? edit.secret) === undefined,
    "`remove` takes no value",
  ),
  v.check(
    (edit) => !/\p{Cc}/u.test(edit.value ?? ""),
    "a header's value cannot hold a line break or other control character",
  ),
);

const editableHeader = v.pipe(
  headerName,
  v.check(
    (name) => !FRAMING_HEADERS.includes(name.toLowerCase()),
    "a rule cannot change this header; for Host, use a `route` rule",
  ),
);

export const rewriteParameters = v.pipe(
  v.strictObject({
    uri: v.optional(
      v.strictObject({ path: v.optional(fixedOrComputed), query: v.optional(fixedOrComputed) }),
    ),
    headers: v.optional(
      v.pipe(v.record(editableHeader, headerEdit), v.maxEntries(100, "a rule changes at most 100 headers")),
    ),
  }),
  v.check(
    (input) => !input.uri !== !input.headers,
    "give either `uri` or `headers`; they belong to different phases",
  ),
  v.check(
    (input) => /^\/[^?#]*$/.test(input.uri?.path?.value ?? "/"),
    "a path starts with / and holds no ? or #; set the query with `uri.query`",
  ),
);

export const routeParameters = v.strictObject({
  host_header: v.optional(described(hostname, "The Host that the origin is sent.")),
  origin: v.optional(
    v.strictObject({ host: v.optional(hostname), port: v.optional(wholeNumber(1, 65_535)) }),
  ),
  resolve_override: v.optional(
    described(
      v.boolean(),
      "On Cloudflare, connect to `origin.host` and leave the Host alone. Both must be in the zone.",
    ),
  ),
  sni: v.optional(v.never("a Worker cannot choose the TLS server name; it follows the origin's host")),
});

export const rateLimitSchema = v.pipe(
  v.strictObject({
    characteristics: v.optional(
      described(listOf(v.string(), 16), "Value expressions that together key the counter."),
      ["ip.src"],
    ),
    period: described(wholeNumber(1, DAY_SECONDS), "The window, in seconds."),
    requests_per_period: v.optional(described(wholeNumber(1, 1e9), "The action applies above this.")),
    mitigation_timeout: v.optional(
      described(wholeNumber(0, DAY_SECONDS), "Seconds for which the action then persists."),
      0,
    ),
    counting_expression: v.optional(
      described(v.string(), "What is counted. Default: the rule's expression."),
      "",
    ),
    requests_to_origin: flag(false, "Count only requests that the cache did not answer."),
    score_per_period: v.optional(
      described(wholeNumber(1, 1e12), "Limit the sum of a cost that the origin sends."),
    ),
    score_response_header_name: v.optional(described(headerName, "The response header that holds the cost.")),
  }),
  v.check(
    (limit) => !limit.requests_per_period !== !limit.score_per_period,
    "give either `requests_per_period` or `score_per_period`",
  ),
  v.check(
    (limit) => !limit.score_per_period === !limit.score_response_header_name,
    "`score_per_period` and `score_response_header_name` go together",
  ),
);
export type RateLimitConfig = v.InferOutput<typeof rateLimitSchema>;
