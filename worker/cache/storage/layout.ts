// Entries and their variants, laid out on a store. A key holds either its one entry, or an index of its variants.

import { sha256, toHex } from "../../util/bytes.ts";
import { degraded } from "../../util/log.ts";
import { type ByteRange, type Bytes, discard, readUpTo, sliced, streamOf } from "../../util/streams.ts";
import {
  asciiJson,
  bodyIdOf,
  bodyLength,
  type Entry,
  type EntryHead,
  FORMAT,
  type LargeBody,
  MAX_RESIDENT_BYTES,
} from "../entry.ts";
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
const SPILL_KEEP_SECONDS = 600;
const NO_BODY = new Uint8Array();

/** A record that is not what was written, as after a power cut. */
export class Damaged extends Error {}

type Opened<Head> = Omit<StoredRecord, "head"> & { head: Head; address: Address };

/** A body that is read from the store, which finds a range of it without reading what comes before. */
export class StoredBody implements LargeBody {
  readonly #store: Store;
  readonly #address: Address;
  readonly #id: number;
  readonly #length: number;
  /** What came with the head. It is a stream, so only the request that read it can use it. */
  #unread: Omit<StoredRecord, "head"> | undefined;

  constructor(
    store: Store,
    address: Address,
    id: number,
    length: number,
    unread?: Omit<StoredRecord, "head">,
  ) {
    this.#store = store;
    this.#address = address;
    this.#id = id;
    this.#length = length;
    this.#unread = unread;
  }

  /** The same, for other requests to open. */
  shared(): StoredBody {
    return new StoredBody(this.#store, this.#address, this.#id, this.#length);
  }

  async open(_: unknown, wanted: ByteRange): Promise<ReadableStream<Uint8Array> | undefined> {
    const whole = { start: 0, end: this.#length };
    const isWanted = ({ start, end } = whole) => start === wanted.start && end === wanted.end;
    if (!isWanted(this.#unread?.range)) this.close();
    const record =
      this.#unread ?? (await this.#read(isWanted() ? undefined : `bytes=${wanted.start}-${wanted.end - 1}`));
    this.#unread = undefined;
    if (!record) return undefined;
    const { body, length, range = whole } = record;
    if (length !== undefined && isWanted(range)) return streamOf(body);
    return sliced(streamOf(body), { start: wanted.start - range.start, end: wanted.end - range.start });
  }

  close(): void {
    discard(this.#unread?.body);
    this.#unread = undefined;
  }

  /** Whether the store has a record here, be it this one or a later. The Cache API accepts what it does not keep. */
  async isKept(): Promise<boolean> {
    const record = await this.#store.read(this.#address, "bytes=0-0");
    discard(record?.body);
    return record !== undefined;
  }

  async #read(range: string | undefined): Promise<StoredRecord | undefined> {
    try {
      const record = await this.#store.read(this.#address, range);
      if (
        record &&
        bodyIdOf(JSON.parse(record.head)) === this.#id &&
        (record.length ?? this.#length) === this.#length
      )
        return record;
      discard(record?.body);
    } catch (error) {
      degraded("cache", error);
    }
    return undefined;
  }
}

export class Layout {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  /** `range` is the part of a large body that is likely to be wanted. Throws a Damaged, having removed the record. */
  async read(
    place: Place,
    select: (vary: readonly string[]) => string,
    range?: string,
  ): Promise<Found | undefined> {
    const record = await this.#open(await addressOf(place), range);
    if (!record) return undefined;
    const { head, body } = record;
    if (!("variants" in head)) return { vary: [], entry: await this.#entryOf({ ...record, head }, "") };
    discard(body);
    const selector = select(head.vary);
    const address = await addressOf(place, head.vary, selector);
    const variant = head.variants.includes(address.id) ? await this.#open(address, range) : undefined;
    if (!variant || "variants" in variant.head) return { vary: head.vary, entry: undefined };
    return { vary: head.vary, entry: await this.#entryOf({ ...variant, head: variant.head }, selector) };
  }

  async write(
    place: Place,
    head: EntryHead,
    selector: string,
    body: Bytes,
    now: number,
  ): Promise<StoredBody> {
    const address = await addressOf(place, head.vary, selector);
    const checksum =
      body instanceof Uint8Array && body.length <= MAX_RESIDENT_BYTES ? await checksumOf(body) : undefined;
    await this.#store.write(address, asciiJson({ ...head, checksum }), body, keepSeconds(head.terms, now));
    if (head.vary.length > 0) await this.#index(place, head, address);
    return new StoredBody(this.#store, address, bodyIdOf(head), bodyLength(head));
  }

  /** Puts bytes that are no entry's in the store for a short time, for clients that have yet to be sent them. */
  async spill(host: string, body: Bytes, length: number): Promise<StoredBody> {
    const [address, bodyId] = [{ host, id: `spill-${crypto.randomUUID()}` }, 0];
    await this.#store.write(address, JSON.stringify({ bodyId }), body, SPILL_KEEP_SECONDS);
    return new StoredBody(this.#store, address, bodyId, length);
  }

  async #index(place: Place, head: EntryHead, address: Address): Promise<void> {
    const indexAddress = await addressOf(place);
    const old = await this.#open(indexAddress).catch(() => undefined);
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
  async remove(place: Place, variant?: Pick<Entry, "head" | "selector">): Promise<void> {
    await this.#store.remove(await addressOf(place, variant?.head.vary, variant?.selector));
  }

  async #open(address: Address, range?: string): Promise<Opened<EntryHead | Index> | undefined> {
    const record = await this.#store.read(address, range);
    if (!record) return undefined;
    let head: EntryHead | Index;
    try {
      head = JSON.parse(record.head);
    } catch {
      return this.#removeDamaged(address, record.body);
    }
    if (head.format === FORMAT) return { ...record, head, address };
    discard(record.body);
    return undefined;
  }

  async #entryOf(record: Opened<EntryHead>, selector: string): Promise<Entry | undefined> {
    const { head, address } = record;
    const length = bodyLength(head);
    if ((record.length ?? length) !== length) return this.#removeDamaged(address, record.body);
    const stored = new StoredBody(this.#store, address, bodyIdOf(head), length, record);
    if (length > MAX_RESIDENT_BYTES) return { head, body: stored, selector };
    const whole = record.range ? await stored.open(undefined, { start: 0, end: length }) : record.body;
    if (!whole) return undefined;
    const body = whole instanceof Uint8Array ? whole : await readUpTo(whole, length);
    const isIntact =
      body?.length === length && (head.checksum === undefined || head.checksum === (await checksumOf(body)));
    return isIntact ? { head, body, selector } : this.#removeDamaged(address, undefined);
  }

  async #removeDamaged(address: Address, body: Bytes | undefined): Promise<never> {
    discard(body);
    await this.#store.remove(address);
    throw new Damaged("a stored copy was damaged, so it was removed");
  }
}

async function addressOf(
  { host, key }: Place,
  vary: readonly string[] = [],
  selector = "",
): Promise<Address> {
  return { host, id: toHex(await sha256(JSON.stringify([key, vary, selector]))) };
}

/** It guards against a disk, not against a person, so the quickest digest will do. */
const checksumOf = async (bytes: Uint8Array) =>
  new DataView(await crypto.subtle.digest("SHA-1", bytes)).getUint32(0);
