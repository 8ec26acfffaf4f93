// A small site behind `merlon serve`, with known traffic of every kind.
import { DAY, floorTo, HOUR } from "../../../worker/analytics/time.ts";
import { seedStore, view } from "../../support/analytics.ts";
import { BROWSER_AGENT, reportView } from "../../support/dashboard.ts";
import { startOrigin } from "../../support/origin.ts";
import { serve } from "../../support/serve.ts";

export const XSS = "<script>alert(document.cookie)</script>";
export const STYLE_BYTES = 2000;

export const configFor = (origin) => ({
  origin: origin.url,
  beacon: { enabled: true, inject: false, sites: ["https://blog.example"] },
  cache: { purge_lease: 0.2 },
  speedtest: {
    enabled: true,
    compare: {
      sample_rate: 1,
      endpoints: ["near", "far"].map((name) => ({ name, url: `${origin.url}/${name}` })),
    },
  },
  lists: { office: ["192.0.2.0/24"] },
  rules: [{ id: "hide-admin", expression: 'starts_with(http.request.uri.path, "/admin/")', action: "block" }],
});

export function startShop() {
  return startOrigin(({ url }, response) => {
    const [type, body] =
      url === "/style.css" ? ["text/css", "a".repeat(STYLE_BYTES)] : ["text/html", "Hello"];
    response.setHeader("content-type", type);
    response.end(body);
  });
}

/** Five requests for a style sheet, three for a page, three blocks, and the browser's reports. */
export async function sendTraffic(server) {
  const paths = [...Array(5).fill("/style.css"), ...Array(3).fill("/news"), "/admin/a", "/admin/b"];
  for (const path of paths) await server.raw(path);
  const blocked = await server.raw(`/search?q=${encodeURIComponent(`mug ${XSS}`)}`, {
    headers: { accept: "text/html" },
  });

  await reportView(server, { path: "/", metrics: { LCP: 1000 }, timings: { wait: 120 } });
  await reportView(server, {
    path: "/sale",
    metrics: { LCP: 5000 },
    culprits: { LCP: { element: "img.hero" } },
    errors: [{ message: "voucher is not defined", location: `${server.url}/sale.js:3:1` }],
  });
  await reportView(server, { metrics: { LCP: 1 } }, { origin: "https://stranger.example" });

  const headers = { origin: server.url, "user-agent": BROWSER_AGENT };
  const post = (path, body) =>
    server.fetch(`/_merlon${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  await post("/speed/results", { download: 80e6, upload: 20e6, latency: 15, jitter: 2 });
  await post("/networks", [
    { endpoint: "far", connect: 90, ttfb: 200, ttlb: 400 },
    { endpoint: "near", connect: 10, ttfb: 30, ttlb: 60 },
  ]);
  return { blockPage: blocked.body.toString() };
}

/** A server whose store already holds these views, which may be old or from anywhere, and the rest of a batch. */
export async function serveWithViews(config, views, rest = {}) {
  const first = await serve(config);
  await first.api("/vitals");
  await first.stop();
  seedStore(first.folder, { views: views.map(view), ...rest });
  return serve(config, { folder: first.folder });
}

/** Four days that end two days ago. Halfway, release v2 takes LCP from about 2 s to 3 s. */
export function viewsWithRegression() {
  const start = floorTo(Date.now(), HOUR) - 6 * DAY;
  return Array.from({ length: 96 * 25 }, (_, index) => {
    const hour = Math.floor(index / 25);
    const [release, level] = hour < 48 ? ["v1", 2000] : ["v2", 3000];
    return { time: start + hour * HOUR, release, country: "DE", LCP: level + ((hour * 7) % 5) * 20 };
  });
}
