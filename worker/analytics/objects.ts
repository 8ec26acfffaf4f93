import { DurableObject } from "cloudflare:workers";
import type { Env } from "../runtime.ts";
import { degraded } from "../util/log.ts";
import type { WatchSettings } from "./alerts/conditions.ts";
import type { Wake } from "./alerts/trouble.ts";
import { Watcher } from "./alerts/watcher.ts";
import type { AlertsAnswer } from "./alerts/wire.ts";
import { type Ledger, SHARDS } from "./budget.ts";
import { ClientSummary, type PackedClients } from "./clients/summary.ts";
import { type ClientSearch, findClients } from "./clients/windows.ts";
import type { ClientsAnswer } from "./clients/wire.ts";
import { answerOf } from "./query/answer.ts";
import { type EventSearch, findEvents } from "./query/find-events.ts";
import { Groups, type PackedGroups } from "./query/groups.ts";
import type { Plan } from "./query/plan.ts";
import { regressionsOf } from "./query/regressions.ts";
import { scan } from "./query/scan.ts";
import { type ShardStub, shardAt, watcherOf } from "./shards.ts";
import { type Delivery, Shard } from "./store/shard.ts";
import type { Answer, RegressionsAnswer, StoredEvent } from "./wire.ts";

/** One shard of the analytics store, or under another name the watcher that raises alerts. */
export class AnalyticsStore extends DurableObject<Env> {
  readonly #shard = new Shard(this.ctx.storage);
  readonly #watcher = new Watcher(this.ctx.storage, this.env);
  /** Undefined until it has been read. */
  #alarmAt: number | null | undefined;

  async ingest(delivery: Delivery): Promise<Ledger> {
    const ledger = this.#shard.ingest(delivery, Date.now());
    const wake = this.#shard.takeWake();
    if (wake && delivery.watch)
      await watcherOf(this.env)
        .wake(delivery.watch.settings, wake)
        .catch((error) => degraded("analytics", error));
    this.#alarmAt ??= await this.ctx.storage.getAlarm();
    await this.#planUpkeep();
    return ledger;
  }

  override async alarm(): Promise<void> {
    if (this.#watcher.isInUse) return this.#watcher.alarm();
    this.#alarmAt = null;
    if (this.#shard.upkeep(Date.now())) await this.#planUpkeep();
  }

  async #planUpkeep(): Promise<void> {
    const due = Date.now() + this.#shard.upkeepEvery;
    if (this.#alarmAt && this.#alarmAt <= due) return;
    this.#alarmAt = due;
    await this.ctx.storage.setAlarm(due);
  }

  async scan(plan: Plan): Promise<PackedGroups> {
    this.#shard.noteRead(Date.now());
    return scan(this.#shard, plan).pack();
  }

  /** Several questions for the price of one request. */
  async scanAll(plans: Plan[]): Promise<{ ledger: Ledger; scans: PackedGroups[] }> {
    const ledger = this.#shard.noteRead(Date.now());
    return { ledger, scans: plans.map((plan) => scan(this.#shard, plan).pack()) };
  }

  async findEvents(search: EventSearch): Promise<StoredEvent[]> {
    this.#shard.noteRead(Date.now());
    return findEvents(this.#shard, search);
  }

  async findClients(search: ClientSearch): Promise<PackedClients> {
    this.#shard.noteRead(Date.now());
    return findClients(this.#shard.database, this.#shard.pending().points("clients"), search);
  }

  async usage(): Promise<{ ledger: Ledger; bytes: number }> {
    return { ledger: this.#shard.noteRead(Date.now()), bytes: this.#shard.database.bytes };
  }

  // These are called on the watcher.

  wake(settings: WatchSettings, why: Wake): Promise<void> {
    return this.#watcher.wake(settings, why);
  }

  announce(settings: WatchSettings, text: string): Promise<void> {
    return this.#watcher.announce(settings, text);
  }

  async incidents(): Promise<AlertsAnswer> {
    return this.#watcher.status();
  }

  // These three are called on shard 0. It merges the others' figures, since a Worker may have only 10 ms of CPU.

  async answer(plan: Plan): Promise<Answer> {
    return answerOf(await this.#gather(plan), plan);
  }

  async regressions(plan: Plan): Promise<RegressionsAnswer> {
    return regressionsOf(await this.#gather(plan), plan);
  }

  async clients(search: ClientSearch): Promise<ClientsAnswer> {
    const summary = new ClientSummary(search.group);
    for (const packed of await this.#askAll((shard) => shard.findClients(search))) summary.merge(packed);
    return { from: search.from, to: search.to, ...summary.answer(search.sort, search.limit) };
  }

  #askAll<Result>(question: (shard: ShardStub) => Promise<Result>): Promise<Result[]> {
    const others = Array.from({ length: SHARDS - 1 }, (_, index) => shardAt(this.env, index + 1));
    return Promise.all([...others, this].map(question));
  }

  async #gather(plan: Plan): Promise<Groups> {
    const groups = new Groups(plan);
    for (const packed of await this.#askAll((shard) => shard.scan(plan))) groups.merge(packed);
    return groups;
  }
}
