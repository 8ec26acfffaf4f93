// The clients that rate limits have lately refused. These never reach isolates, and the oldest makes way.
import { migrate } from "../storage/migrate.ts";
import type { Limited } from "./wire.ts";

const SCHEMA = [
  "CREATE TABLE limited (key TEXT NOT NULL UNIQUE, until INTEGER NOT NULL, entry TEXT NOT NULL)",
];
const MAX_LIMITED = 1000;
const SWEEP_AFTER_MS = 3_600_000;

export type LimitedEntry = Limited & { periodMs: number; generation: string };

export class LimitedStore {
  static readonly VERSION_TABLE = "limited_schema_version";
  readonly #storage: DurableObjectStorage;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
    migrate(storage, SCHEMA, LimitedStore.VERSION_TABLE);
  }

  async note(entry: LimitedEntry): Promise<void> {
    const { sql } = this.#storage;
    sql.exec(
      "INSERT OR REPLACE INTO limited VALUES (?, ?, ?)",
      entry.key,
      entry.until,
      JSON.stringify(entry),
    );
    sql.exec("DELETE FROM limited WHERE rowid <= last_insert_rowid() - ?", MAX_LIMITED);
    if ((await this.#storage.getAlarm()) === null) await this.#storage.setAlarm(Date.now() + SWEEP_AFTER_MS);
  }

  /** Newest first. */
  list(): LimitedEntry[] {
    const select = "SELECT entry FROM limited WHERE until > ? ORDER BY rowid DESC";
    return Array.from(this.#storage.sql.exec<{ entry: string }>(select, Date.now()), ({ entry }) =>
      JSON.parse(entry),
    );
  }

  /** So that no address is kept for long. */
  async sweep(): Promise<void> {
    this.#storage.sql.exec("DELETE FROM limited WHERE until <= ?", Date.now());
    if (this.list().length > 0) await this.#storage.setAlarm(Date.now() + SWEEP_AFTER_MS);
  }
}
