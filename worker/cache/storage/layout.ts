// Entries and their variants, laid out on a store. A key holds either its one entry, or an index of its variants.

import { sha256, toHex } from "../../util/bytes.ts";
import { discard, readUpTo } from "../../util/streams.ts";
import { asciiJson, bodyLength, type Entry, type EntryHead, FORMAT, MAX_RESIDENT_BYTES } from "../entry.ts";
import { keepSeconds } from "../policy/freshness.ts";
import { MAX_VARIANTS, sameFields } from "../variance.ts";
import type { Address, Store, StoredRecord } from "./store.ts";

/** A variant that is not listed is gone, so removing the index removes them all. */
interface Index {
  format: typeof FORMAT;
  vary: string[];
  /** Their ids, oldest first. */
  variants: string[];
}

export interface Place {
  host: string;
  key: string;
}

export interface Found {
  vary: readonly string[];
  entry: Entry | undefined;
}

const INDEX_KEEP_SECONDS = 30 * 86_400;
const NO_BODY = new Uint8Array();

export class Layout {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async read(place: Place, select: (vary: readonly string[]) => string): Promise<Found | undefined> {
    const record = await this.#open(await addressOf(place));
    if (!record) return undefined;
    const { head, body } = record;
    if (!("variants" in head)) return { vary: [], entry: await entryOf(head, body, "") };
    discard(body);
    const selector = select(head.vary);
    const address = await addressOf(place, head.vary, selector);
    const variant = head.variants.includes(address.id) ? await this.#open(address) : undefined;
    if (!variant || "variants" in variant.head) return { vary: head.vary, entry: undefined };
    return { vary: head.vary, entry: await entryOf(variant.head, variant.body, selector) };
  }

  async write(place: Place, { head, selector }: Entry, body: Uint8Array, now: number): Promise<void> {
    const address = await addressOf(place, head.vary, selector);
    await this.#store.write(address, asciiJson(head), body, keepSeconds(head.terms, now));
    if (head.vary.length === 0) return;

    const indexAddress = await addressOf(place);
    const old = await this.#open(indexAddress);
    discard(old?.body);
    const others =
      old && "variants" in old.head && sameFields(old.head.vary, head.vary) ? old.head.variants : [];
    const variants = [...others.filter((id) => id !== address.id), address.id];
    const evicted = variants.splice(0, variants.length - MAX_VARIANTS);
    const index: Index = { format: FORMAT, vary: head.vary, variants };
    await this.#store.write(indexAddress, asciiJson(index), NO_BODY, INDEX_KEEP_SECONDS);
    for (const id of evicted) await this.#store.remove({ host: place.host, id });
  }

  /** Drops one variant, or without one the whole key. */
  async remove(place: Place, variant?: Entry): Promise<void> {
    await this.#store.remove(await addressOf(place, variant?.head.vary, variant?.selector));
  }

  async #open(
    address: Address,
  ): Promise<{ head: EntryHead | Index; body: StoredRecord["body"] } | undefined> {
    const record = await this.#store.read(address);
    if (!record) return undefined;
    const head = JSON.parse(record.head) as EntryHead | Index;
    if (head.format === FORMAT) return { head, body: record.body };
    discard(record.body);
    return undefined;
  }
}

async function addressOf(
  { host, key }: Place,
  vary: readonly string[] = [],
  selector = "",
): Promise<Address> {
  return { host, id: toHex(await sha256(JSON.stringify([key, vary, selector]))) };
}

async function entryOf(head: EntryHead, stored: StoredRecord["body"], selector: string): Promise<Entry> {
  const length = bodyLength(head);
  if (length > MAX_RESIDENT_BYTES) return { head, body: stored, selector };
  const body = stored instanceof Uint8Array ? stored : await readUpTo(stored, length);
  if (body?.length !== length) throw new Error("a stored body's length is not what its record says");
  return { head, body, selector };
}
