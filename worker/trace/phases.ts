import { PHASES, type Phase } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";

const TITLES: Record<keyof typeof PHASES, string> = {
  settings: "Settings",
  redirect: "Redirects",
  rewriteUrl: "URL rewrites",
  origin: "Routes",
  custom: "Custom rules",
  rateLimit: "Rate limits",
  managed: "Managed rules",
  bulkRedirect: "Bulk redirects",
  requestHeaders: "Request headers",
  cache: "Cache rules",
  responseHeaders: "Response headers",
};

/** In the order that they run. */
const TITLED_PHASES: { phase: Phase; title: string }[] = Object.entries(PHASES).map(([name, phase]) => ({
  phase,
  title: TITLES[name as keyof typeof PHASES],
}));

/** Few configs have `set_config` rules, so that phase is listed only for those. */
export function titledPhases({ rules }: Config): typeof TITLED_PHASES {
  const hasSettings = rules.some(({ phase }) => phase === PHASES.settings);
  return TITLED_PHASES.filter(({ phase }) => hasSettings || phase !== PHASES.settings);
}

export const positionOf = (phase: string) => TITLED_PHASES.findIndex((entry) => entry.phase === phase);
