import * as v from "valibot";
import { described, flag, listOf, text, wholeNumber } from "./values.ts";

const MAX_COMPARED_ENDPOINTS = 8;

function isWebUrl(address: string): boolean {
  const url = URL.parse(address);
  return url !== null && /^https?:$/.test(url.protocol) && !url.username && !url.password;
}

const endpointSchema = v.strictObject({
  name: described(
    v.pipe(text(40), v.regex(/^[a-z0-9][\w .-]*$/i, "a name holds letters, digits, spaces, dots and dashes")),
    "What reports call this endpoint.",
  ),
  url: described(
    v.pipe(text(500), v.check(isWebUrl, "must be an http or https URL, with no user name or password")),
    "An object of 100 KB, served with `Access-Control-Allow-Origin` and `Timing-Allow-Origin`.",
  ),
});

const compareSchema = v.strictObject({
  sample_rate: v.optional(
    described(
      v.pipe(v.number(), v.minValue(0.0001), v.maxValue(1)),
      "The share of page views that time the endpoints.",
    ),
    0.01,
  ),
  endpoints: v.optional(
    described(
      v.pipe(
        listOf(endpointSchema, MAX_COMPARED_ENDPOINTS),
        v.check(
          (endpoints) => new Set(endpoints.map(({ name }) => name)).size === endpoints.length,
          "each endpoint needs a name of its own",
        ),
      ),
      "CDNs or regions for the beacon to compare. With none, nothing is fetched.",
    ),
    [],
  ),
});

export const speedtestSchema = v.optional(
  v.strictObject({
    enabled: flag(false, "Serve the speed test at /_merlon/speed/."),
    megabytes_per_minute: v.optional(
      described(wholeNumber(1, 1_000_000), "What one client may download and upload together in a minute."),
      3000,
    ),
    compare: v.optional(compareSchema, {}),
  }),
  {},
);

export type SpeedtestConfig = v.InferOutput<typeof speedtestSchema>;
