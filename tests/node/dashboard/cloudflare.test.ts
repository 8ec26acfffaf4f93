// The Worker as it runs on Cloudflare, with a daily budget, countries and networks. Its purge log is bound to the wrong class.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { afterAll, beforeAll, expect, test } from "vitest";
import { COMPATIBILITY_DATE } from "../../../cli/serve/capnp.ts";
import { OBJECT_BINDINGS } from "../../../worker/storage/bindings.ts";
import { launchBrowser } from "../../support/browser.ts";
import { ROOT } from "../../support/cli.ts";
import { openDashboard, panel } from "../../support/dashboard.ts";
import { ADMIN_TOKEN } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";
import { configFor, startShop, XSS } from "./site.ts";

let origin;
let worker;
let browser;
let ui;

beforeAll(async () => {
  origin = await startShop();
  const objects = { ...OBJECT_BINDINGS, PURGE_LOG: OBJECT_BINDINGS.KEYS };
  const config = { ...configFor(origin), beacon: { enabled: true, sample_rate: 0.25 } };
  worker = new Miniflare(
    convertV4MiniflareOptions({
      modulesRoot: "/",
      modules: [
        {
          type: "ESModule",
          path: "/worker.js",
          contents: readFileSync(join(ROOT, "dist/self-hosted.js"), "utf8"),
        },
        {
          type: "CompiledWasm",
          path: "/engine.wasm",
          contents: readFileSync(join(ROOT, "wasm/pkg/engine.wasm")),
        },
      ],
      compatibilityDate: COMPATIBILITY_DATE,
      bindings: { MERLON_CONFIG: config, MERLON_ADMIN_TOKEN: ADMIN_TOKEN },
      durableObjects: Object.fromEntries(
        Object.entries(objects).map(([binding, className]) => [binding, { className, useSQLite: true }]),
      ),
      cf: { colo: "FRA", country: "DE", asn: 64500, asOrganization: XSS },
    }),
  );
  browser = await launchBrowser();
  const { origin: url } = await worker.ready;
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  for (const path of ["/style.css", "/admin/a"]) await (await fetch(url + path)).text();
  await until(
    async () => (await (await fetch(`${url}/_merlon/api/events`, { headers })).json()).events.length,
    { every: 250 },
  );
  ui = await openDashboard(browser, { url });
});
afterAll(() => Promise.all([browser?.close(), worker?.dispose(), origin.close()]));

test("the Overview gives the quota used, the sampling in force and the degraded part", async () => {
  const status = await ui.text(panel("Status"));
  expect(status).toMatch(/[1-9]\d* of 50,000 object requests[1-9]\d* of 50,000 row writes/);
  expect(status).toContain("25% of views");
  expect(status).toContain("Degradedpurge-log");
  expect(await ui.text(".notice.warn")).toContain("every request is a miss");
});

test("events are grouped by country, and by a network whose name is script", async () => {
  await ui.go({ view: "firewall", by: "country" });
  await ui.click(panel("Events by country"), "Germany");
  expect(ui.place().country).toBe("DE");
  await ui.click(`${panel("Events by country")} .choices`, "Network");
  expect(await ui.rows("Events by network")).toEqual([[`AS64500 ${XSS}`, "1"]]);
  expect(ui.problems).toEqual([]);
});
