// When the watcher is woken. Looking costs quota, so it sleeps until a shard has seen enough to make an alert possible.
import type { AlertsConfig } from "../../config/alerts.ts";
import type { Exchange } from "../../pipeline/exchange.ts";
import type { Batch } from "../batch.ts";
import { dayOf, SHARDS } from "../budget.ts";
import { DATASETS } from "../datasets.ts";
import type { Point } from "../points.ts";
import { HOUR, MINUTE } from "../time.ts";

/** What is judged at each look. */
export const WINDOW = 5 * MINUTE;
/** A shard reports trouble no more often than this. */
export const REPORT_EVERY = 5 * MINUTE;
/** Pacing lets a busy site reach 85% of the analytics budget each day. */
export const BUDGET_NEARLY_SPENT = 0.9;

const LOGIN_PATH =
  /(?:^|[/_.-])(?:log[_-]?[io]n|sign[_-]?in|sessions?|auth|authenticate|oauth\/token)(?:\.\w+|\/)?$/i;
const ACTION = DATASETS.firewall.dimensions.indexOf("action");
const RESULT = DATASETS.origins.dimensions.indexOf("result");

export function isFailedLogin(config: AlertsConfig, { facts, report }: Exchange, status: number): boolean {
  if (facts.method !== "POST" || !report.origin) return false;
  // WordPress shows the form again after a wrong password, and redirects after the right one.
  const failed =
    config.login_statuses.includes(status) || (status === 200 && facts.path.endsWith("/wp-login.php"));
  return failed && (config.login_paths?.includes(facts.path) ?? LOGIN_PATH.test(facts.path));
}

/** How far a batch goes toward any alert, where 1 is a whole threshold. `dailyRequests` is 0 where there is no quota. */
export function troubleIn({ points }: Batch, config: AlertsConfig, dailyRequests: number): number {
  const share = (counted: Point[] | undefined, threshold: number) =>
    threshold > 0 && counted ? counted.reduce((sum, { count }) => sum + count, 0) / threshold : 0;
  return (
    share(
      points.firewall?.filter(({ labels }) => labels[ACTION] === "block"),
      config.blocks,
    ) +
    share(points.failed_logins, config.failed_logins) +
    share(
      points.origins?.filter(({ labels }) => labels[RESULT] !== "ok"),
      config.origin_failures,
    ) +
    share(points.degradations, config.degradations) +
    share(points.requests, dailyRequests / 2)
  );
}

/** What a shard remembers between batches. */
export interface Vigil {
  trouble: number;
  reportedAt: number;
  wokeAt: number;
  /** The last day on which it said that its budget was nearly spent. */
  spentDay: number;
}

export const newVigil = (): Vigil => ({ trouble: 0, reportedAt: 0, wokeAt: 0, spentDay: 0 });

/** `trouble` asks for a look each minute for a while, and `routine` for one look. */
export type Wake = "trouble" | "routine";

/** If all shards together reach a threshold, one of them has seen at least its even share. */
export function noteTrouble(
  vigil: Vigil,
  trouble: number,
  spentShare: number,
  now: number,
): Wake | undefined {
  vigil.trouble += trouble;
  if (vigil.trouble >= 1 / SHARDS && now >= vigil.reportedAt + REPORT_EVERY) {
    Object.assign(vigil, { trouble: 0, reportedAt: now, wokeAt: now });
    return "trouble";
  }
  const isNewlySpent = spentShare >= BUDGET_NEARLY_SPENT && vigil.spentDay < dayOf(now);
  if (!isNewlySpent && now < vigil.wokeAt + HOUR) return undefined;
  if (isNewlySpent) vigil.spentDay = dayOf(now);
  vigil.wokeAt = now;
  return "routine";
}
