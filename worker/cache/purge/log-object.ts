import { DurableObject } from "cloudflare:workers";
import type { Env } from "../../runtime.ts";
import { migrate } from "../../storage/migrate.ts";
import type { PurgeKind, PurgeSnapshot } from "./records.ts";

/** Every isolate holds the whole log, so it is kept small. Older records go, and the floor rises past them. */
const MAX_RECORDS = 4096;
const MAX_TEXT_LENGTH = 512 * 1024;

const SCHEMA = [
  `CREATE TABLE state (seq INTEGER NOT NULL, floor INTEGER NOT NULL);
   CREATE TABLE purges (
     kind TEXT NOT NULL, value TEXT NOT NULL, soft INTEGER NOT NULL, seq INTEGER NOT NULL,
     PRIMARY KEY (kind, value, soft)
   ) WITHOUT ROWID;`,
];

/** The one log of purges. */
export class PurgeLog extends DurableObject<Env> {
  #snapshot: PurgeSnapshot;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
    // A new log starts at the present, so copies that outlived an earlier log are below its floor.
    const now = Date.now();
    ctx.storage.sql.exec("INSERT INTO state SELECT ?, ? WHERE NOT EXISTS (SELECT 1 FROM state)", now, now);
    this.#snapshot = this.#load();
  }

  /** Undefined if the caller has it all. */
  read(known: number): PurgeSnapshot | undefined {
    return known === this.#snapshot.seq ? undefined : this.#snapshot;
  }

  append(purges: [PurgeKind, string][], soft: boolean): PurgeSnapshot {
    const { sql } = this.ctx.storage;
    const seq = Math.max(this.#snapshot.seq + 1, Date.now());
    this.ctx.storage.transactionSync(() => {
      for (const [kind, value] of purges) {
        sql.exec("INSERT OR REPLACE INTO purges VALUES (?, ?, ?, ?)", kind, value, Number(soft), seq);
      }
      const everything = !soft && purges.some(([kind]) => kind === "everything");
      const floor = everything ? seq : (this.#newestOverflow() ?? this.#snapshot.floor);
      sql.exec("DELETE FROM purges WHERE seq <= ?", floor);
      sql.exec("UPDATE state SET seq = ?, floor = ?", seq, floor);
    });
    this.#snapshot = this.#load();
    return this.#snapshot;
  }

  /** The newest purge that no longer fits. */
  #newestOverflow(): number | undefined {
    const [row] = this.ctx.storage.sql.exec<{ seq: number | null }>(
      `SELECT max(seq) AS seq FROM (
         SELECT seq, count(*) OVER newer AS records, sum(length(value)) OVER newer AS text
         FROM purges WINDOW newer AS (ORDER BY seq DESC)
       ) WHERE records > ? OR text > ?`,
      MAX_RECORDS,
      MAX_TEXT_LENGTH,
    );
    return row?.seq ?? undefined;
  }

  #load(): PurgeSnapshot {
    const { sql } = this.ctx.storage;
    const { seq, floor } = sql.exec<{ seq: number; floor: number }>("SELECT seq, floor FROM state").one();
    const records = [
      ...sql.exec("SELECT seq, kind, value, soft FROM purges").raw<PurgeSnapshot["records"][number]>(),
    ];
    return { seq, floor, records };
  }
}
