import type { CacheConfig } from "../../config/cache.ts";
import { NO_DIRECTIVES } from "../../http/cache-control.ts";
import { isEditable } from "../../http/representation.ts";
import type { Background, Env } from "../../runtime.ts";
import { degraded } from "../../util/log.ts";
import { discard, sendable } from "../../util/streams.ts";
import { bodyLength } from "../entry.ts";
import type { Lookup, Target } from "../key.ts";
import type { PurgeSource } from "../purge/lease.ts";
import { Log, readLogs } from "../purge/log.ts";
import { NO_PURGES, PurgeRecords, snapshotOf } from "../purge/records.ts";
import { Storage } from "../storage/storage.ts";
import type { Store } from "../storage/store.ts";
import type { Region } from "./regions.ts";
import { Tier } from "./tier.ts";
import { type Origin, originUpstream } from "./upstream.ts";
import { type CallersPurges, DECLINED, LOOPED, packReply, type Question, unpackExchange } from "./wire.ts";

/** Several objects can share an isolate with an edge, and its 128 MB. */
const MEMORY_BYTES = 4 * 2 ** 20;

/** On Cloudflare, an object's fetch of the site's own URL may come back to the Worker, which answers this. */
const LOOP = 508;

/** The work of one upper-tier object: the edge's own cache logic, on another store. */
export class Shield {
  readonly #log = new Log();
  #known = NO_PURGES;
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
    const upstream = originUpstream(origin, clock);
    this.#tier = new Tier({ config, storage: this.#storage, upstream, clock });
    this.#clock = clock;
  }

  async answer(
    { exchange: packed, plan, key, url, region, purges }: Question,
    env: Env,
    ctx: Background,
  ): Promise<Response> {
    const exchange = unpackExchange(packed, env, ctx);
    const lookup: Lookup = {
      exchange,
      plan,
      key,
      url,
      fullQuery: undefined,
      purges: this.#purgesFor(purges, region),
      arrived: this.#clock(),
      authorised: false,
      client: NO_DIRECTIVES,
      width: undefined,
    };
    const result = await this.#tier.resolve(lookup, true);
    const common = { decision: result.decision, origin: exchange.report.origin };

    if ("entry" in result) {
      const { head, body } = result.entry;
      const { status, statusText, requestTime, responseTime, fetchedAt, stamp } = head;
      const length = bodyLength(head);
      const bytes = body instanceof Uint8Array ? body : await body.open(lookup, { start: 0, end: length });
      if (!bytes) return new Response(null, { status: DECLINED });
      const headers = [...head.headers];
      if (Number.isFinite(length)) headers.push(["content-length", String(length)]);
      return packReply(
        {
          ...common,
          status,
          statusText,
          headers,
          requestTime,
          responseTime,
          fetchedAt,
          stamp,
          failed: false,
        },
        sendable(bytes),
      );
    }
    const { response, requestTime, responseTime, stamp, failed } = result.answer;
    const { status, statusText, headers, body } = response;
    if (!isEditable(response) || status === LOOP) {
      discard(body);
      return new Response(null, { status: status === LOOP ? LOOPED : DECLINED });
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

  /** The upper tier needs no lease of its own: each caller says how much of the log it must know. */
  #purgesFor({ seq, isCurrent, stamp }: CallersPurges, region: Region): PurgeSource {
    const known = () => this.#known;
    let isVouchedFor = isCurrent;
    const covers = () => isVouchedFor && this.#known.seq >= seq;
    return {
      get known() {
        return known();
      },
      covers,
      confirm: async ({ env }) => {
        if (covers()) return true;
        try {
          const { purges } = await readLogs(
            env,
            region,
            { purges: this.#log.seq, live: Number.MAX_SAFE_INTEGER },
            seq,
          );
          if (purges && this.#log.apply(purges)) this.#known = new PurgeRecords(snapshotOf(this.#log));
          isVouchedFor = true;
        } catch (error) {
          degraded("purge-log", error);
        }
        return covers();
      },
      touch: () => undefined,
      stamp: () => Math.max(stamp, this.#known.seq),
    };
  }

  invalidate(target: Target): Promise<void> {
    return this.#storage.invalidate(target, this.#clock());
  }
}
