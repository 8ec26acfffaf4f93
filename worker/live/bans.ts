// Turns banned clients away, and bans those that keep being blocked.
import { byCloudflare } from "../bots/verify.ts";
import type { AutoBanConfig } from "../config/bans.ts";
import { PHASES } from "../config/rules.ts";
import type { Config } from "../config/schema.ts";
import { createLimiter } from "../firewall/rate-limit/limiter.ts";
import { newRequestId } from "../firewall/request-id.ts";
import { errorPage } from "../http/pages.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { RequestFacts } from "../pipeline/facts.ts";
import { type FirewallEvent, noteMatch } from "../pipeline/report.ts";
import type { RequestStep, ResponseStep } from "../pipeline/runner.ts";
import type { Policy } from "../policy/snapshot.ts";
import { type Env, runtimeOf } from "../runtime.ts";
import { addressSet, clientNetwork } from "../util/address.ts";
import { degraded, log } from "../util/log.ts";
import type { BanTable } from "./ban-table.ts";
import type { Offence } from "./edits.ts";
import type { LiveLog } from "./log.ts";

/** What events and request ids call the rule. */
export const BAN_RULE = "ban";
export const AUTO_BAN_RULE = "auto-ban";

const MAX_WAITING = 500;
const WRITE_MS = 15_000;

export function banStep({ contact, pages }: Config, bans: BanTable): RequestStep {
  return ({ facts, report, mode }) => {
    if (bans.isEmpty || facts.clientIp === undefined) return undefined;
    const [ban] = bans.covering(facts.clientIp, facts.now);
    if (!ban) return undefined;
    const rule = ban.offence ? AUTO_BAN_RULE : BAN_RULE;
    const enforced = mode === "enforce";
    // The address stays out of the reason, since events keep none unless the owner asks for that.
    report.events = [{ rule, source: "ban", action: "block", enforced, reason: ban.reason ?? "Banned" }];
    report.requestId = newRequestId(facts.now, rule);
    noteMatch(report, { id: rule, phase: PHASES.custom, action: "block" });
    if (!enforced) return undefined;
    const details = { requestId: report.requestId, contact, template: pages.block };
    return errorPage(facts, 403, "This site is refusing requests from your address for now.", details);
  };
}

export function autoBanStep(auto: AutoBanConfig, policy: Policy, liveLog: LiveLog): ResponseStep {
  const { blocks, period, seconds, max_seconds: maxSeconds } = auto;
  const limiter = createLimiter();
  const ban = batching(liveLog);
  const quota = { limit: blocks, periodMs: period * 1000, mitigationMs: 0 };
  // A proxy that forwards no address would otherwise get everyone behind it banned.
  const isProxy = addressSet(policy.config.trusted_proxies);

  const counts = ({ action, source }: FirewallEvent) =>
    action === "block" && (source !== "rate-limit" || auto.count_rate_limits);

  /** A trusted feed that has not loaded might hold anyone. */
  const isTrusted = (ip: string, { lists: version }: RequestFacts) =>
    auto.trusted_lists.some(
      (name) => policy.lists?.covers(name, ip, version) || policy.lists?.isUnloaded(name),
    );

  async function count(exchange: Exchange, address: string, { rule }: FirewallEvent): Promise<undefined> {
    const { facts, report, mode, ctx, env } = exchange;
    // Blocks that were only observed must not count once the mode changes.
    const key = JSON.stringify([null, "blocks", mode, address]);
    if (!(await limiter(exchange, { key, quota }, { cost: 1, ask: false, resets: true }, facts.now))) return;

    const reason = `${blocks} ${blocks === 1 ? "block" : "blocks"} within ${period} s, the last by ${rule}`;
    const enforced = mode === "enforce";
    report.events?.unshift({ rule: AUTO_BAN_RULE, source: "ban", action: "log", enforced, reason });
    log("auto-ban", { address, enforced, reason });
    if (!enforced) return;
    const written = ban({ address, reason, seconds, maxSeconds }, env);
    ctx.waitUntil(written);
    if (runtimeOf(env).singleIsolate) await written;
  }

  return (exchange) => {
    const { events } = exchange.report;
    if (!events || events[0]?.source === "ban") return undefined;
    const { facts } = exchange;
    const { clientIp: ip } = facts;
    const block = events.find(counts);
    if (
      !block ||
      ip === undefined ||
      isFromElsewhere(facts) ||
      mayBeVerifiedBot(facts) ||
      isProxy(ip) ||
      isTrusted(ip, facts)
    )
      return undefined;
    return count(exchange, clientNetwork(ip), block);
  };
}

const mayBeVerifiedBot = (facts: RequestFacts) =>
  facts.bot ? facts.bot.category !== "" : byCloudflare(facts) !== undefined;

/** One write at a time, so that a botnet cannot keep the log too busy for the owner. */
function batching(liveLog: LiveLog): (offence: Offence, env: Env) => Promise<void> {
  const waiting = new Map<string, Offence>();
  // The runtime can end the request that writes, so this is a time and not a flag.
  let busyUntil = 0;
  return async (offence, env) => {
    if (waiting.size < MAX_WAITING) waiting.set(offence.address, offence);
    if (Date.now() < busyUntil) return;
    while (waiting.size > 0) {
      const offences = [...waiting.values()];
      waiting.clear();
      busyUntil = Date.now() + WRITE_MS;
      await liveLog.write(env, { offences }).catch((error) => degraded("live-log", error));
    }
    busyUntil = 0;
  };
}

/** Whether another site's page may have made a visitor's browser send this. It can steer a window as well as an image. */
function isFromElsewhere({ headers, host }: RequestFacts): boolean {
  const site = headers.get("sec-fetch-site");
  if (site !== null) return site === "cross-site" || site === "same-site";
  // Browsers send that header over HTTPS only.
  const page = headers.get("origin") ?? headers.get("referer");
  if (page === null) return headers.get("accept")?.startsWith("image/") === true;
  return page === "null" || (URL.parse(page)?.hostname ?? host) !== host;
}
