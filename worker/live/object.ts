// The purge log's class serves the live layer too, so that it needs no binding of its own.
import { Log } from "../cache/purge/log.ts";
import { PurgeLog } from "../cache/purge/log-object.ts";
import type { Feed } from "../config/lists.ts";
import { editsOf, LogFull, type Write } from "./edits.ts";
import { FeedStore, type Refresh, type Refreshed, type StoredCopy } from "./feed-store.ts";
import { type LimitedEntry, LimitedStore } from "./limited-store.ts";

/** `seq` is absent if there was nothing to write. */
export type Written = { seq: number | undefined } | { refused: string };

const ALL = Number.MAX_SAFE_INTEGER;

/** The instance "log" takes the changes, "limited" lists who is limited, and each feed has one to itself. */
export class LiveObject extends PurgeLog {
  readonly #log = new Log();
  #feedStore: FeedStore | undefined;
  #limitedStore: LimitedStore | undefined;

  get #feed(): FeedStore {
    this.#feedStore ??= new FeedStore(this.ctx.storage);
    return this.#feedStore;
  }

  get #limited(): LimitedStore {
    this.#limitedStore ??= new LimitedStore(this.ctx.storage);
    return this.#limitedStore;
  }

  async change(write: Write): Promise<Written> {
    const { live } = this.changes({ purges: ALL, live: this.#log.seq });
    if (live) this.#log.apply(live);
    try {
      const edits = editsOf(this.#log.records.values(), write, Date.now());
      if (edits.length === 0) return { seq: undefined };
      return { seq: (await this.write({ name: "live", edits }, { purges: ALL, live: ALL })).seq };
    } catch (error) {
      if (!(error instanceof LogFull)) throw error;
      return { refused: error.message };
    }
  }

  noteLimited(entry: LimitedEntry): Promise<void> {
    return this.#limited.note(entry);
  }

  limited(): LimitedEntry[] {
    return this.#limited.list();
  }

  refreshFeed(feed: Feed, how: Refresh): Promise<Refreshed> {
    return this.#feed.refresh(feed, how);
  }

  feedCopy(): StoredCopy | undefined {
    return this.#feed.copy();
  }

  /** An instance has one job, which its tables tell. */
  override async alarm(): Promise<void> {
    const has = (table: string) =>
      this.ctx.storage.sql.exec("SELECT 1 FROM sqlite_master WHERE name = ?", table).toArray().length > 0;
    if (has(FeedStore.VERSION_TABLE)) this.#feed.forget();
    else if (has(LimitedStore.VERSION_TABLE)) await this.#limited.sweep();
    else await super.alarm();
  }
}
