import * as v from "valibot";
import { described, hostname, listOf, text, wholeNumber } from "./values.ts";

const MAX_BACKENDS = 32;
const MAX_POOLS = 256;

function isOriginUrl(value: string): boolean {
  if (!/^https?:\/\/[^\s?#@\\/][^\s?#@\\]*$/i.test(value)) return false;
  return URL.canParse(value);
}

export const originUrl = v.pipe(
  text(2048),
  v.check(isOriginUrl, 'must be a URL such as "https://app.example.com", with no query or password'),
);

export const timeoutSeconds = v.pipe(v.number(), v.minValue(0.1), v.maxValue(6000));

const poolEntries = v.strictObject({
  urls: v.optional(described(listOf(originUrl, MAX_BACKENDS), "The servers that share the requests."), []),
  weights: v.optional(
    described(listOf(wholeNumber(1, 1000), MAX_BACKENDS), "Each URL's share, in the order of `urls`."),
  ),
  fallback_urls: v.optional(
    described(listOf(originUrl, MAX_BACKENDS), "Servers that are used only when the others have failed."),
    [],
  ),
  service: v.optional(
    described(
      v.pipe(text(128), v.regex(/^[A-Za-z_]\w*$/, 'must be the name of a binding, such as "API"')),
      "A service binding from wrangler.toml, instead of `urls`.",
    ),
  ),
  assets: v.optional(described(v.literal(true), "The Worker's static assets, instead of `urls`.")),
  host_header: v.optional(
    described(hostname, "The Host to send instead of the client's, where the runtime lets Merlon choose."),
  ),
  timeout: v.optional(
    described(
      timeoutSeconds,
      "Seconds that one server may take to start its answer, once it has the request.",
    ),
    30,
  ),
  retries: v.optional(
    described(wholeNumber(0, 5), "Other servers to try, for a request that is safe to send again."),
    1,
  ),
  retry_within: v.optional(
    described(timeoutSeconds, "No retry starts later than this many seconds after the first try."),
    45,
  ),
  max_failures: v.optional(
    described(wholeNumber(1, 1000), "Failures in a row that take a server out of the pool."),
    3,
  ),
  cooldown: v.optional(
    described(timeoutSeconds, "Seconds until a server that was taken out is tried again."),
    10,
  ),
});

const poolSchema = v.pipe(
  poolEntries,
  v.check(
    ({ urls, service, assets }) => [urls.length > 0, service, assets].filter(Boolean).length === 1,
    "a pool needs exactly one of `urls`, `service` and `assets`",
  ),
  v.forward(
    v.check(
      ({ urls, weights }) => weights === undefined || weights.length === urls.length,
      "must have one number for each of `urls`",
    ),
    ["weights"],
  ),
);

const poolName = v.pipe(
  v.string(),
  v.regex(/^[\w-]{1,64}$/, "a pool's name holds up to 64 letters, digits, dashes and underscores"),
  v.notValue("none", '"none" means no origin, so it cannot name a pool'),
);

export const originsSchema = v.optional(
  described(
    v.pipe(v.record(poolName, poolSchema), v.maxEntries(MAX_POOLS)),
    "Named pools of servers, for `origin` and [[routes]].",
  ),
  {},
);

export type PoolConfig = v.InferOutput<typeof poolSchema>;
export type OriginsConfig = v.InferOutput<typeof originsSchema>;

/** A pool with every setting at its default, as a bare `origin = "URL"` gets. */
export function defaultPool(servers: Partial<Pick<PoolConfig, "urls" | "assets">>): PoolConfig {
  return { ...v.parse(poolEntries, {}), ...servers };
}
