// Keeps each feed's list filled in this isolate, and asks for a refresh when one is due. Only traffic prompts either.
import type { Store } from "../cache/storage/store.ts";
import type { Feed } from "../config/lists.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import { withDeadline } from "../util/deadline.ts";
import { quickHash } from "../util/hash.ts";
import { degraded, log } from "../util/log.ts";
import { dueAt, FORGET_AFTER_MS, type Refresh } from "./feed-store.ts";
import { ask, type LiveLog } from "./log.ts";
import { type FeedState, keys } from "./records.ts";
import type { LiveState } from "./state.ts";
import type { FeedStatus } from "./wire.ts";

/** Told once, in one isolate, when a feed starts to fail, and once when it works again and has no `error`. */
export type FeedWatcher = (status: FeedStatus, exchange: Exchange) => void;

const OBJECT_DEADLINE_MS = 25_000;
const NEAR_DEADLINE_MS = 1000;
const NEAR_SECONDS = 7 * 86_400;
// A request on the Free plan may make 50 calls in all, and a refresh makes about seven.
const MAX_LOADS_AT_START = 16;
const MAX_TENDED_BY_A_REQUEST = 2;
const RETRY_MS = 10_000;

interface Tended {
  list: string;
  feed: Feed;
  /** Names its object and its record. Another URL is another feed, with no last good copy. */
  source: string;
  key: string;
  /** The digest of the copy in this isolate, and when that was fetched. */
  loaded?: NonNullable<FeedState["copy"]>;
  restUntil: number;
}

export class Feeds {
  readonly watchers: FeedWatcher[] = [];
  readonly #feeds: Tended[];
  readonly #state: LiveState;
  readonly #log: LiveLog;
  readonly #store: Store;

  constructor(feeds: ReadonlyMap<string, Feed>, state: LiveState, liveLog: LiveLog, store: Store) {
    this.#feeds = Array.from(feeds, ([list, feed]) => {
      const source = `${list}-${quickHash(JSON.stringify([feed.url, feed.kind, feed.column])).toString(36)}`;
      return { list, feed, source, key: keys.feed(source), restUntil: 0 };
    });
    [this.#state, this.#log, this.#store] = [state, liveLog, store];
  }

  /** For a new isolate: loads the copies that are near at hand. Never rejects. */
  async start(exchange: Exchange): Promise<void> {
    const isAlone = runtimeOf(exchange.env).singleIsolate;
    const loads = (isAlone ? this.#feeds : this.#feeds.slice(0, MAX_LOADS_AT_START)).map((tended) =>
      isAlone
        ? this.#load(tended, exchange)
        : withDeadline(this.#loadNear(tended, exchange), NEAR_DEADLINE_MS, "the Cache API"),
    );
    await Promise.all(loads).catch((error) => degraded("feeds", error));
  }

  /** Starts, in the background, whatever is due. */
  tend(exchange: Exchange): void {
    const { now } = exchange.facts;
    let started = 0;
    for (const tended of this.#feeds) {
      if (now < tended.restUntil) continue;
      const known = this.#stateOf(tended);
      const isDue = !known || now >= dueAt(known, tended.feed);
      if (!isDue && !this.#lacks(tended)) continue;
      if (++started > MAX_TENDED_BY_A_REQUEST && runtimeOf(exchange.env).metered) return;
      // The runtime can end the request that does the work, so this is a time and not a flag.
      tended.restUntil = now + OBJECT_DEADLINE_MS;
      const work = this.#load(tended, exchange).then(() =>
        isDue ? this.#refresh(tended, "due", exchange) : undefined,
      );
      const done = work.then(
        () => 0,
        (error) => {
          degraded("feeds", error);
          return RETRY_MS;
        },
      );
      exchange.ctx.waitUntil(
        done.then((restMs) => {
          tended.restUntil = Date.now() + restMs;
        }),
      );
    }
  }

  /** Undefined if no feed has that name. */
  async refresh(list: string, how: Refresh, exchange: Exchange): Promise<FeedStatus | undefined> {
    const tended = this.#feeds.find((each) => each.list === list);
    if (tended) await this.#refresh(tended, how, exchange);
    return tended && this.#statusOf(tended);
  }

  statuses(): FeedStatus[] {
    return this.#feeds.map((tended) => this.#statusOf(tended));
  }

  #stateOf({ key }: Tended): FeedState | undefined {
    const record = this.#state.records.get(key);
    return record?.kind === "feed" ? record : undefined;
  }

  #statusOf(tended: Tended): FeedStatus {
    const { checkedAt, error, failingSince, copy } = this.#stateOf(tended) ?? {};
    const { origin, pathname } = new URL(tended.feed.url);
    return {
      list: tended.list,
      url: origin + pathname,
      items: copy?.items,
      changedAt: copy?.changedAt,
      checkedAt,
      error,
      failingSince,
    };
  }

  /** The copy that this isolate should have and has not. */
  #lacks(tended: Tended): FeedState["copy"] {
    const copy = this.#stateOf(tended)?.copy;
    return copy?.digest === tended.loaded?.digest ? undefined : copy;
  }

  async #refresh(tended: Tended, how: Refresh, exchange: Exchange): Promise<void> {
    const { list, feed, source } = tended;
    const { env } = exchange;
    const { state, previous } = await ask(
      env,
      `feed ${source}`,
      (object) => object.refreshFeed(feed, how),
      OBJECT_DEADLINE_MS,
    );
    await this.#log.write(env, {
      put: [{ kind: "feed", source, until: state.checkedAt + FORGET_AFTER_MS, ...state }],
    });
    if (previous) {
      const status = this.#statusOf(tended);
      if (state.error) degraded("feeds", `${list}: ${state.error}`);
      if (state.copy?.digest !== previous.copy?.digest) log("feed", { ...status });
      if (!state.error !== !previous.error) for (const watcher of this.watchers) watcher(status, exchange);
    }
    await this.#load(tended, exchange);
  }

  async #load(tended: Tended, exchange: Exchange): Promise<void> {
    const isShared = !runtimeOf(exchange.env).singleIsolate;
    if (isShared) await this.#loadNear(tended, exchange).catch((error) => degraded("cache", error));
    if (!this.#lacks(tended)) return;
    const found = await ask(exchange.env, `feed ${tended.source}`, (object) => object.feedCopy());
    if (!found) throw new Error(`the stored copy of the feed ${tended.list} is gone`);
    this.#fill(tended, found.copy, new TextDecoder().decode(found.items));
    const written =
      isShared && this.#store.write(addressOf(found.copy, exchange), "feed", found.items, NEAR_SECONDS);
    if (written) exchange.ctx.waitUntil(written.catch((error) => degraded("cache", error)));
  }

  async #loadNear(tended: Tended, exchange: Exchange): Promise<void> {
    const copy = this.#lacks(tended);
    const near = copy && (await this.#store.read(addressOf(copy, exchange)));
    if (near) this.#fill(tended, copy, new TextDecoder().decode(await new Response(near.body).arrayBuffer()));
  }

  /** A slow load must not replace a newer copy. */
  #fill(tended: Tended, copy: NonNullable<FeedState["copy"]>, items: string): void {
    if (copy.changedAt <= (tended.loaded?.changedAt ?? 0)) return;
    tended.loaded = copy;
    this.#state.fill(tended.list, items, Date.now());
  }
}

const addressOf = ({ digest }: { digest: string }, { facts }: Exchange) => ({
  host: facts.host,
  id: `feed-${digest}`,
});
