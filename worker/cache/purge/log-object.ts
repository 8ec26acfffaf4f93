import { DurableObject } from "cloudflare:workers";
import { type Env, runtimeOf } from "../../runtime.ts";
import { migrate } from "../../storage/migrate.ts";
import { withDeadline } from "../../util/deadline.ts";
import { degraded } from "../../util/log.ts";
import type { Region } from "../tiers/regions.ts";
import {
  type Changes,
  LOG_NAMES,
  Log,
  type LogName,
  type LogWrite,
  type News,
  primaryLog,
  replicaLog,
  type Versions,
} from "./log.ts";
import { type PurgeKind, type PurgeSnapshot, purgeEdits, snapshotOf } from "./records.ts";

const SCHEMA = [
  `CREATE TABLE state (seq INTEGER NOT NULL, floor INTEGER NOT NULL);
   CREATE TABLE purges (
     kind TEXT NOT NULL, value TEXT NOT NULL, soft INTEGER NOT NULL, seq INTEGER NOT NULL,
     PRIMARY KEY (kind, value, soft)
   ) WITHOUT ROWID;`,
  // Quotas count rows, so a row holds a whole write.
  `CREATE TABLE changes (
     log TEXT NOT NULL, seq INTEGER NOT NULL, floor INTEGER NOT NULL, records TEXT NOT NULL, PRIMARY KEY (log, seq)
   ) WITHOUT ROWID;
   CREATE TABLE replicas (region TEXT PRIMARY KEY) WITHOUT ROWID;
   INSERT INTO changes SELECT 'purges', seq, floor,
     (SELECT json_group_array(json_array(seq, soft || ' ' || kind || ' ' || value, NULL)) FROM purges) FROM state;
   DROP TABLE purges;
   DROP TABLE state;`,
];

/** Beyond either, a log's rows are folded into one. */
const MAX_ROWS = 32;
const MAX_STORED_LENGTH = 3 * 2 ** 20;
const NOTIFY_DEADLINE_MS = 5000;
const NOTIFY_AGAIN_MS = 30_000;
/** The first copies are stamped by the clock, a moment before anything has asked for the log. */
const FIRST_FILLS_MS = 10_000;

type Row = { seq: number; floor: number; records: string };

/**
 * The logs. One instance, the primary, takes every write. One in each region that has visitors is a replica, which
 * answers without asking the primary: a write is not done until every replica has it.
 */
export class PurgeLog extends DurableObject<Env> {
  readonly #sql = this.ctx.storage.sql;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  /** Of the primary. A replica names its region, and is told of every write from then on. */
  changes(known: Versions, replica?: Region): News {
    this.#begin();
    if (replica) this.#sql.exec("INSERT OR IGNORE INTO replicas VALUES (?)", replica);
    return this.#news(known);
  }

  /** Of a replica. `atLeast` is a purge that the caller has heard of elsewhere. */
  async changesIn(region: Region, known: Versions, atLeast = 0): Promise<News> {
    if (this.#head("purges").seq < Math.max(1, atLeast)) await this.catchUp(region);
    return this.#news(known);
  }

  /** Of a replica. */
  async catchUp(region: Region): Promise<void> {
    const known = { purges: this.#head("purges").seq, live: this.#head("live").seq };
    const news = await primaryLog(this.env).changes(known, region);
    for (const name of LOG_NAMES) {
      const changes = news[name];
      if (changes && changes.seq > this.#head(name).seq) this.#store(name, changes);
    }
  }

  /** Of the primary. With `ifUnchanged`, nothing is written unless `known` is the log's latest version. */
  async write(write: LogWrite, known: Versions): Promise<{ seq: number | undefined; news: News }> {
    this.#begin();
    const { name, ifUnchanged } = write;
    const log = this.#load(name, 0);
    const before = log.seq;
    if (ifUnchanged && before !== known[name]) return { seq: undefined, news: this.#news(known) };
    log.write(write, Date.now());
    this.#store(name, log.since(before));
    await this.#notifyReplicas();
    return { seq: log.seq, news: this.#news(known) };
  }

  override alarm(): Promise<void> {
    return this.#notifyReplicas().catch((error) => degraded("purge-log", error));
  }

  /** The first release's isolates call this and `append` while a deploy spreads. */
  read(known: number): PurgeSnapshot | undefined {
    this.#begin();
    return known === this.#head("purges").seq ? undefined : snapshotOf(this.#load("purges", 0));
  }

  async append(purges: [PurgeKind, string][], soft: boolean): Promise<PurgeSnapshot> {
    await this.write(purgeEdits(purges, soft), {
      purges: Number.MAX_SAFE_INTEGER,
      live: Number.MAX_SAFE_INTEGER,
    });
    return snapshotOf(this.#load("purges", 0));
  }

  /** A new purge log starts at the present, so copies that outlived an earlier log are below its floor. */
  #begin(): void {
    if (this.#head("purges").seq > 0) return;
    const seq = Date.now() - (runtimeOf(this.env).singleIsolate ? 0 : FIRST_FILLS_MS);
    this.#store("purges", { seq, floor: seq, records: [] });
  }

  async #notifyReplicas(): Promise<void> {
    const replicas = this.#sql.exec<{ region: Region }>("SELECT region FROM replicas").toArray();
    const notify = ({ region }: { region: Region }) =>
      withDeadline(
        replicaLog(this.env, region).catchUp(region),
        NOTIFY_DEADLINE_MS,
        `the purge log in ${region}`,
      );
    try {
      await Promise.all(replicas.map(notify));
    } catch (error) {
      await this.ctx.storage.setAlarm(Date.now() + NOTIFY_AGAIN_MS);
      throw error;
    }
  }

  /** A caller that has everything costs one row of each log, however long the object has slept. */
  #news(known: Versions): News {
    const news: News = {};
    for (const name of LOG_NAMES) {
      const { seq, floor } = this.#head(name);
      if (seq > known[name])
        news[name] = this.#load(name, known[name] < floor ? 0 : known[name]).since(known[name]);
    }
    return news;
  }

  #head(name: LogName): Omit<Row, "records"> {
    const [row] = this.#sql.exec<Row>(
      "SELECT seq, floor FROM changes WHERE log = ? ORDER BY seq DESC LIMIT 1",
      name,
    );
    return row ?? { seq: 0, floor: 0 };
  }

  #load(name: LogName, after: number): Log {
    const log = new Log();
    const query = "SELECT seq, floor, records FROM changes WHERE log = ? AND seq > ? ORDER BY seq";
    for (const row of this.#sql.exec<Row>(query, name, after))
      log.apply({ ...row, records: JSON.parse(row.records) });
    return log;
  }

  #store(name: LogName, changes: Changes): void {
    const insert = ({ seq, floor, records }: Changes) =>
      this.#sql.exec("INSERT INTO changes VALUES (?, ?, ?, ?)", name, seq, floor, JSON.stringify(records));
    this.ctx.storage.transactionSync(() => {
      insert(changes);
      const query = "SELECT count(*) AS stored, total(length(records)) AS length FROM changes WHERE log = ?";
      const { stored, length } = this.#sql.exec<{ stored: number; length: number }>(query, name).one();
      if (stored <= MAX_ROWS && length <= MAX_STORED_LENGTH) return;
      const whole = this.#load(name, 0).since(0);
      this.#sql.exec("DELETE FROM changes WHERE log = ?", name);
      insert(whole);
    });
  }
}
