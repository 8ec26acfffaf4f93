import { migrate } from "../../storage/migrate.ts";
import type { Bytes } from "../../util/streams.ts";
import type { Address, Store, StoredRecord } from "./store.ts";

/** A row holds 2 MB at most. */
const PIECE_BYTES = 1024 * 1024;
const EVICT_TO = 0.9;
const EVICTED_AT_ONCE = 500;
const SWEEP_EVERY_MS = 6 * 3600_000;

// The first piece lives in the record's own row, so a small body costs one of the day's row writes.
const SCHEMA = [
  `CREATE TABLE records (
     serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL, pieces INTEGER NOT NULL,
     expires INTEGER NOT NULL, head TEXT NOT NULL, first BLOB NOT NULL
   );
   CREATE TABLE pieces (serial INTEGER NOT NULL, position INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (serial, position));`,
];

type Row = { serial: number; bytes: number; pieces: number; head: string; first: ArrayBuffer };

/** Records in a Durable Object's SQLite. A read writes nothing, so eviction goes by age, from an alarm. */
export class SqliteStore implements Store {
  /** Set from the config of each caller. */
  capacity = Number.POSITIVE_INFINITY;
  readonly #storage: DurableObjectStorage;
  readonly #sql: SqlStorage;
  #bytes: number | undefined;

  constructor(storage: DurableObjectStorage) {
    migrate(storage, SCHEMA);
    this.#storage = storage;
    this.#sql = storage.sql;
  }

  async read({ id }: Address): Promise<StoredRecord | undefined> {
    const query = "SELECT serial, bytes, pieces, head, first FROM records WHERE id = ? AND expires > ?";
    const [row] = this.#sql.exec<Row>(query, id, Date.now());
    if (!row) return undefined;
    const length = row.bytes - row.head.length;
    return {
      head: row.head,
      body: row.pieces === 1 ? new Uint8Array(row.first) : this.#stream(row, length),
      length,
    };
  }

  async write({ id }: Address, head: string, content: Bytes, keepSeconds: number): Promise<void> {
    const body = content instanceof Uint8Array ? content : await new Response(content).bytes();
    const pieces = Math.max(1, Math.ceil(body.length / PIECE_BYTES));
    const piece = (position: number) =>
      body.slice(position * PIECE_BYTES, (position + 1) * PIECE_BYTES).buffer;
    const bytes = head.length + body.length;
    // One transaction, so that no record is ever seen without its whole body.
    this.#storage.transactionSync(() => {
      this.#delete("id = ?", id);
      const insert = "INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?) RETURNING serial";
      const expires = Date.now() + keepSeconds * 1000;
      const { serial } = this.#sql
        .exec<{ serial: number }>(insert, id, bytes, pieces, expires, head, piece(0))
        .one();
      for (let position = 1; position < pieces; position++) {
        this.#sql.exec("INSERT INTO pieces VALUES (?, ?, ?)", serial, position, piece(position));
      }
    });
    if (this.#bytes !== undefined) this.#bytes += bytes;
    await this.#scheduleSweep();
  }

  async remove({ id }: Address): Promise<void> {
    this.#delete("id = ?", id);
  }

  /** Drops what has expired, and then the oldest until there is room. */
  async sweep(): Promise<void> {
    this.#delete("expires <= ?", Date.now());
    let excess = this.#size() > this.capacity ? this.#size() - this.capacity * EVICT_TO : 0;
    while (excess > 0) {
      const query = "SELECT serial, bytes FROM records ORDER BY serial LIMIT ?";
      const oldest = this.#sql.exec<{ serial: number; bytes: number }>(query, EVICTED_AT_ONCE).toArray();
      let last: number | undefined;
      for (const { serial, bytes } of oldest) {
        if (excess <= 0) break;
        excess -= bytes;
        last = serial;
      }
      if (last === undefined) break;
      this.#delete("serial <= ?", last);
    }
    if (this.#size() > 0) await this.#storage.setAlarm(Date.now() + SWEEP_EVERY_MS);
  }

  async #scheduleSweep(): Promise<void> {
    const due = Date.now() + (this.#size() > this.capacity ? 0 : SWEEP_EVERY_MS);
    const scheduled = await this.#storage.getAlarm();
    if (scheduled === null || scheduled > due) await this.#storage.setAlarm(due);
  }

  #size(): number {
    this.#bytes ??= this.#sql
      .exec<{ bytes: number }>("SELECT total(bytes) AS bytes FROM records")
      .one().bytes;
    return this.#bytes;
  }

  #delete(where: "id = ?" | "expires <= ?" | "serial <= ?", value: string | number): void {
    const statement = `DELETE FROM records WHERE ${where} RETURNING serial, bytes, pieces`;
    for (const row of this.#sql
      .exec<{ serial: number; bytes: number; pieces: number }>(statement, value)
      .toArray()) {
      if (row.pieces > 1) this.#sql.exec("DELETE FROM pieces WHERE serial = ?", row.serial);
      if (this.#bytes !== undefined) this.#bytes -= row.bytes;
    }
  }

  /** A serial is never reused, so a body that is replaced mid-read fails rather than mixing with its successor. */
  #stream({ serial, pieces, first }: Row, expectedLength: number): ReadableStream<Uint8Array> {
    let position = 0;
    const next = () =>
      position === 0
        ? first
        : this.#sql
            .exec<{ body: ArrayBuffer }>(
              "SELECT body FROM pieces WHERE serial = ? AND position = ?",
              serial,
              position,
            )
            .one().body;
    return new ReadableStream({
      expectedLength,
      pull(controller) {
        controller.enqueue(new Uint8Array(next()));
        if (++position === pieces) controller.close();
      },
    });
  }
}
