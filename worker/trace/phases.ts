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
  respond: "Responses",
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

/** Few configs have rules in these, so they are listed only for those that do. */
const SELDOM_USED: Phase[] = [PHASES.settings, PHASES.respond];

export function titledPhases({ rules }: Config): typeof TITLED_PHASES {
  return TITLED_PHASES.filter(
    ({ phase }) => !SELDOM_USED.includes(phase) || rules.some((rule) => rule.phase === phase),
  );
}

export const positionOf = (phase: string) => TITLED_PHASES.findIndex((entry) => entry.phase === phase);
