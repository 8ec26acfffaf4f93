import type { Status } from "../../../worker/endpoints/status-wire.ts";

/** What the attack score does now, which the mode can overrule. */
export function scorePolicy({ mode, waf: { action, threshold } }: Status): string {
  if (mode === "bypass" || action === "off") return "Off";
  const verb = action === "log" ? "Logs" : mode === "observe" ? "Would block" : "Blocks";
  return `${verb} ${threshold} and under`;
}
