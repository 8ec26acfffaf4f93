import { DurableObject } from "cloudflare:workers";
import type { OriginsConfig } from "../../config/origins.ts";
import type { Env } from "../../runtime.ts";
import { SqliteStore } from "../storage/sqlite.ts";
import { Shield } from "./shield.ts";
import type { Origin } from "./upstream.ts";
import { type Deployment, type PackedExchange, type Question, SHARDS, unpackExchange } from "./wire.ts";

/** One shard of one origin's upper tier in one region. */
export abstract class UpperTierObject extends DurableObject<Env> {
  readonly #store = new SqliteStore(this.ctx.storage);
  #current: { deployment: string; shield: Shield } | undefined;

  protected abstract createOrigin(pools: OriginsConfig): Origin;

  /** A fetch rather than a method call, because its body streams with a known length. */
  override async fetch(request: Request): Promise<Response> {
    const question = await request.json<Question>();
    return this.#shield(question.deployment).answer(question, this.env, this.ctx);
  }

  async invalidate(deployment: Deployment, packed: PackedExchange, key: string, url: string): Promise<void> {
    await this.#shield(deployment).invalidate({
      exchange: unpackExchange(packed, this.env, this.ctx),
      key,
      url,
      fullQuery: undefined,
    });
  }

  /** For `merlon doctor`, which checks that an object answers. */
  ping(): true {
    return true;
  }

  override alarm(): Promise<void> {
    return this.#store.sweep();
  }

  #shield({ id, config, pools }: Deployment): Shield {
    if (this.#current?.deployment !== id) {
      this.#store.capacity = (config.upper_mb * 2 ** 20) / SHARDS;
      this.#current = {
        deployment: id,
        shield: new Shield(config, this.createOrigin(pools), this.#store, () => Date.now()),
      };
    }
    return this.#current.shield;
  }
}
