import { files } from "../../generated/speedtest.ts";
import type { NetworkRecorder } from "../analytics/records.ts";
import type { Config } from "../config/schema.ts";
import { serveFile } from "../endpoints/files.ts";
import { newRoutes, type Routes } from "../endpoints/routes.ts";
import { withSettings } from "../endpoints/settings.ts";
import type { Limiter } from "../firewall/rate-limit/limiter.ts";
import { perMinute } from "./limits.ts";
import { probeCollector, resultCollector } from "./reports.ts";
import { transferRoutes } from "./transfers.ts";

const SOCKETS_PER_MINUTE = 30;
const RESULTS_PER_MINUTE = 6;

const POLICY = {
  "content-security-policy":
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'self'",
};

export interface SpeedParts {
  config: Config;
  records: NetworkRecorder;
  limiter: Limiter;
}

/** The speed test and the comparison of endpoints, each only if it is switched on. */
export function speedRoutes(parts: SpeedParts): Routes {
  const { enabled, compare } = parts.config.speedtest;
  const routes = newRoutes();
  if (enabled) addSpeedTest(routes, parts);
  if (compare.endpoints.length > 0) addComparison(routes, parts);
  return routes;
}

function addSpeedTest(routes: Routes, { config, records, limiter }: SpeedParts): void {
  const allowance = config.speedtest.megabytes_per_minute * 1e6;
  const { body, type, hash } = files["index.html"];
  const page = { body: body.replace("ALLOWANCE", String(allowance)), type, hash: `${hash}-${allowance}` };
  const collect = resultCollector(records, perMinute(limiter, "results", RESULTS_PER_MINUTE));
  routes
    .get("/speed", (c) => c.redirect("speed/"))
    .get("/speed/", (c) => serveFile(page, c.req.raw, POLICY))
    .post("/speed/results", (c) => collect(c.var.exchange))
    .route(
      "/",
      transferRoutes(
        perMinute(limiter, "bytes", allowance),
        perMinute(limiter, "sockets", SOCKETS_PER_MINUTE),
        allowance,
      ),
    );
  for (const name of ["page.css", "page.js", "runner.js", "icon.svg"] as const) {
    routes.get(`/speed/${name}`, (c) => serveFile(files[name], c.req.raw, POLICY));
  }
}

function addComparison(routes: Routes, { config, records }: SpeedParts): void {
  // Browsers name a timing entry by the URL in this form.
  const endpoints = config.speedtest.compare.endpoints.map(({ name, url }) => ({
    name,
    url: new URL(url).href,
  }));
  const script = withSettings(files["networks.js"], { endpoints });
  const collect = probeCollector(config, records);
  routes
    .get("/networks.js", (c) =>
      serveFile(script, c.req.raw, { "cross-origin-resource-policy": "cross-origin" }),
    )
    .post("/networks", (c) => collect(c.var.exchange));
}
