import { DurableObject } from "cloudflare:workers";
import type { Env } from "../runtime.ts";
import { type Ledger, SHARDS } from "./budget.ts";
import { answerOf } from "./query/answer.ts";
import { type EventSearch, findEvents } from "./query/find-events.ts";
import { Groups, type PackedGroups } from "./query/groups.ts";
import type { Plan } from "./query/plan.ts";
import { regressionsOf } from "./query/regressions.ts";
import { scan } from "./query/scan.ts";
import { shardAt } from "./shards.ts";
import { type Delivery, Shard } from "./store/shard.ts";
import { DAY } from "./time.ts";
import type { Answer, RegressionsAnswer, StoredEvent } from "./wire.ts";

/** One shard of the analytics store. */
export class AnalyticsStore extends DurableObject<Env> {
  readonly #shard = new Shard(this.ctx.storage);
  #hasAlarm = false;

  async ingest(delivery: Delivery): Promise<Ledger> {
    this.#hasAlarm ||= (await this.ctx.storage.getAlarm()) !== null;
    if (!this.#hasAlarm) await this.ctx.storage.setAlarm(Date.now() + DAY);
    return this.#shard.ingest(delivery, Date.now());
  }

  override async alarm(): Promise<void> {
    this.#hasAlarm = this.#shard.tidy(Date.now());
    if (this.#hasAlarm) await this.ctx.storage.setAlarm(Date.now() + DAY);
  }

  async scan(plan: Plan): Promise<PackedGroups> {
    this.#shard.noteRead(Date.now());
    return scan(this.#shard, plan).pack();
  }

  async findEvents(search: EventSearch): Promise<StoredEvent[]> {
    this.#shard.noteRead(Date.now());
    return findEvents(this.#shard, search);
  }

  async usage(): Promise<{ ledger: Ledger; bytes: number }> {
    return { ledger: this.#shard.noteRead(Date.now()), bytes: this.#shard.database.bytes };
  }

  // These two are called on shard 0. It merges the others' figures, since a Worker may have only 10 ms of CPU.

  async answer(plan: Plan): Promise<Answer> {
    return answerOf(await this.#gather(plan), plan);
  }

  async regressions(plan: Plan): Promise<RegressionsAnswer> {
    return regressionsOf(await this.#gather(plan), plan);
  }

  async #gather(plan: Plan): Promise<Groups> {
    const others = Array.from({ length: SHARDS - 1 }, (_, index) => shardAt(this.env, index + 1).scan(plan));
    const groups = new Groups(plan);
    for (const packed of await Promise.all([...others, this.scan(plan)])) groups.merge(packed);
    return groups;
  }
}
