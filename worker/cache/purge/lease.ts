import type { Exchange } from "../../pipeline/exchange.ts";
import { type Env, runtimeOf } from "../../runtime.ts";
import { utf8 } from "../../util/bytes.ts";
import { withDeadline } from "../../util/deadline.ts";
import type { Eventual } from "../../util/eventual.ts";
import { degraded } from "../../util/log.ts";
import { discard } from "../../util/streams.ts";
import { FORMAT } from "../entry.ts";
import { CacheLock } from "../lock.ts";
import type { Store } from "../storage/store.ts";
import { locate, nearestRegions } from "../tiers/regions.ts";
import {
  LOG_NAMES,
  Log,
  type LogEdit,
  type LogName,
  type LogRecord,
  type LogWrite,
  type News,
  primaryLog,
  READ_DEADLINE_MS,
  readLogs,
  type Versions,
} from "./log.ts";
import { NO_PURGES, PurgeRecords, snapshotOf } from "./records.ts";

/** How a request learns of purges. */
export interface PurgeSource {
  /** The last that were read, however long ago. */
  readonly known: PurgeRecords;
  /** Whether no purge that had answered by `arrived` can be missing from `known`, of those made after `fetchedAt`. */
  covers(exchange: Exchange, arrived: number, fetchedAt: number): boolean;
  /** The same, after reading the log if that is needed. While it is false, the copy may not be served. */
  confirm(exchange: Exchange, arrived: number, fetchedAt: number): Promise<boolean>;
  /** Reads the log in the background if that is due, so that a later hit need not wait. */
  touch(exchange: Exchange): void;
  /** For a fetch that is about to begin: a point in the log such that every purge up to it came before the fetch. */
  stamp(exchange: Exchange): Eventual<number>;
}

/** Gets the records that changed. With `whole` they are all that there is, and anything else is to be forgotten. */
export type LogListener = (records: readonly LogRecord[], whole: boolean) => void;

/** A busy isolate renews this far into its lease, so that no hit waits for the log. */
const RENEW_AT = 0.8;
/** Allows for the clocks of two machines in one data centre. */
const CLOCK_MARGIN_MS = 100;
/** Allows for the clocks of any two machines. */
const WORLD_CLOCK_MARGIN_MS = 1000;
const RETRY_AFTER_MS = 1000;
const WRITE_DEADLINE_MS = 10_000;
const MAX_WRITE_TRIES = 8;
/** The data centre's copy of the logs outlasts its lease, so that a new isolate asks only for what is newer. */
const SHARED_SECONDS = 7 * 86_400;
const NO_BODY = new Uint8Array();

/** What isolates in one data centre tell each other. */
interface SharedLease {
  format: typeof FORMAT;
  versions: Versions;
  /** When the log was asked. Passing a lease on never lengthens it. */
  readAt: number;
}

/** An isolate's copy of the logs. It is good for one lease, and a purge answers only after one has passed. */
export class Lease implements PurgeSource {
  readonly logs: Readonly<Record<LogName, Log>> = { purges: new Log(), live: new Log() };
  readonly #leaseMs: number;
  readonly #store: Store;
  readonly #renewals = new CacheLock<true>(READ_DEADLINE_MS);
  readonly #listeners: Partial<Record<LogName, LogListener>> = {};
  #known = NO_PURGES;
  #readAt = 0;
  #failedAt = 0;

  constructor(leaseSeconds: number, store: Store) {
    this.#leaseMs = leaseSeconds * 1000;
    this.#store = store;
  }

  get known(): PurgeRecords {
    if (this.#known.seq !== this.logs.purges.seq)
      this.#known = new PurgeRecords(snapshotOf(this.logs.purges));
    return this.#known;
  }

  /** Whether the logs have been read since the isolate started. */
  get hasRead(): boolean {
    return this.logs.purges.seq > 0;
  }

  /** A log has one listener. */
  listen(name: LogName, listener: LogListener): void {
    this.#listeners[name] = listener;
  }

  /** Whether no write that had answered by `now` can be missing from the logs. */
  isCurrent(env: Env, now: number, share = 1): boolean {
    // Without the binding nothing can be written, so there is nothing to miss.
    if ((this.#readAt > 0 && runtimeOf(env).singleIsolate) || !env.PURGE_LOG) return true;
    return now - this.#readAt < this.#leaseMs * share;
  }

  touch(exchange: Exchange, now = Date.now()): void {
    if (this.isCurrent(exchange.env, now, RENEW_AT) || now - this.#failedAt < RETRY_AFTER_MS) return;
    const permit = this.#renewals.acquire("log", now);
    if (!permit) return;
    const borrowing = this.#renewals.acquire("borrowing", now);
    const renewal = this.#renew(exchange, () => borrowing?.release(true)).catch((error) => {
      this.#failedAt = Date.now();
      degraded("purge-log", error);
    });
    exchange.ctx.waitUntil(renewal.then(() => permit.release(true)));
  }

  /** Like `touch`. Once the lease has lapsed it also waits for the data centre's copy, but never for an object. */
  keep(exchange: Exchange, now = Date.now()): Promise<unknown> | undefined {
    this.touch(exchange, now);
    if (this.isCurrent(exchange.env, now) || !this.#renewals.find("borrowing")) return undefined;
    return this.#renewals.wait("borrowing", now);
  }

  /** Waits until the logs are current. False if they cannot be read. */
  async refresh(exchange: Exchange, asked = Date.now()): Promise<boolean> {
    // The first read to finish may be one that began long before this request.
    for (let tries = 0; tries < 2 && !this.isCurrent(exchange.env, asked); tries++) {
      this.touch(exchange);
      await this.#renewals.wait("log", Date.now());
    }
    return this.isCurrent(exchange.env, asked);
  }

  covers(exchange: Exchange, arrived: number, fetchedAt: number): boolean {
    const { env } = exchange;
    this.touch(exchange, arrived);
    // A purge that was made after a young copy was fetched has not answered yet.
    return (
      this.isCurrent(env, arrived) || (arrived - fetchedAt < this.#leaseMs && !runtimeOf(env).singleIsolate)
    );
  }

  async confirm(exchange: Exchange, arrived: number, fetchedAt: number): Promise<boolean> {
    return this.covers(exchange, arrived, fetchedAt) || this.refresh(exchange, arrived);
  }

  /** Sequence numbers are times, so a miss can do without the log. A stamp that is too low costs only another miss. */
  stamp(exchange: Exchange): Eventual<number> {
    const { purges } = this.logs;
    const now = Date.now();
    if (this.isCurrent(exchange.env, now)) return purges.seq;
    // Here the log is in this very process, and is read once.
    if (runtimeOf(exchange.env).singleIsolate) return this.refresh(exchange).then(() => purges.seq);
    return Math.max(purges.seq, now - WORLD_CLOCK_MARGIN_MS);
  }

  /** Resolves, to the write's sequence number, once this isolate and every region's replica have it. */
  async write(env: Env, write: LogWrite): Promise<number | undefined> {
    const asked = Date.now();
    try {
      const writing = primaryLog(env).write(write, this.#versions());
      const { seq, news } = await withDeadline(writing, WRITE_DEADLINE_MS, "the purge log");
      this.#adopt(news, asked);
      return seq;
    } catch (error) {
      // It may have been written all the same.
      this.#readAt = 0;
      throw error;
    }
  }

  /** Writes what `decide` makes of the log as it now is. It is called again if another write comes between. */
  async update(env: Env, name: LogName, decide: (log: Log) => LogEdit[]): Promise<void> {
    const asked = Date.now();
    this.#adopt(
      await withDeadline(primaryLog(env).changes(this.#versions()), READ_DEADLINE_MS, "the purge log"),
      asked,
    );
    for (let tries = 0; tries < MAX_WRITE_TRIES; tries++) {
      const edits = decide(this.logs[name]);
      if (edits.length === 0 || (await this.write(env, { name, edits, ifUnchanged: true }))) return;
    }
    throw new Error("too many changes are being made at once");
  }

  /** After a write: resolves once every other isolate's lease has run out. */
  async outlast(env: Env): Promise<void> {
    if (!runtimeOf(env).singleIsolate)
      await new Promise((resolve) => setTimeout(resolve, this.#leaseMs + CLOCK_MARGIN_MS));
  }

  async #renew({ env, facts, ctx }: Exchange, onBorrowed: () => void): Promise<void> {
    const shares = !runtimeOf(env).singleIsolate;
    const shared = shares
      ? await this.#borrow(facts.host).catch((error) => degraded("cache", error))
      : undefined;
    onBorrowed();
    if (this.isCurrent(env, Date.now(), RENEW_AT)) return;
    const readAt = Date.now();
    this.#adopt(await readLogs(env, nearestRegions(locate(facts.cf)).primary, this.#versions()), readAt);
    if (shares)
      ctx.waitUntil(
        this.#lend(facts.host, readAt, shared ?? undefined).catch((error) => degraded("cache", error)),
      );
  }

  /** Takes the data centre's copy of the logs, and its lease. Returns that copy's versions, if it has one. */
  async #borrow(host: string): Promise<Versions | undefined> {
    const record = await this.#store.read({ host, id: "lease" });
    discard(record?.body);
    const lease = record && (JSON.parse(record.head) as SharedLease);
    if (lease?.format !== FORMAT) return undefined;
    if (isBehind(this.#versions(), lease.versions)) {
      const logs = await this.#store.read({ host, id: "logs" });
      if (logs) this.#adopt(await new Response(logs.body).json<News>(), 0);
      if (isBehind(this.#versions(), lease.versions)) return undefined;
    }
    if (lease.readAt < Date.now() + CLOCK_MARGIN_MS) this.#adopt({}, lease.readAt);
    return lease.versions;
  }

  async #lend(host: string, readAt: number, shared: Versions | undefined): Promise<void> {
    const versions = this.#versions();
    if (!shared || isBehind(shared, versions)) {
      const whole: News = { purges: this.logs.purges.since(0), live: this.logs.live.since(0) };
      await this.#store.write({ host, id: "logs" }, "{}", utf8(JSON.stringify(whole)), SHARED_SECONDS);
    }
    const lease: SharedLease = { format: FORMAT, versions, readAt };
    await this.#store.write({ host, id: "lease" }, JSON.stringify(lease), NO_BODY, SHARED_SECONDS);
  }

  #versions(): Versions {
    return { purges: this.logs.purges.seq, live: this.logs.live.seq };
  }

  #adopt(news: News, readAt: number): void {
    this.#readAt = Math.max(this.#readAt, readAt);
    for (const name of LOG_NAMES) {
      const [log, changes] = [this.logs[name], news[name]];
      const before = log.seq;
      if (!changes || !log.apply(changes)) continue;
      const whole = before < log.floor;
      this.#listeners[name]?.(
        whole ? changes.records : changes.records.filter(([seq]) => seq > before),
        whole,
      );
    }
  }
}

const isBehind = (ours: Versions, theirs: Versions) => LOG_NAMES.some((name) => ours[name] < theirs[name]);
