import type { CacheConfig } from "../../config/cache.ts";
import { favouriteLanguage } from "../../http/negotiation.ts";
import { runtimeOf } from "../../runtime.ts";
import { degraded } from "../../util/log.ts";
import { type Bytes, discard } from "../../util/streams.ts";
import { bodyLength, closeBody, type Entry, type EntryHead, MAX_RESIDENT_BYTES, tagsOf } from "../entry.ts";
import type { Lookup, Target } from "../key.ts";
import { needsAnonymousFetch } from "../policy/storability.ts";
import type { PurgeVerdict } from "../purge/records.ts";
import { Recent } from "../recent.ts";
import { selectorOf } from "../variance.ts";
import { Damaged, Layout, type Place, type StoredBody } from "./layout.ts";
import { Memory, type Resident, type Slot } from "./memory.ts";
import type { Store } from "./store.ts";

export interface StorageOptions {
  config: CacheConfig;
  store: Store;
  memoryBytes: number;
  /** How long a copy in memory is trusted before the store is asked whether another isolate dropped it. */
  trustMs: number;
  /** The value of a request's field, for Vary. */
  field(lookup: Lookup, name: string): string | null;
}

const SINGLE_RANGE = /^bytes=(?:\d{1,15}-\d{0,15}|-\d{1,15})$/;
const CHECK_STORE_EVERY_MS = 60_000;
/** After the store has failed to keep a large body, others are not offered to it for this long. */
const REFUSAL_MS = 10_000;

export interface Copy {
  entry: Entry;
  tier: "memory" | "local";
}

/** One tier's copies: memory in front of a store. A store that fails is a miss. */
export class Storage {
  readonly #options: StorageOptions;
  readonly #memory: Memory;
  readonly #layout: Layout;
  /** When an unsafe method last changed a URL. It also stops fills that were under way, under any key. */
  readonly #changedAt = new Recent<number>();
  /** The Cache API accepts writes even where it keeps nothing, so one is read back. */
  #storeKeeps = true;
  #checkStoreAt = 0;
  #refusesLargeUntil = 0;
  #lostLastLarge = false;

  constructor(options: StorageOptions) {
    this.#options = options;
    this.#memory = new Memory(options.memoryBytes);
    this.#layout = new Layout(options.store);
  }

  selector(lookup: Lookup, vary: readonly string[]): string {
    return selectorOf(vary, (name) => this.#options.field(lookup, name));
  }

  /** The key, narrowed to this request's variant as far as that is known. */
  nameOf(lookup: Lookup, vary = this.#memory.get(lookup.key)?.vary): string {
    const name = vary?.length ? `${this.selector(lookup, vary)} ${lookup.key}` : lookup.key;
    return lookup.authorised ? `authorised ${name}` : name;
  }

  changedAt({ url }: Lookup): number {
    return this.#changedAt.get(url) ?? 0;
  }

  /** By the purges that are known so far. */
  verdict({ exchange, purges }: Lookup, entry: Entry): PurgeVerdict {
    const { head } = entry;
    const changedAt = this.#changedAt.get(head.urls[0] ?? "");
    if (changedAt !== undefined && head.requestTime < changedAt) return "dead";
    return purges.known.verdictFor(entry, exchange.facts);
  }

  inMemory(lookup: Lookup, now: number): Entry | undefined {
    const slot = this.#memory.get(lookup.key);
    const resident = slot && this.#select(lookup, slot);
    if (!resident) return undefined;
    const trusted =
      now - resident.confirmedAt < this.#options.trustMs ||
      !this.#storeKeeps ||
      runtimeOf(lookup.exchange.env).singleIsolate;
    return trusted ? resident.entry : undefined;
  }

  /** The newest copy in memory or the store; "vary-miss" where there are only other variants. */
  async find(lookup: Lookup, now: number): Promise<Copy | "vary-miss" | "damaged" | undefined> {
    const range = SINGLE_RANGE.exec(lookup.exchange.facts.headers.get("range") ?? "")?.[0];
    let isDamaged = false;
    const found = await this.#layout
      .read(placeOf(lookup), (vary) => this.selector(lookup, vary), range)
      .catch((error) => {
        isDamaged = error instanceof Damaged;
        return degraded("cache", error);
      });
    // A fill may have finished during the read.
    const resident = this.inMemory(lookup, now);
    const vary = found?.vary;
    const entry = found?.entry && this.#upgraded(lookup, found.entry);
    if (resident && (!entry || resident.head.responseTime >= entry.head.responseTime)) {
      closeBody(entry);
      return { entry: resident, tier: "memory" };
    }
    if (vary) this.#memory.put(lookup.key, vary, entry && fitsMemory(entry) ? entry : undefined, now);
    if (entry) return { entry, tier: "local" };
    if (isDamaged) return "damaged";
    return this.#memory.get(lookup.key)?.vary.length ? "vary-miss" : undefined;
  }

  get pipes(): boolean {
    return this.#options.store.pipes === true;
  }

  /** The largest body that could be kept now. */
  async capacity(lookup: Lookup, now: number): Promise<number> {
    await this.#checkStore(lookup, now);
    if (this.#storeKeeps && now >= this.#refusesLargeUntil) return Number.POSITIVE_INFINITY;
    return this.#storeKeeps || this.#options.memoryBytes > 0 ? MAX_RESIDENT_BYTES : -1;
  }

  /**
   * Bytes that fit are in memory on return. It resolves to the body in the store, or undefined if that did not take it.
   * `isArriving` says that the body still comes from the origin.
   */
  async keep(
    lookup: Lookup,
    head: EntryHead,
    body: Bytes,
    now: number,
    isArriving = false,
  ): Promise<StoredBody | undefined> {
    const selector = this.selector(lookup, head.vary);
    const newer = this.inMemory(lookup, now);
    if (newer && newer.selector === selector && newer.head.requestTime > head.requestTime)
      return void discard(body);
    const isSmall = fitsMemory({ head });
    this.#memory.remove(lookup.key, selector);
    this.#memory.put(
      lookup.key,
      head.vary,
      isSmall && body instanceof Uint8Array ? { head, body, selector } : undefined,
      now,
    );
    try {
      const stored = await this.#layout.write(placeOf(lookup), head, selector, body, now);
      await this.#checkStore(lookup, now);
      if (isSmall) return stored;
      // The Cache API is as silent about a body that broke off as about one that it refused, so once proves nothing.
      const mayBeCut = isArriving && !this.#lostLastLarge;
      this.#lostLastLarge = !(await stored.isKept());
      if (!this.#lostLastLarge) return stored;
      if (!mayBeCut) this.#refusesLargeUntil = now + REFUSAL_MS;
      degraded(
        "cache",
        isArriving
          ? "gave up storing a body, since the origin cut it short or the Cache API refused it"
          : "the Cache API did not keep a large body",
      );
    } catch (error) {
      discard(body);
      degraded("cache", error);
    }
    return undefined;
  }

  spill({ exchange }: Lookup, body: Bytes, length: number): Promise<StoredBody | undefined> {
    return this.#layout
      .spill(exchange.facts.host, body, length)
      .catch((error) => void degraded("cache", error));
  }

  drop(lookup: Lookup, entry: Pick<Entry, "head" | "selector">): Promise<void> {
    this.#memory.remove(lookup.key, entry.selector);
    return this.#layout.remove(placeOf(lookup), entry).catch((error) => degraded("cache", error));
  }

  /** Drops every variant of a key, after an unsafe method changed its URL. */
  invalidate(target: Target, now: number): Promise<void> {
    this.#changedAt.set(target.url, now);
    this.#memory.remove(target.key);
    return this.#layout.remove(placeOf(target)).catch((error) => degraded("cache", error));
  }

  /** A copy from the first release, unless it may be an asset that was given to one visitor for their cookies. */
  #upgraded({ exchange, plan: { settings } }: Lookup, entry: Entry): Entry | undefined {
    const { head } = entry;
    if (head.revision) return entry;
    const headers = new Headers(head.headers);
    const sentNoCookies = settings.bypass_cookies && !settings.cache_key?.custom_key?.cookie;
    if (
      sentNoCookies ||
      !needsAnonymousFetch({ ...head, headers }, exchange.facts.path, settings, this.#options.config)
    )
      return { ...entry, head: { ...head, tags: tagsOf(headers) } };
    closeBody(entry);
    return undefined;
  }

  #select(lookup: Lookup, { vary, residents }: Slot): Resident | undefined {
    if (vary.length === 0) return residents[0];
    const selector = this.selector(lookup, vary);
    const exact = residents.find(({ entry }) => entry.selector === selector);
    if (exact || vary.length > 1 || vary[0] !== "accept-language") return exact;
    const wanted = favouriteLanguage(this.#options.field(lookup, "accept-language"));
    const isWanted = ([name, value]: [string, string]) =>
      name === "content-language" && value.toLowerCase() === wanted;
    return residents.findLast(({ entry }) => entry.head.status === 200 && entry.head.headers.some(isWanted));
  }

  /** Where the store keeps nothing, as on workers.dev, memory is the only tier and its copies must last. */
  async #checkStore({ exchange }: Lookup, now: number): Promise<void> {
    if (now < this.#checkStoreAt) return;
    const { store } = this.#options;
    const address = { host: exchange.facts.host, id: "probe" };
    try {
      await store.write(address, "{}", new Uint8Array(), 3600);
      const record = await store.read(address);
      discard(record?.body);
      this.#storeKeeps = record !== undefined;
      this.#checkStoreAt = record ? Number.POSITIVE_INFINITY : now + CHECK_STORE_EVERY_MS;
      if (!record) degraded("cache", "the Cache API keeps nothing on this host, so only memory is used");
    } catch (error) {
      degraded("cache", error);
    }
  }
}

const placeOf = ({ exchange, key }: Target): Place => ({
  host: exchange.facts.host,
  key,
});

const fitsMemory = ({ head }: Pick<Entry, "head">) => bodyLength(head) <= MAX_RESIDENT_BYTES;
