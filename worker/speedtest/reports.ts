// Collects finished speed tests, and the beacon's timings of compared endpoints.
import * as v from "valibot";
import type { NetworkRecorder } from "../analytics/records.ts";
import type { Config } from "../config/schema.ts";
import { createReportGate, REJECTIONS, readAtMost } from "../endpoints/reports.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { type Allowance, refuse, tooSoon } from "./limits.ts";

const MAX_REPORT_BYTES = 2048;

const milliseconds = v.pipe(v.number(), v.minValue(0), v.maxValue(60_000));
const bitsPerSecond = v.pipe(v.number(), v.minValue(1), v.maxValue(1e12));
const ifMeasured = (schema: v.GenericSchema<number>) =>
  v.pipe(
    v.nullish(schema, null),
    v.transform((value) => value ?? undefined),
  );

const resultSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({
    download: bitsPerSecond,
    upload: bitsPerSecond,
    latency: milliseconds,
    jitter: milliseconds,
    downloadLatency: ifMeasured(milliseconds),
    uploadLatency: ifMeasured(milliseconds),
  }),
);

type Collector = (exchange: Exchange) => Promise<Response>;

const accepted = () => new Response(null, { status: 204 });

export function resultCollector(recorder: NetworkRecorder, allowance: Allowance): Collector {
  return async (exchange) => {
    // The command sends no such header, and a browser's cannot be forged by another site's page.
    if ((exchange.facts.headers.get("sec-fetch-site") ?? "same-origin") !== "same-origin") {
      return refuse(403, "Only this site's own speed test may store results.");
    }
    const text = await readAtMost(exchange.body, MAX_REPORT_BYTES).catch(() => "");
    if (text === undefined) return refuse(413, `The body must be at most ${MAX_REPORT_BYTES} bytes.`);
    const parsed = v.safeParse(resultSchema, text);
    if (!parsed.success) {
      const [issue] = parsed.issues;
      return refuse(400, `${v.getDotPath(issue) ?? "The body"}: ${issue.message}`);
    }
    const wait = await allowance(exchange, 1);
    if (wait > 0) return tooSoon(wait);
    recorder.recordSpeedTest(exchange, parsed.output);
    return accepted();
  };
}

export function probeCollector({ beacon, speedtest }: Config, recorder: NetworkRecorder): Collector {
  const { endpoints, sample_rate } = speedtest.compare;
  const admit = createReportGate(beacon);
  const probe = v.object({
    endpoint: v.picklist(endpoints.map(({ name }) => name)),
    connect: ifMeasured(milliseconds),
    ttfb: milliseconds,
    ttlb: milliseconds,
  });
  const probesSchema = v.pipe(
    v.array(probe),
    v.everyItem(({ connect = 0, ttfb, ttlb }) => connect <= ttfb && ttfb <= ttlb),
    v.check((probes) => new Set(probes.map(({ endpoint }) => endpoint)).size === probes.length),
  );

  return async (exchange) => {
    const admission = await admit(exchange, MAX_REPORT_BYTES);
    if ("rejection" in admission) return new Response(null, { status: REJECTIONS[admission.rejection] });
    const parsed = v.safeParse(probesSchema, admission.report);
    if (!parsed.success) return new Response(null, { status: REJECTIONS.invalid });
    for (const timed of parsed.output) {
      recorder.recordProbe(exchange, {
        ...timed,
        reused: timed.connect === undefined,
        weight: 1 / sample_rate,
      });
    }
    return accepted();
  };
}
