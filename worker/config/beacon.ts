import * as v from "valibot";
import { described, flag, listOf, text, wholeNumber } from "./values.ts";

export const MAX_RELEASE_LENGTH = 64;

/** A wildcard parses as a host name, but would match nothing. */
function isSite(address: string): boolean {
  const url = URL.parse(address);
  return (
    url !== null && /^https?:$/.test(url.protocol) && url.href === `${url.origin}/` && !url.host.includes("*")
  );
}

const site = v.pipe(
  text(300),
  v.check(isSite, 'must be a scheme and a host such as "https://blog.example", with no path or wildcard'),
  v.transform((address) => new URL(address).origin),
);

const pathTemplate = v.pipe(
  text(200),
  v.regex(/^\/[^?#]*$/, 'must be a path such as "/users/:name" or "/docs/*"'),
);

export const beaconSchema = v.optional(
  v.strictObject({
    enabled: flag(false, "Serve the beacon, collect its reports, and add it to proxied pages."),
    sites: v.optional(described(listOf(site, 1000), "Other sites that may report."), []),
    inject: v.optional(
      described(
        v.union([v.boolean(), v.string()]),
        "Which proxied pages get the beacon: true for all, false for none, or an expression.",
      ),
      true,
    ),
    sample_rate: v.optional(
      described(
        v.pipe(v.number(), v.minValue(0.0001), v.maxValue(1)),
        "The share of page views that report.",
      ),
      1,
    ),
    attribution: flag(true, "Also report what caused each bad score, and JavaScript errors."),
    soft_navigations: flag(
      true,
      "Count each route of a single-page app as a view, where the browser can tell.",
    ),
    release: v.optional(described(text(MAX_RELEASE_LENGTH), "The release of views whose page names none.")),
    paths: v.optional(
      described(
        listOf(pathTemplate, 200),
        'Templates such as "/users/:name", for ids that do not look like ids.',
      ),
      [],
    ),
    reports_per_minute: v.optional(described(wholeNumber(1, 1_000_000), "What one client may send."), 600),
  }),
  {},
);

export type BeaconConfig = v.InferOutput<typeof beaconSchema>;
