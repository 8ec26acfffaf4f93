import type { Retention } from "../../config/analytics.ts";
import type { Vigil } from "../alerts/trouble.ts";
import type { Batch } from "../batch.ts";
import { type Ledger, newLedger } from "../budget.ts";
import type { Database } from "./database.ts";

const ROW_LENGTH = 32 * 1024;

/** What a shard must remember between calls. It rides in the journal's last row, so a flush is one row write. */
export interface Head {
  ledger: Ledger;
  /** The latest batches' ids, by which a retry is known. */
  batchIds: string[];
  /** The length of the batches that came since the last compaction. */
  unsettledLength: number;
  /** The time of the newest view that can no longer be replaced. */
  viewsClosedThrough: number;
  /** As last configured, for the daily alarm. */
  retention: Retention | undefined;
  tidiedAt?: number;
  vigil?: Vigil;
  /** Present while the shard may hold an address. `hours` is as last configured, and `journalledAt` is when the journal got its first. */
  addresses?: { hours: number; journalledAt?: number | undefined } | undefined;
}

/** Batches that are not in pages yet, as lines of JSON. Rows are packed, since deleting one also counts as a write. */
export class Journal {
  readonly #database: Database;
  #lastId = 0;
  #lastLength = ROW_LENGTH;
  readonly head: Head = {
    ledger: newLedger(0),
    batchIds: [],
    unsettledLength: 0,
    viewsClosedThrough: 0,
    retention: undefined,
  };

  constructor(database: Database) {
    this.#database = database;
    const [last] = database.read<{ id: number; length: number; head: string }>(
      "SELECT id, length(batches) AS length, head FROM journal ORDER BY id DESC LIMIT 1",
    );
    if (!last) return;
    this.#lastId = last.id;
    this.#lastLength = last.length;
    this.head = JSON.parse(last.head);
  }

  /** Saves the head, with a batch or without one. */
  append(batch?: string): void {
    const line = batch === undefined ? "" : `${batch}\n`;
    if (this.#lastLength >= ROW_LENGTH) {
      this.#lastId++;
      this.#lastLength = 0;
    }
    this.#lastLength += line.length;
    const upkeep = this.#database.takeRowsWritten();
    this.head.ledger.upkeep += upkeep;
    // This write is counted before it is made, as the object may be evicted before the next.
    this.head.ledger.rowWrites += upkeep + 1;
    this.#database.write(
      "INSERT INTO journal VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET batches = batches || excluded.batches, head = excluded.head",
      this.#lastId,
      line,
      JSON.stringify(this.head),
    );
    this.#database.takeRowsWritten();
  }

  batches(): Batch[] {
    const rows = [...this.#database.read<{ batches: string }>("SELECT batches FROM journal ORDER BY id")];
    return rows.flatMap(({ batches }) => batches.split("\n").slice(0, -1)).map((line) => JSON.parse(line));
  }

  /** Call `append` next, or the head is lost. */
  clear(): void {
    this.#database.write("DELETE FROM journal");
    this.#lastLength = ROW_LENGTH;
    this.head.unsettledLength = 0;
  }
}
