// Cloudflare's own client, @cloudflare/speedtest, in Chromium.
import type { Page } from "puppeteer-core";
import { bundleForBrowser } from "../../scripts/build/bundle.ts";

/** Bandwidths in bit/s and the rest in milliseconds. */
export interface PeerSummary {
  download?: number;
  upload?: number;
  latency?: number;
  jitter?: number;
  downLoadedLatency?: number;
  upLoadedLatency?: number;
}

/** Every setting that names a host. Left alone, the client would test against Cloudflare and report to it. */
function loopbackOnly(site: string) {
  return {
    downloadApiUrl: `${site}/_merlon/speed/__down`,
    uploadApiUrl: `${site}/_merlon/speed/__up`,
    measurementTargets: [],
    rpkiInvalidHost: "127.0.0.1",
    logAimApiUrl: null,
    logMeasurementApiUrl: null,
    turnServerUri: null,
    turnServerCredsApiUrl: null,
  };
}

/** Runs the client, unchanged, in a page that is open. `settings` may replace its default schedule. */
export async function runPeer(page: Page, site: string, settings: object = {}): Promise<PeerSummary> {
  await page.evaluate(await bundleForBrowser("@cloudflare/speedtest", { globalName: "peer" }));
  const summary = await page.evaluate(`new Promise((resolve, reject) => {
    const test = new peer.default(${JSON.stringify({ ...settings, ...loopbackOnly(site) })});
    test.onFinish = (results) => resolve(results.getSummary());
    test.onError = (error) => reject(new Error(error));
  })`);
  return summary as PeerSummary;
}
