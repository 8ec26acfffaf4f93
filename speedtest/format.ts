// Words and numbers that the page and the command share.
import type { Measure, Sample } from "./result.ts";

export const NOT_MEASURED = "not measured";

export const MAY_BE_LOW = "Cut short, so this figure may be low";

export const MEASURE_NAMES: Record<Measure, string> = {
  download: "Download",
  upload: "Upload",
  latency: "Latency",
  jitter: "Jitter",
  downloadLatency: "Latency while downloading",
  downloadJitter: "Jitter while downloading",
  uploadLatency: "Latency while uploading",
  uploadJitter: "Jitter while uploading",
};

export const MEASURES = Object.keys(MEASURE_NAMES) as Measure[];

const isBandwidth = (measure: Measure) => measure === "download" || measure === "upload";

export const unitOf = (measure: Measure) => (isBandwidth(measure) ? "Mbit/s" : "ms");

export const inUnit = (measure: Measure, value: number) => (isBandwidth(measure) ? value / 1e6 : value);

/** In the measure's unit, to about three digits. */
export function formatValue(measure: Measure, value: number): string {
  const scaled = inUnit(measure, value);
  if (scaled >= 99.95) return Math.round(scaled).toLocaleString("en-US");
  if (!isBandwidth(measure) && scaled < 0.05) return "<0.1";
  if (scaled >= 9.995 || !isBandwidth(measure)) return scaled.toFixed(1);
  return scaled >= 0.1 || scaled === 0 ? scaled.toFixed(2) : scaled.toPrecision(2);
}

export function formatWithUnit(measure: Measure, value: number | null): string {
  return value === null ? NOT_MEASURED : `${formatValue(measure, value)} ${unitOf(measure)}`;
}

export function formatBytes(bytes: number): string {
  const [unit, size] = bytes >= 999_500 ? ["MB", 1e6] : ["KB", 1e3];
  return `${Number((bytes / size).toPrecision(3))} ${unit}`;
}

export function toCsv(samples: readonly Sample[]): string {
  const rows = samples.map(({ phase, kind, at, value, bytes }) =>
    [phase, kind, at, value, kind === "ping" ? "ms" : "bit/s", bytes].join(","),
  );
  return ["phase,kind,at_ms,value,unit,bytes", ...rows, ""].join("\r\n");
}
