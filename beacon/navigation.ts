import type { ViewReport } from "../worker/analytics/views/wire.ts";

/** The Server-Timing names under which Merlon, Cloudflare and Akamai give a cache status. */
const CACHE_TIMING = /^(merlon-cache|cfCacheStatus|cdn-cache)$/;

export const tenths = (ms: number) => Math.round(Math.max(ms, 0) * 10) / 10;

/** Adds how the document was fetched. */
export function describeNavigation(report: ViewReport): void {
  const [entry] = performance.getEntriesByType("navigation") as PerformanceNavigationTiming[];
  if (!entry?.responseStart) return;
  const { connectEnd, secureConnectionStart: tlsStart, responseStart } = entry;
  report.protocol = entry.nextHopProtocol;
  const isFromBrowserCache = entry.transferSize === 0 && entry.decodedBodySize > 0;
  report.cache = isFromBrowserCache
    ? "browser"
    : entry.serverTiming?.find(({ name }) => CACHE_TIMING.test(name))?.description;
  report.timings = {
    ...report.timings,
    dns: tenths(entry.domainLookupEnd - entry.domainLookupStart),
    connect: tenths((tlsStart || connectEnd) - entry.connectStart),
    ...(tlsStart > 0 && { tls: tenths(connectEnd - tlsStart) }),
    wait: tenths(responseStart - entry.requestStart),
    ...(entry.responseEnd > 0 && { download: tenths(entry.responseEnd - responseStart) }),
  };
}
