import type { Exchange } from "../pipeline/exchange.ts";
import { log } from "../util/log.ts";

const MAX_LOGGED_PATH = 512;

/** One line for each firewall event. The query and the flagged text stay out, since they may hold secrets. */
export function logEvents({ facts, report }: Exchange): void {
  for (const { finding, ...event } of report.events ?? []) {
    log("firewall", {
      request_id: report.requestId,
      ...event,
      ...(finding && { attack: finding.attack, field: finding.field, span: finding.span }),
      score: finding?.score ?? facts.score?.score,
      method: facts.method,
      host: facts.host,
      path: facts.path.slice(0, MAX_LOGGED_PATH),
      ip: facts.clientIp,
    });
  }
}
