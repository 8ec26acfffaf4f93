import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../runtime.ts";
import { Shield } from "./shield.ts";
import { SqliteStore } from "./sqlite-store.ts";
import { deploymentOf, type PackedExchange, type Question, SHARDS, unpackExchange } from "./wire.ts";

/** One shard of one origin's upper tier in one region. */
export class UpperTier extends DurableObject<Env> {
  readonly #store = new SqliteStore(this.ctx.storage);
  #current: { deployment: string; shield: Shield } | undefined;

  /** A fetch rather than a method call, because its body streams with a known length. */
  override async fetch(request: Request): Promise<Response> {
    const question = await request.json<Question>();
    return this.#shield(question.deployment).answer(question, this.env, this.ctx);
  }

  async invalidate(deployment: string, packed: PackedExchange, key: string): Promise<void> {
    await this.#shield(deployment).invalidate(unpackExchange(packed, this.env, this.ctx), key);
  }

  override alarm(): Promise<void> {
    return this.#store.sweep();
  }

  #shield(id: string): Shield {
    if (this.#current?.deployment !== id) {
      const deployment = deploymentOf(id);
      this.#store.capacity = (deployment.config.upper_mb * 2 ** 20) / SHARDS;
      this.#current = { deployment: id, shield: new Shield(deployment, this.#store, () => Date.now()) };
    }
    return this.#current.shield;
  }
}
