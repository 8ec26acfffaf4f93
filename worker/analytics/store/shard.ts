import type { Retention } from "../../config/analytics.ts";
import type { WatchSettings } from "../alerts/conditions.ts";
import { newVigil, noteTrouble, type Wake } from "../alerts/trouble.ts";
import type { Batch } from "../batch.ts";
import { type Budget, dayOf, isSpent, type Ledger, newLedger, spentShare } from "../budget.ts";
import { addressesKeptSince, expireClients, saveClients } from "../clients/windows.ts";
import { DATASETS } from "../datasets.ts";
import { DAY, HOUR } from "../time.ts";
import type { Dataset } from "../wire.ts";
import { Database } from "./database.ts";
import { expireAddresses, expireEvents, saveEvents } from "./events.ts";
import { Journal } from "./journal.ts";
import { expirePages, rollUp } from "./pages.ts";
import { Pending } from "./pending.ts";

/** Longer makes queries slower; shorter rewrites pages more often. */
const COMPACT_AT_LENGTH = 400_000;
const REMEMBERED_BATCHES = 500;
const VIEWS_PER_LINE = 100;
const READS_PER_SAVE = 10;
const ALL_DATASETS = Object.keys(DATASETS) as Dataset[];

export interface Delivery {
  id: string;
  /** A `Batch` as JSON, which is stored without being parsed. */
  batch: string;
  retention: Retention;
  /** Absent where there is no quota. */
  budget: Budget | undefined;
  /** How long addresses may be kept. With none, the batch has no address, and those from before must go. */
  addressHours?: number;
  /** Present while alerts are on. */
  watch?: { settings: WatchSettings; trouble: number } | undefined;
}

/** One shard's data: a journal that takes batches for one row write each, and the pages that it is compacted into. */
export class Shard {
  readonly database: Database;
  #journal: Journal;
  /** The journal parsed, once a query has needed it. */
  #pending: Pending | undefined;
  #unsavedReads = 0;
  #wake: Wake | undefined;

  constructor(storage: DurableObjectStorage) {
    this.database = new Database(storage);
    this.#journal = new Journal(this.database);
  }

  /** Stores a batch unless it was stored before or the budget is spent, and says what has been spent. */
  ingest({ id, batch, retention, budget, watch, addressHours: hours = 0 }: Delivery, now: number): Ledger {
    const { head } = this.#journal;
    const ledger = this.#countRequest(now);
    if (head.batchIds.includes(id) || (budget && isSpent(ledger, budget))) return ledger;
    this.#change(() => {
      head.batchIds = [...head.batchIds.slice(1 - REMEMBERED_BATCHES), id];
      head.retention = retention;
      if (hours > 0) head.addresses = { hours, journalledAt: head.addresses?.journalledAt ?? now };
      else if (head.addresses) head.addresses.hours = 0;
      if (watch) {
        head.vigil ??= newVigil();
        this.#wake = noteTrouble(head.vigil, watch.trouble, budget ? spentShare(ledger, budget) : 0, now);
      }
      head.unsettledLength += batch.length;
      if (head.unsettledLength >= COMPACT_AT_LENGTH) {
        this.pending().add(JSON.parse(batch));
        this.#compact(retention, now);
      } else {
        this.#journal.append(batch);
        this.#pending?.add(JSON.parse(batch));
      }
    });
    return ledger;
  }

  /** Why the last batch calls for the watcher, if it does. */
  takeWake(): Wake | undefined {
    const wake = this.#wake;
    this.#wake = undefined;
    return wake;
  }

  /** Counts a query against the budget. */
  noteRead(now: number): Ledger {
    const ledger = this.#countRequest(now);
    if (++this.#unsavedReads >= READS_PER_SAVE) this.#change(() => this.#journal.append());
    return ledger;
  }

  /** The longest that may pass between two calls of `upkeep`. */
  get upkeepEvery(): number {
    return this.#journal.head.addresses ? HOUR : DAY;
  }

  /** Deletes old addresses, and tidies if that is due. True if anything is left to expire later. */
  upkeep(now: number): boolean {
    const { addresses, tidiedAt = 0 } = this.#journal.head;
    if (!addresses || now >= tidiedAt + DAY) return this.tidy(now);
    // A compaction costs many writes, so an address stays in the journal for as long as it may.
    const { hours, journalledAt = Number.POSITIVE_INFINITY } = addresses;
    if (journalledAt < addressesKeptSince(hours, now)) return this.tidy(now);
    this.#countRequest(now);
    this.#change(() => {
      this.#expireAddresses(now);
      this.#journal.append();
    });
    return true;
  }

  /** Compacts, and deletes what has outlived its retention. True if anything is left to expire later. */
  tidy(now: number): boolean {
    const { retention } = this.#journal.head;
    if (!retention) return false;
    this.#countRequest(now);
    this.#change(() => {
      for (const dataset of ALL_DATASETS) expirePages(this.database, dataset, retention, now);
      expireEvents(this.database, now - retention.events * DAY);
      this.#journal.head.tidiedAt = now;
      this.#compact(retention, now);
    });
    const left =
      "SELECT 1 FROM pages UNION ALL SELECT 1 FROM clients UNION ALL SELECT 1 FROM events UNION ALL SELECT 1 FROM journal WHERE batches != '' LIMIT 1";
    return [...this.database.read(left)].length > 0;
  }

  pending(): Pending {
    this.#pending ??= new Pending(this.#journal.batches(), this.#journal.head.viewsClosedThrough);
    return this.#pending;
  }

  #compact(retention: Retention, now: number): void {
    const pending = this.pending();
    this.#pending = undefined;
    const { open, closedThrough } = pending.takeOpenViews(now);
    for (const dataset of ALL_DATASETS)
      rollUp(this.database, dataset, pending.points(dataset), retention, now);
    saveEvents(this.database, pending.events);
    saveClients(this.database, pending.points("clients"));

    this.#journal.clear();
    if (this.#journal.head.addresses) this.#journal.head.addresses.journalledAt = undefined;
    this.#expireAddresses(now);
    this.#journal.head.viewsClosedThrough = closedThrough;
    for (let first = 0; first < open.length; first += VIEWS_PER_LINE) {
      const batch: Batch = {
        points: {},
        events: [],
        views: [],
        openViews: open.slice(first, first + VIEWS_PER_LINE),
      };
      this.#journal.append(JSON.stringify(batch));
    }
    if (open.length === 0) this.#journal.append();
  }

  #expireAddresses(now: number): void {
    const { head } = this.#journal;
    if (!head.addresses) return;
    const before = addressesKeptSince(head.addresses.hours, now);
    const left = [expireClients(this.database, before), expireAddresses(this.database, before)];
    if (!left.includes(true) && head.addresses.journalledAt === undefined) head.addresses = undefined;
  }

  #countRequest(now: number): Ledger {
    const { head } = this.#journal;
    if (head.ledger.day < dayOf(now)) head.ledger = newLedger(now);
    head.ledger.requests++;
    return head.ledger;
  }

  /** If the transaction fails, what is in memory goes back with it. */
  #change(work: () => void): void {
    try {
      this.database.transaction(work);
      this.#unsavedReads = 0;
    } catch (error) {
      this.#journal = new Journal(this.database);
      this.#pending = undefined;
      throw error;
    }
  }
}
