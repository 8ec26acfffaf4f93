import type { CacheConfig } from "../../config/cache.ts";
import { NO_DIRECTIVES } from "../../http/cache-control.ts";
import { isEditable } from "../../http/representation.ts";
import type { Background, Env } from "../../runtime.ts";
import { discard, sendable } from "../../util/streams.ts";
import { bodyLength } from "../entry.ts";
import type { Lookup, Target } from "../key.ts";
import { type PurgeSource, readLog } from "../purge/lease.ts";
import { NO_PURGES } from "../purge/records.ts";
import { Storage } from "../storage/storage.ts";
import type { Store } from "../storage/store.ts";
import { Tier } from "../tier.ts";
import { type Origin, originUpstream } from "../upstream.ts";
import { DECLINED, packReply, type Question, unpackExchange } from "./wire.ts";

/** Several objects can share an isolate with an edge, and its 128 MB. */
const MEMORY_BYTES = 4 * 2 ** 20;

/** The upper tier needs no lease: each caller says how much of the log it must know. */
class CallersPurges implements PurgeSource {
  known = NO_PURGES;
  #reading: Promise<void> | undefined;

  current = () => this.known;
  refreshed = async () => this.known;

  async catchUp(seq: number, env: Env): Promise<void> {
    // A read that was already under way may be too old.
    for (let reads = 0; reads < 2 && this.known.seq < seq; reads++) {
      this.#reading ??= this.#read(env);
      await this.#reading;
    }
    if (this.known.seq < seq) throw new Error("the upper tier cannot catch up with the purge log");
  }

  async #read(env: Env): Promise<void> {
    try {
      this.known = await readLog(env, this.known);
    } finally {
      this.#reading = undefined;
    }
  }
}

/** The work of one upper-tier object: the edge's own cache logic, on another store. */
export class Shield {
  readonly #purges = new CallersPurges();
  readonly #storage: Storage;
  readonly #tier: Tier;
  readonly #clock: () => number;

  constructor(config: CacheConfig, origin: Origin, store: Store, clock: () => number) {
    const field = ({ exchange }: Lookup, name: string) => origin.header(exchange, name);
    this.#storage = new Storage({
      config,
      store,
      memoryBytes: MEMORY_BYTES,
      trustMs: Number.POSITIVE_INFINITY,
      field,
    });
    const upstream = originUpstream(origin, this.#purges, clock);
    this.#tier = new Tier({ config, storage: this.#storage, purges: this.#purges, upstream, clock });
    this.#clock = clock;
  }

  async answer(
    { exchange: packed, plan, key, url, seq }: Question,
    env: Env,
    ctx: Background,
  ): Promise<Response> {
    await this.#purges.catchUp(seq, env);
    const exchange = unpackExchange(packed, env, ctx);
    const lookup: Lookup = {
      exchange,
      plan,
      key,
      url,
      fullQuery: undefined,
      authorised: false,
      client: NO_DIRECTIVES,
      width: undefined,
    };
    const result = await this.#tier.resolve(lookup, true);
    const common = { decision: result.decision, origin: exchange.report.origin };

    if ("entry" in result) {
      const { head, body } = result.entry;
      const { status, statusText, requestTime, responseTime, stamp } = head;
      const length = bodyLength(head);
      const headers: [string, string][] = [...head.headers, ["content-length", String(length)]];
      return packReply(
        { ...common, status, statusText, headers, requestTime, responseTime, stamp, failed: false },
        sendable(body, length),
      );
    }
    const { response, requestTime, responseTime, stamp, failed } = result.answer;
    const { status, statusText, headers, body } = response;
    if (!isEditable(response)) {
      discard(body);
      return new Response(null, { status: DECLINED });
    }
    const head = {
      ...common,
      status,
      statusText,
      headers: [...headers],
      requestTime,
      responseTime,
      stamp,
      failed,
    };
    return packReply(head, body);
  }

  invalidate(target: Target): Promise<void> {
    return this.#storage.invalidate(target, this.#clock());
  }
}
