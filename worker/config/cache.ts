import * as v from "valibot";
import { timeoutSeconds } from "./origins.ts";
import { described, flag, headerName, listOf, text, wholeNumber } from "./values.ts";

const MAX_TTL = 2 ** 31;
const MAX_NAMES = 64;
const ttl = wholeNumber(0, MAX_TTL);

const imagesSchema = v.strictObject({
  formats: v.optional(
    described(
      listOf(v.picklist(["avif", "webp"]), 2),
      "Convert JPEG and PNG images to the first of these that the client accepts.",
    ),
    [],
  ),
  widths: v.optional(
    described(listOf(wholeNumber(1, 8192), 10), "The widths that `?width=` may ask for, in pixels."),
    [],
  ),
});

export const cacheSchema = v.optional(
  v.strictObject({
    tiered: v.optional(
      described(
        v.picklist(["off", "regional", "smart"]),
        "An upper tier on Durable Objects: in the region nearest each visitor, or the one nearest the origin.",
      ),
      "off",
    ),
    default_ttl: v.optional(
      described(ttl, "Seconds to keep images, styles, scripts and fonts that name no lifetime."),
      7200,
    ),
    stale_if_unreachable: v.optional(
      described(ttl, "Seconds past its expiry that a copy may be served while the origin gives no answer."),
      3600,
    ),
    client_refresh: flag(false, "Let a client's `Cache-Control` or `Pragma` force a request to the origin."),
    compress: flag(true, "Compress text with Brotli or gzip."),
    collapse_timeout: v.optional(
      described(timeoutSeconds, "Seconds that a request waits for another's fetch before it takes over."),
      5,
    ),
    purge_lease: v.optional(
      described(
        v.pipe(v.number(), v.minValue(0.1), v.maxValue(25)),
        "Seconds between reads of the purge log. A purge takes this long to answer.",
      ),
      5,
    ),
    memory_mb: v.optional(described(wholeNumber(0, 48), "The size of each isolate's memory tier."), 16),
    max_object_mb: v.optional(
      described(wholeNumber(1, 32), "Larger responses are served but not stored."),
      16,
    ),
    stream_mb: v.optional(
      described(
        wholeNumber(1, 32),
        "How much of one body may pass through the Worker's script, at a cost in CPU time, on its way into the cache. Default: 2 on Cloudflare, and no limit elsewhere.",
      ),
    ),
    disk_mb: v.optional(
      described(wholeNumber(1, 10_000_000), "The size of the disk cache under `merlon serve`."),
      1024,
    ),
    upper_mb: v.optional(
      described(wholeNumber(1, 32_000), "The size of the upper tier, for each origin and region."),
      1024,
    ),
    images: v.optional(described(imagesSchema, "Needs the Images binding, named IMAGES."), {}),
  }),
  {},
);

/** A setting of Cloudflare's that Merlon cannot honour. Naming it is an error, so it is never silently lost. */
function refused(name: string, why: string) {
  const message = `Merlon cannot honour \`${name}\`: ${why}`;
  return v.optional(described(v.never(message), `Not supported: ${why}.`));
}

/** A switch of Cloudflare's of which Merlon has only one position. */
function fixed(name: string, value: boolean, why: string) {
  const message = `Merlon cannot honour \`${name} = ${!value}\`: ${why}`;
  return v.optional(described(v.literal(value, message), `Always ${value}: ${why}.`));
}

const choice = (description: string) => v.optional(described(v.boolean(), description));
const names = listOf(v.pipe(text(256), v.nonEmpty()), MAX_NAMES);
const headerNames = listOf(headerName, MAX_NAMES);
const statusCode = wholeNumber(100, 999);

const statusTtlSchema = v.pipe(
  v.strictObject({
    status_code: v.optional(described(statusCode, "One status.")),
    status_code_range: v.optional(
      described(
        v.strictObject({ from: v.optional(statusCode), to: v.optional(statusCode) }),
        "Statuses from and to, both included.",
      ),
    ),
    value: described(wholeNumber(-1, MAX_TTL), "Seconds. 0 revalidates each time, and -1 does not store."),
  }),
  v.check(
    (entry) => (entry.status_code === undefined) !== (entry.status_code_range === undefined),
    "needs either `status_code` or `status_code_range`",
  ),
);

const TTL_MODES = ["respect_origin", "bypass_by_default", "override_origin"] as const;
const NEEDS_DEFAULT = 'the mode "override_origin" needs `default`, in seconds';
const hasDefault = (setting: { mode: string; default?: number | undefined }) =>
  setting.mode !== "override_origin" || setting.default !== undefined;

const edgeTtlSchema = v.pipe(
  v.strictObject({
    mode: v.optional(described(v.picklist(TTL_MODES), "Whose lifetime counts."), "respect_origin"),
    default: v.optional(described(ttl, "Seconds. With `respect_origin`, for responses that name none.")),
    status_code_ttl: v.optional(
      described(listOf(statusTtlSchema, MAX_NAMES), "Lifetimes by status. The first that matches wins."),
    ),
  }),
  v.check((setting) => hasDefault(setting), NEEDS_DEFAULT),
);

const browserTtlSchema = v.pipe(
  v.strictObject({
    mode: described(v.picklist([...TTL_MODES, "bypass"]), "What browsers are told."),
    default: v.optional(described(ttl, "Seconds.")),
  }),
  v.check((setting) => hasDefault(setting), NEEDS_DEFAULT),
);

const parameterChoice = v.union([
  v.strictObject({ all: v.optional(v.boolean()), list: v.optional(names) }),
  names,
  v.literal("*"),
]);

const queryStringSchema = v.pipe(
  v.strictObject({
    include: v.optional(described(parameterChoice, "Keep only these parameters.")),
    exclude: v.optional(described(parameterChoice, "Drop these parameters.")),
  }),
  v.check(({ include, exclude }) => !(include && exclude), "takes `include` or `exclude`, not both"),
);

const customKeySchema = v.strictObject({
  query_string: v.optional(
    described(queryStringSchema, "What the key drops, a stored response is made without."),
  ),
  header: v.optional(
    v.strictObject({
      include: v.optional(described(headerNames, "Key on these headers' values.")),
      check_presence: v.optional(described(headerNames, "Key on whether these headers are there.")),
      contains: v.optional(
        described(
          v.pipe(v.record(headerName, names), v.maxEntries(MAX_NAMES)),
          "Key on which of these values a header contains.",
        ),
      ),
      exclude_origin: choice("False puts the Origin header in the key."),
    }),
  ),
  cookie: v.optional(
    v.strictObject({
      include: v.optional(described(names, "Key on these cookies' values.")),
      check_presence: v.optional(described(names, "Key on whether these cookies are there.")),
    }),
  ),
  host: v.optional(
    v.strictObject({
      resolved: fixed("resolved", false, "the key holds the host that the client asked for"),
    }),
  ),
  user: v.optional(
    v.strictObject({
      device_type: choice("Key on mobile, tablet or desktop."),
      geo: choice("Key on the visitor's country."),
      lang: choice("Key on the first language in Accept-Language."),
    }),
  ),
});

const cacheKeySchema = v.strictObject({
  ignore_query_strings_order: choice("Sort the parameters by name, for the key and for the origin."),
  cache_by_device_type: choice("Key on mobile, tablet or desktop, and tell the origin in CF-Device-Type."),
  cache_deception_armor: choice("Refuse to store a response whose type contradicts the path's extension."),
  drop_tracking_parameters: choice(
    "Drop utm_*, gclid, fbclid and the like from the key and the origin's URL.",
  ),
  forward_query: choice(
    "Send the origin the whole query, as Cloudflare does, whatever the key drops or sorts.",
  ),
  custom_key: v.optional(customKeySchema),
});

/** The `action_parameters` of a `set_cache_settings` rule. Nothing has a default, since rules add up. */
export const cacheSettingsSchema = v.strictObject({
  cache: choice("False bypasses the cache. True also stores pages that name no lifetime."),
  edge_ttl: v.optional(described(edgeTtlSchema, "How long Merlon keeps a response.")),
  browser_ttl: v.optional(described(browserTtlSchema, "How long browsers keep a response.")),
  cache_key: v.optional(described(cacheKeySchema, "Which requests share a copy.")),
  serve_stale: v.optional(
    v.strictObject({ disable_stale_while_updating: choice("Ignore `stale-while-revalidate`.") }),
  ),
  bypass_cookies: v.optional(
    described(
      names,
      "Bypass the cache when a cookie's name starts with one of these. Other visitors reach the origin without cookies.",
    ),
  ),
  ignore_directives: v.optional(
    described(
      listOf(v.picklist(["private", "no-store"]), 2),
      "Store responses in spite of these directives.",
    ),
  ),
  respect_strong_etags: choice(
    "Leave a response with a strong ETag uncompressed, so that the ETag stays strong.",
  ),
  strip_etags: choice("Remove ETag from responses."),
  strip_last_modified: choice("Remove Last-Modified from responses."),
  strip_set_cookie: choice("Remove Set-Cookie from responses, which lets them be stored."),
  read_timeout: v.optional(described(timeoutSeconds, "Overrides the pool's `timeout`.")),
  origin_cache_control: fixed("origin_cache_control", true, "Cache-Control is read as RFC 9111 says"),
  origin_error_page_passthru: fixed(
    "origin_error_page_passthru",
    true,
    "the origin's error pages are passed on",
  ),
  vary: refused("vary", "every header that a response's Vary names is always honoured"),
  additional_cacheable_ports: refused("additional_cacheable_ports", "requests on every port are cached"),
  cache_reserve: refused("cache_reserve", "a Worker cannot reach Cache Reserve; see `tiered` in [cache]"),
  origin_range_requests: refused("origin_range_requests", "objects are stored whole, not in ranges"),
  shared_dictionary: refused("shared_dictionary", "dictionary compression is not available to a Worker"),
});

export type CacheConfig = v.InferOutput<typeof cacheSchema>;
export type CacheSettings = v.InferOutput<typeof cacheSettingsSchema>;
