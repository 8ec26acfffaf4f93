// The checks of `merlon doctor` that only the Worker can make.
import type { Cache } from "../cache/cache.ts";
import { cacheApiStore } from "../cache/storage/store.ts";
import { applyOverrides } from "../config/overrides.ts";
import type { Config } from "../config/schema.ts";
import { checkAddress } from "../doctor/address.ts";
import { checkOrigins } from "../doctor/origins.ts";
import { checkObjects, checkStore } from "../doctor/storage.ts";
import { readTestPage } from "../doctor/test-page.ts";
import { type Examination, type Finding, fail, ok, TEST_PAGES, warn } from "../doctor/wire.ts";
import type { Origins } from "../origin/origins.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { newRoutes, type Routes } from "./routes.ts";

export function doctorRoutes(
  config: Config,
  cache: Pick<Cache, "serve">,
  origins: Pick<Origins, "probes">,
): Routes {
  const routes = newRoutes().post("/doctor", async (c) => {
    const { exchange } = c.var;
    const findings = await Promise.all([
      checkMode(exchange, config),
      checkAddress(exchange),
      checkStore(exchange, cacheApiStore),
      checkObjects(exchange, config),
      checkOrigins(exchange, config, origins.probes),
    ]);
    return c.json({ findings: findings.flat() } satisfies Examination);
  });
  for (const name of TEST_PAGES)
    routes.get(`/doctor/${name}`, async (c) => c.json(await readTestPage(c.var.exchange, cache)));
  return routes;
}

function checkMode({ env, mode }: Exchange, config: Config): Finding {
  const { faults, isModeForced } = applyOverrides(config, env);
  if (faults.length > 0)
    return fail("mode", faults.join(" "), "Correct or remove the variable. Until then, merlon.toml holds.");
  if (mode === "enforce") return ok("mode", "The firewall enforces.");
  const found =
    mode === "observe"
      ? "In observe mode nothing is blocked."
      : "In bypass mode nothing is blocked or cached.";
  const how = isModeForced ? "remove the variable MERLON_MODE" : 'set the mode to "enforce"';
  return warn("mode", found, `When you are ready, ${how}.`);
}
