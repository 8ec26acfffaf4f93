import type { Exchange } from "../../pipeline/exchange.ts";
import { type Env, runtimeOf } from "../../runtime.ts";
import { utf8 } from "../../util/bytes.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import { discard } from "../../util/streams.ts";
import { FORMAT } from "../entry.ts";
import { CacheLock } from "../lock.ts";
import type { Store } from "../storage/store.ts";
import { NO_PURGES, type PurgeKind, PurgeRecords, type PurgeSnapshot } from "./records.ts";

/** How a tier learns of purges. */
export interface PurgeSource {
  /** The last that it read, however long ago. A fill is stamped from these. */
  readonly known: PurgeRecords;
  /** The records, if no purge that has answered can be missing from them. */
  current(exchange: Exchange, now: number): PurgeRecords | undefined;
  /** Reads the log if it must. Undefined when the log cannot be read, and then no copy may be served. */
  refreshed(exchange: Exchange): Promise<PurgeRecords | undefined>;
}

/** A busy isolate renews this far into its lease, so that no hit waits for the log. */
const RENEW_AT = 0.8;
/** Allows for the clocks of two machines in one data centre. */
const CLOCK_MARGIN_MS = 100;
const RETRY_AFTER_MS = 1000;

/** What isolates in one data centre tell each other. */
interface SharedLease {
  format: typeof FORMAT;
  seq: number;
  /** When the log was asked. Passing a lease on never lengthens it. */
  readAt: number;
}

/** An isolate's copy of the purge log. It is good for one lease, and a purge answers only after one has passed. */
export class PurgeLease implements PurgeSource {
  known = NO_PURGES;
  readonly #leaseMs: number;
  readonly #store: Store;
  readonly #reads = new CacheLock<true>(READ_DEADLINE_MS);
  #readAt = 0;
  #failedAt = 0;

  constructor(leaseSeconds: number, store: Store) {
    this.#leaseMs = leaseSeconds * 1000;
    this.#store = store;
  }

  current(exchange: Exchange, now: number): PurgeRecords | undefined {
    // Without the binding nothing can be purged, so there is nothing to miss.
    if ((this.#readAt > 0 && runtimeOf(exchange.env).singleIsolate) || !exchange.env.PURGE_LOG)
      return this.known;
    const age = now - this.#readAt;
    if (age >= this.#leaseMs) return undefined;
    if (age >= this.#leaseMs * RENEW_AT) this.#startRenewal(exchange, now);
    return this.known;
  }

  async refreshed(exchange: Exchange): Promise<PurgeRecords | undefined> {
    const asked = Date.now();
    // The first read to finish may be one that began long before this request.
    for (let tries = 0; tries < 2 && !this.current(exchange, asked); tries++) {
      this.#startRenewal(exchange, Date.now());
      await this.#reads.wait("log", Date.now());
    }
    return this.current(exchange, asked);
  }

  /** Resolves once no isolate can be unaware of the purge. */
  async purge(env: Env, purges: [PurgeKind, string][], soft: boolean): Promise<number> {
    const asked = Date.now();
    try {
      const records = await appendToLog(env, purges, soft);
      this.#adopt(records, asked);
      if (!runtimeOf(env).singleIsolate)
        await new Promise((resolve) => setTimeout(resolve, this.#leaseMs + CLOCK_MARGIN_MS));
      return records.seq;
    } catch (error) {
      // It may have been written all the same.
      this.#readAt = 0;
      throw error;
    }
  }

  #startRenewal(exchange: Exchange, now: number): void {
    const permit = now - this.#failedAt < RETRY_AFTER_MS ? undefined : this.#reads.acquire("log", now);
    if (!permit) return;
    const renewal = this.#renew(exchange).catch((error) => {
      this.#failedAt = Date.now();
      degraded("purge-log", error);
    });
    exchange.ctx.waitUntil(renewal.then(() => permit.release(true)));
  }

  async #renew({ env, facts, ctx }: Exchange): Promise<void> {
    const address = { host: facts.host, id: "purge-lease" };
    const shares = !runtimeOf(env).singleIsolate;
    if (shares && (await this.#borrow(address).catch((error) => degraded("cache", error)))) return;
    const readAt = Date.now();
    const records = await readLog(env, this.known);
    this.#adopt(records, readAt);
    if (!shares) return;
    const lease: SharedLease = { format: FORMAT, seq: records.seq, readAt };
    const body = utf8(JSON.stringify(records.snapshot));
    const written = this.#store.write(address, JSON.stringify(lease), body, Math.ceil(this.#leaseMs / 1000));
    ctx.waitUntil(written.catch((error) => degraded("cache", error)));
  }

  /** Takes another isolate's lease, if it has long enough to run. */
  async #borrow(address: Parameters<Store["read"]>[0]): Promise<boolean> {
    const record = await this.#store.read(address);
    if (!record) return false;
    const { format, seq, readAt } = JSON.parse(record.head) as SharedLease;
    const age = Date.now() - readAt;
    const usable = format === FORMAT && age > -CLOCK_MARGIN_MS && age < this.#leaseMs * RENEW_AT;
    const hasNews = usable && seq > this.known.seq;
    const records = hasNews
      ? new PurgeRecords(await new Response(record.body).json<PurgeSnapshot>())
      : this.known;
    if (!hasNews) discard(record.body);
    if (usable) this.#adopt(records, readAt);
    return usable;
  }

  #adopt(records: PurgeRecords, readAt: number): void {
    if (records.seq > this.known.seq) this.known = records;
    this.#readAt = Math.max(this.#readAt, readAt);
  }
}

interface PurgeLogStub {
  read(known: number): Promise<PurgeSnapshot | undefined>;
  append(purges: [PurgeKind, string][], soft: boolean): Promise<PurgeSnapshot>;
}

export const READ_DEADLINE_MS = 3000;
const APPEND_DEADLINE_MS = 10_000;

function logOf(env: Env): PurgeLogStub {
  const namespace = env.PURGE_LOG as { getByName(name: string): PurgeLogStub } | undefined;
  if (!namespace) throw new Error("the Worker has no PURGE_LOG binding");
  return namespace.getByName("log");
}

export async function readLog(env: Env, known: PurgeRecords): Promise<PurgeRecords> {
  const snapshot = await withDeadline(logOf(env).read(known.seq), READ_DEADLINE_MS, "the purge log");
  return snapshot ? new PurgeRecords(snapshot) : known;
}

export async function appendToLog(
  env: Env,
  purges: [PurgeKind, string][],
  soft: boolean,
): Promise<PurgeRecords> {
  return new PurgeRecords(
    await withDeadline(logOf(env).append(purges, soft), APPEND_DEADLINE_MS, "the purge log"),
  );
}
