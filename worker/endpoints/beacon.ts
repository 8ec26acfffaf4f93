import { files } from "../../generated/beacon.ts";
import type { Analytics } from "../analytics/analytics.ts";
import { readView } from "../analytics/views/read-view.ts";
import type { BeaconSettings } from "../analytics/views/wire.ts";
import type { BeaconConfig } from "../config/beacon.ts";
import type { SpeedtestConfig } from "../config/speedtest.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { serveFile } from "./files.ts";
import { createReportGate, REJECTIONS, type Rejection, siteOf, userAgentOf } from "./reports.ts";
import { newRoutes, type Routes } from "./routes.ts";
import { withSettings } from "./settings.ts";

const MAX_REPORT_BYTES = 16 * 1024;

/** Any site may load the script and hear the collector's answer, which holds nothing. */
const OPEN_TO_ALL = { "access-control-allow-origin": "*", "cross-origin-resource-policy": "cross-origin" };

/** The beacon and its collector. */
export function beaconRoutes(
  config: { beacon: BeaconConfig; speedtest: SpeedtestConfig },
  analytics: Analytics,
): Routes {
  const { beacon, speedtest } = config;
  if (!beacon.enabled) return newRoutes();
  const admit = createReportGate(beacon);
  const script = withSettings(files[beacon.attribution ? "full.js" : "core.js"], {
    sampleRate: beacon.sample_rate,
    softNavigations: beacon.soft_navigations,
    compareRate: speedtest.compare.endpoints.length > 0 ? speedtest.compare.sample_rate : 0,
  } satisfies BeaconSettings);

  async function collect(exchange: Exchange): Promise<Rejection | undefined> {
    const admission = await admit(exchange, MAX_REPORT_BYTES);
    if ("rejection" in admission) return admission.rejection;
    const { facts } = exchange;
    const view = readView(
      admission.report,
      { facts, site: siteOf(facts), userAgent: userAgentOf(facts) },
      beacon,
    );
    if (!view) return "invalid";
    analytics.recordView(exchange, view);
    return undefined;
  }

  return newRoutes()
    .get("/beacon.js", (c) =>
      serveFile(script, c.req.raw, { ...OPEN_TO_ALL, "cache-control": "public, max-age=3600" }),
    )
    .post("/rum", async ({ var: { exchange } }) => {
      const rejection = await collect(exchange);
      if (rejection) analytics.recordRejection(exchange, rejection, siteOf(exchange.facts));
      const headers = {
        ...OPEN_TO_ALL,
        "cache-control": "no-store",
        ...(rejection && { "merlon-rejection": rejection }),
      };
      return new Response(null, { status: rejection ? REJECTIONS[rejection] : 204, headers });
    });
}
