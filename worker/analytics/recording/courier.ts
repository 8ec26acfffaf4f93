import type { AlertsConfig } from "../../config/alerts.ts";
import type { AnalyticsConfig } from "../../config/analytics.ts";
import { addressHoursOf, type ClientsConfig } from "../../config/clients.ts";
import { type Env, runtimeOf } from "../../runtime.ts";
import { randomBytes, toHex } from "../../util/bytes.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import type { WatchSettings } from "../alerts/conditions.ts";
import { troubleIn } from "../alerts/trouble.ts";
import type { Batch } from "../batch.ts";
import { KEEP_ALL, type Ledger } from "../budget.ts";
import { shardAt } from "../shards.ts";
import type { Delivery } from "../store/shard.ts";
import { Ledgers } from "./ledgers.ts";
import { sample, splitByShard } from "./sampling.ts";

/** The pause before each attempt. Together with the deadlines they fit the 30 s that background work may take. */
const ATTEMPT_AFTER_MS = [0, 200, 1000];
const DEADLINE_MS = 5000;
const MAX_UNANSWERED = 64;

export interface RecordingConfig {
  analytics: AnalyticsConfig;
  clients?: ClientsConfig;
  alerts?: AlertsConfig | undefined;
}

const budgetOf = ({ daily_requests, daily_row_writes }: AnalyticsConfig, env: Env) =>
  runtimeOf(env).metered ? { daily_requests, daily_row_writes } : undefined;

export function watchSettings(
  { alerts, analytics }: RecordingConfig,
  env: Env,
  host: string,
): WatchSettings | undefined {
  if (!alerts) return undefined;
  return {
    alerts,
    site: alerts.name ?? host,
    retention: analytics.retention_days,
    budget: budgetOf(analytics, env),
  };
}

export const pause = (ms: number) => new Promise<void>((resolve) => setTimeout(resolve, ms));

/** Takes batches to the shards, within the budget. A failure is logged and never thrown. */
export class Courier {
  readonly ledgers: Ledgers;
  readonly #config: RecordingConfig;
  readonly #unanswered = new Map<Delivery, number>();

  constructor(config: RecordingConfig) {
    this.#config = config;
    this.ledgers = new Ledgers(config.analytics);
  }

  async send(batch: Batch, env: Env, host: string): Promise<void> {
    await Promise.all(
      Array.from(splitByShard(batch), ([shard, part]) => this.#sendTo(shard, part, env, host)),
    );
  }

  /** Sends again what other requests are still sending, since one request cannot safely wait for another's I/O. */
  async resend(env: Env): Promise<void> {
    await Promise.all(
      Array.from(this.#unanswered, ([delivery, shard]) => this.#deliver(shard, delivery, env)),
    );
  }

  async #sendTo(shard: number, part: Batch, env: Env, host: string): Promise<void> {
    const budget = budgetOf(this.#config.analytics, env);
    const batch = sample(part, budget ? await this.ledgers.ratesFor(shard, host) : KEEP_ALL);
    if (!batch) return;
    if (this.#unanswered.size >= MAX_UNANSWERED)
      return degraded("analytics", "the store is behind, so a batch was dropped");

    const settings = watchSettings(this.#config, env, host);
    const delivery: Delivery = {
      id: toHex(randomBytes(6)),
      batch: JSON.stringify(batch),
      retention: this.#config.analytics.retention_days,
      budget,
      addressHours: addressHoursOf(this.#config.clients),
      watch: settings && {
        settings,
        trouble: troubleIn(batch, settings.alerts, budget ? settings.alerts.daily_requests : 0),
      },
    };
    this.#unanswered.set(delivery, shard);
    const ledger = await this.#deliver(shard, delivery, env);
    if (budget && ledger) await this.ledgers.learn(shard, host, ledger);
  }

  async #deliver(shard: number, delivery: Delivery, env: Env): Promise<Ledger | undefined> {
    try {
      return await withRetries(() =>
        withDeadline(shardAt(env, shard).ingest(delivery), DEADLINE_MS, "the analytics store"),
      );
    } catch (error) {
      degraded("analytics", error);
      return undefined;
    } finally {
      this.#unanswered.delete(delivery);
    }
  }
}

async function withRetries<Result>(attempt: () => Promise<Result>): Promise<Result> {
  let failure: unknown;
  for (const ms of ATTEMPT_AFTER_MS) {
    if (ms > 0) await pause(ms);
    try {
      return await attempt();
    } catch (error) {
      failure = error;
      // Cloudflare's advice: an overloaded object must not be asked again.
      if ((error as { overloaded?: boolean } | undefined)?.overloaded) break;
    }
  }
  throw failure;
}
