import { PHASES, type Phase } from "../config/rules.ts";

const TITLES: Record<keyof typeof PHASES, string> = {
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
export const TITLED_PHASES: { phase: Phase; title: string }[] = Object.entries(PHASES).map(
  ([name, phase]) => ({
    phase,
    title: TITLES[name as keyof typeof PHASES],
  }),
);

export const positionOf = (phase: string) => TITLED_PHASES.findIndex((entry) => entry.phase === phase);
