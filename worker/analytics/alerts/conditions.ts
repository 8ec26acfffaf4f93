// What is wrong with the site, as one look at the store shows it.
import type { AlertsConfig } from "../../config/alerts.ts";
import type { Retention } from "../../config/analytics.ts";
import type { Env } from "../../runtime.ts";
import { withDeadline } from "../../util/deadline.ts";
import { type Budget, SHARDS, spentShare } from "../budget.ts";
import { OTHER, VITALS } from "../datasets.ts";
import { answerOf } from "../query/answer.ts";
import { Groups } from "../query/groups.ts";
import { readPlan } from "../query/plan.ts";
import { regressionsOf } from "../query/regressions.ts";
import { shardAt } from "../shards.ts";
import { DAY, floorTo, HOUR } from "../time.ts";
import type { Answer, Dataset, Dimension, Finding } from "../wire.ts";
import { BUDGET_NEARLY_SPENT, WINDOW } from "./trouble.ts";
import { quoted } from "./webhook.ts";

/** Objects have no config of their own, so this comes with each call. */
export interface WatchSettings {
  alerts: AlertsConfig;
  site: string;
  retention: Retention;
  /** Absent where there is no quota. */
  budget: Budget | undefined;
}

/** Something that is still wrong enough to keep its incident open. */
export interface Condition {
  key: string;
  /** Whether it is also bad enough to open one. The gap keeps a figure near its threshold from alerting twice. */
  opens: boolean;
  title: string;
  detail: string;
  /** What to say when it is over. */
  ending: string;
  /** The incident ends then, unless it is seen again. */
  holdsUntil: number;
}

export const VITALS_EVERY = HOUR;
const DEADLINE_MS = 25_000;
const FAILING_SHARE = 0.2;
const QUOTA_NEARLY_SPENT = 0.8;

const number = (value: number) => Math.round(value).toLocaleString("en-US");

export async function look(
  env: Env,
  settings: WatchSettings,
  now: number,
  withVitals: boolean,
): Promise<Condition[]> {
  const { alerts, retention, budget } = settings;
  const plan = (dataset: Dataset, query: string, span = WINDOW) =>
    readPlan(
      new URLSearchParams(query),
      { dataset, options: ["group", "interval", "limit"], span, now },
      retention,
    );
  const plans = [
    plan("firewall", "action=block&group=rule"),
    plan("failed_logins", "group=path"),
    plan("origins", "group=pool,backend,result&limit=1000"),
    // A feed has an alert of its own.
    plan("degradations", "part!=feeds&group=part,cause&limit=1000"),
    plan("requests", "interval=day", 1),
    ...(withVitals ? [plan("vitals", "group=release&interval=hour", 7 * DAY)] : []),
  ];
  const asked = Array.from({ length: SHARDS }, (_, index) => shardAt(env, index).scanAll(plans));
  const shards = await withDeadline(Promise.all(asked), DEADLINE_MS, "the analytics store");
  const gathered = plans.map((each, index) => {
    const groups = new Groups(each);
    for (const { scans } of shards) if (scans[index]) groups.merge(scans[index]);
    return [groups, each] as const;
  });
  const [blocks, logins, origins, parts, today] = gathered.slice(0, 5).map((each) => answerOf(...each)) as [
    Answer,
    Answer,
    Answer,
    Answer,
    Answer,
  ];
  const vitals = gathered[5];
  const spent = budget ? Math.max(...shards.map(({ ledger }) => spentShare(ledger, budget))) : 0;
  return [
    ...surge("blocks", blocks, "rule", alerts.blocks, now),
    ...surge("failed logins", logins, "path", alerts.failed_logins, now),
    ...failingOrigins(origins, alerts.origin_failures, now),
    ...degradedParts(parts, alerts.degradations, now),
    ...(budget ? quotas(today.total.count, alerts.daily_requests, spent, now) : []),
    ...(vitals ? regressions(regressionsOf(...vitals).findings, now) : []),
  ];
}

function surge(
  what: string,
  { total, rows }: Answer,
  by: Dimension,
  threshold: number,
  now: number,
): Condition[] {
  if (threshold === 0 || total.count < threshold / 2) return [];
  const commonest = rows.map(({ labels }) => labels[by]).find((value) => value !== OTHER) ?? OTHER;
  return [
    {
      key: what,
      opens: total.count >= threshold,
      title: `A surge of ${what}`,
      detail: `${number(total.count)} in about five minutes, most often for the ${by} ${quoted(commonest)}. \`merlon clients range\` shows who it is.`,
      ending: `The surge of ${what} is over.`,
      holdsUntil: now + WINDOW,
    },
  ];
}

const sumOf = (rows: Answer["rows"]) => rows.reduce((sum, { count }) => sum + count, 0);

function failingOrigins({ rows }: Answer, threshold: number, now: number): Condition[] {
  if (threshold === 0) return [];
  return [...Map.groupBy(rows, ({ labels }) => labels.backend || labels.pool || "")].flatMap(
    ([server, tries]) => {
      const failures = tries.filter(({ labels }) => labels.result !== "ok");
      const [failed, all] = [sumOf(failures), sumOf(tries)];
      if (failed === 0 || failed < (all * FAILING_SHARE) / 2) return [];
      const origin = `The origin${server && ` ${quoted(server.replace(/^https?:\/\//, ""))}`}`;
      return {
        key: `origin ${server}`,
        opens: failed >= threshold && failed >= all * FAILING_SHARE,
        title: `${origin} ${failures[0]?.labels.result === "5xx" ? "is answering 5xx" : "is not answering"}`,
        detail: `${number(failed)} of ${number(all)} requests failed in about five minutes.`,
        ending: `${origin} has stopped failing, or is getting no requests.`,
        holdsUntil: now + WINDOW,
      };
    },
  );
}

function degradedParts({ rows }: Answer, threshold: number, now: number): Condition[] {
  if (threshold === 0) return [];
  return Array.from(
    Map.groupBy(rows, ({ labels }) => labels.part ?? ""),
    ([part, causes]) => ({
      key: `part ${part}`,
      opens: sumOf(causes) >= threshold,
      title: `The part ${quoted(part)} is degraded`,
      detail: `It failed ${number(sumOf(causes))} times in about five minutes: ${quoted(causes[0]?.labels.cause ?? "")}.`,
      ending: `The part ${quoted(part)} has stopped failing.`,
      holdsUntil: now + WINDOW,
    }),
  );
}

function quotas(requests: number, quota: number, budgetSpent: number, now: number): Condition[] {
  const midnight = floorTo(now, DAY) + DAY;
  const nearlySpent = (what: string, detail: string): Condition => ({
    key: what,
    opens: true,
    title: `The ${what} is nearly spent`,
    detail,
    ending: `A new day has renewed the ${what}.`,
    holdsUntil: midnight,
  });
  return [
    quota > 0 &&
      requests >= quota * QUOTA_NEARLY_SPENT &&
      nearlySpent(
        "daily quota of requests",
        `${number(requests)} of ${number(quota)} since 00:00 UTC. On a paid plan, set \`daily_requests = 0\` under \`[alerts]\`.`,
      ),
    budgetSpent >= BUDGET_NEARLY_SPENT &&
      nearlySpent(
        "analytics budget",
        "Once it is, nothing is recorded and no alert is raised until 00:00 UTC.",
      ),
  ].filter((condition) => condition !== false);
}

function regressions(findings: Finding[], now: number): Condition[] {
  return VITALS.flatMap((metric) => {
    const change = findings.findLast((finding) => finding.metric === metric && finding.kind === "change");
    if (!change || change.after <= change.before) return [];
    const shown = (value: number) => (metric === "CLS" ? value.toFixed(3) : `${number(value)} ms`);
    const release = change.release ? `, with the release ${quoted(change.release)}` : "";
    return {
      key: `vital ${metric}`,
      // One that was there before alerts were switched on is no news.
      opens: change.time >= now - DAY,
      title: `${metric} has got worse`,
      detail: `Its p75 went from ${shown(change.before)} to ${shown(change.after)}${release}.`,
      ending: `${metric} has improved, or has stayed at its new level for a week.`,
      holdsUntil: now + VITALS_EVERY,
    };
  });
}
