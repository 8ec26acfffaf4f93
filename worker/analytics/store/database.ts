import { migrate } from "../../storage/migrate.ts";

const MIGRATIONS = [
  `CREATE TABLE journal (id INTEGER PRIMARY KEY, batches TEXT NOT NULL, head TEXT NOT NULL);
   CREATE TABLE pages (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
   CREATE TABLE events (
     id INTEGER PRIMARY KEY, oldest INTEGER NOT NULL, newest INTEGER NOT NULL, count INTEGER NOT NULL, data TEXT NOT NULL
   );`,
];

/** Versioned apart, so that a release from before this table can still open the store. */
const CLIENT_MIGRATIONS = ["CREATE TABLE clients (id INTEGER PRIMARY KEY, summary TEXT NOT NULL);"];

type Value = string | number | ArrayBuffer;

/** A shard's SQLite database, with a meter on what Cloudflare bills. */
export class Database {
  readonly #storage: DurableObjectStorage;
  #rowsWritten = 0;

  constructor(storage: DurableObjectStorage) {
    migrate(storage, MIGRATIONS);
    migrate(storage, CLIENT_MIGRATIONS, "clients_version");
    this.#storage = storage;
  }

  get bytes(): number {
    return this.#storage.sql.databaseSize;
  }

  read<Row extends Record<string, Value>>(query: string, ...values: Value[]): Iterable<Row> {
    return this.#storage.sql.exec<Row>(query, ...values);
  }

  write(query: string, ...values: Value[]): void {
    this.#rowsWritten += this.#storage.sql.exec(query, ...values).rowsWritten;
  }

  /** The rows written since the last call. */
  takeRowsWritten(): number {
    const rows = this.#rowsWritten;
    this.#rowsWritten = 0;
    return rows;
  }

  transaction<Result>(work: () => Result): Result {
    return this.#storage.transactionSync(work);
  }
}
