// Turns a report, which anyone may have written, into a view.
import Bowser from "bowser";
import * as v from "valibot";
import { type BeaconConfig, MAX_RELEASE_LENGTH } from "../../config/beacon.ts";
import type { RequestFacts } from "../../pipeline/facts.ts";
import type { View } from "../batch.ts";
import { THRESHOLDS, TIMINGS, VITALS } from "../datasets.ts";
import { clip, countryOf, networkOf } from "../recording/labels.ts";
import { DAY, HOUR, MINUTE } from "../time.ts";
import { templatePath, templateText, templateUrl } from "./anonymise.ts";
import type { ViewReport } from "./wire.ts";

const MAX_TEXT = 200;
const MAX_ERRORS = 5;
const NAVIGATIONS = ["navigate", "reload", "back-forward", "prerender", "restore"] as const;
/** These fetch no document, so they have no TTFB. */
const INSTANT_NAVIGATIONS = ["back-forward-cache", "soft-navigation"] as const;
const BLAMABLE = ["LCP", "CLS", "INP"] as const;

/** What browsers and their extensions throw on pages that have nothing wrong with them. */
const NOISE =
  /ResizeObserver loop|^Script error\.?$|^(?:Uncaught )?AbortError|-extension:\/\/|^webkit-masked-url:/;

const upTo = (most: number) => v.pipe(v.number(), v.minValue(0), v.maxValue(most));
const duration = v.optional(upTo(10 * MINUTE));
const text = v.pipe(
  v.string(),
  v.transform((value) => value.slice(0, 1000).toWellFormed()),
);
const word = v.fallback(v.pipe(v.string(), v.regex(/^[\w./-]{1,16}$/), v.toLowerCase()), "");
const culprit = v.object({ element: v.optional(text, ""), resource: v.optional(text, "") });

const reportSchema = v.object({
  v: v.literal(1),
  id: v.pipe(v.string(), v.regex(/^[0-9a-f]{16}$/)),
  sequence: v.pipe(upTo(100_000), v.integer()),
  age: upTo(365 * DAY),
  path: v.pipe(text, v.startsWith("/")),
  navigation: v.picklist([...NAVIGATIONS, ...INSTANT_NAVIGATIONS]),
  release: v.optional(text),
  protocol: word,
  cache: word,
  metrics: v.object({ ...v.entriesFromList(VITALS, duration), CLS: v.optional(upTo(100)) }),
  // One odd timing is no reason to lose the vitals.
  timings: v.optional(v.object(v.entriesFromList(TIMINGS, v.fallback(duration, undefined))), {}),
  culprits: v.optional(v.object(v.entriesFromList(BLAMABLE, v.optional(culprit))), {}),
  errors: v.optional(
    v.pipe(v.array(v.object({ message: text, location: text })), v.maxLength(MAX_ERRORS)),
    [],
  ),
} satisfies Record<keyof ViewReport, v.GenericSchema>);

type Report = v.InferOutput<typeof reportSchema>;

export interface Sender {
  facts: RequestFacts;
  /** The page's origin, already known to be allowed. */
  site: string;
  userAgent: string;
}

/** Undefined if the report is not valid. */
export function readView(
  input: unknown,
  { facts, site, userAgent }: Sender,
  config: BeaconConfig,
): View | undefined {
  const { success, output: report } = v.safeParse(reportSchema, input, { abortEarly: true });
  if (!success) return undefined;
  if ((INSTANT_NAVIGATIONS as readonly string[]).includes(report.navigation)) report.metrics.TTFB = undefined;
  const { browser, os, platform } = Bowser.parse(userAgent);

  return {
    id: report.id,
    sequence: report.sequence,
    time: facts.now - (report.sequence > 0 ? Math.round(report.age) : 0),
    // An old report may update its view, but nobody may add views to the past.
    weight: report.age > HOUR ? 0 : 1 / config.sample_rate,
    labels: [
      URL.parse(site)?.hostname ?? facts.host,
      clip(templatePath(report.path, config.paths), MAX_TEXT),
      clip(browser.name ?? "", 32),
      os.name ?? "",
      platform.type ?? "",
      countryOf(facts),
      networkOf(facts),
      clip(report.release || (config.release ?? ""), MAX_RELEASE_LENGTH),
      report.navigation,
      report.protocol,
      report.cache,
    ],
    vitals: VITALS.map((name) => report.metrics[name] ?? null),
    timings: TIMINGS.map((name) => report.timings[name] ?? null),
    culprits: culpritsOf(report, config),
    errors: errorsOf(report, config),
  };
}

function culpritsOf({ metrics, culprits }: Report, { paths }: BeaconConfig): View["culprits"] {
  return BLAMABLE.flatMap((metric) => {
    const [value, culprit] = [metrics[metric], culprits[metric]];
    if (!culprit || value === undefined || value <= THRESHOLDS[metric][0]) return [];
    const element = clip(templateText(culprit.element), MAX_TEXT);
    return [{ metric, value, element, resource: clip(templateUrl(culprit.resource, paths), MAX_TEXT) }];
  });
}

function errorsOf({ errors }: Report, { paths }: BeaconConfig): View["errors"] {
  const distinct = new Map<string, View["errors"][number]>();
  for (const error of errors) {
    if (NOISE.test(error.message) || NOISE.test(error.location)) continue;
    const [position = ""] = /:\d{1,9}:\d{1,9}$/.exec(error.location) ?? [];
    const url = clip(
      templateUrl(error.location.slice(0, error.location.length - position.length), paths),
      MAX_TEXT,
    );
    const [message, location] = [clip(templateText(error.message), MAX_TEXT), url && url + position];
    distinct.set(`${message} ${location}`, { message, location });
  }
  return [...distinct.values()];
}
