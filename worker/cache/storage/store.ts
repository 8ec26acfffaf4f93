import { contentRangeOf } from "../../http/conditionals.ts";
import { declaredLength } from "../../http/length.ts";
import { type ByteRange, type Bytes, discard, sendable } from "../../util/streams.ts";

/** Where a record lives. The Cache API wants keys under the Worker's own host. */
export interface Address {
  host: string;
  id: string;
}

export interface StoredRecord {
  /** Printable ASCII. */
  head: string;
  body: Bytes;
  /** Of the whole body as it now is, if the store knows. A stream then states its own. */
  length?: number | undefined;
  /** The part that `body` holds, where that is not all of it. */
  range?: ByteRange | undefined;
}

/** A store that knows nothing of HTTP. It may lose any record at any time. */
export interface Store {
  /** Whether it takes a stream without holding it in memory or passing it through JavaScript. */
  readonly pipes?: boolean;
  /** `range` is as in a Range header, and may be ignored. */
  read(address: Address, range?: string): Promise<StoredRecord | undefined>;
  /** A stream must state its length. Nothing is stored if it fails. */
  write(address: Address, head: string, body: Bytes, keepSeconds: number): Promise<void>;
  remove(address: Address): Promise<void>;
}

const CACHE_NAME = "merlon";
const HEAD_HEADER = "merlon-head";

/**
 * The data centre's cache, as a dumb store. Each record is an envelope: always a 200 with a long lifetime,
 * so the Cache API's own ideas of Vary, Age, ranges and codings never touch the real response.
 */
export const cacheApiStore: Store = {
  pipes: true,

  async read(address, range): Promise<StoredRecord | undefined> {
    const url = urlOf(address);
    const envelope = await (await caches.open(CACHE_NAME)).match(
      range ? new Request(url, { headers: { range } }) : url,
    );
    if (!envelope) return undefined;
    const { status, headers, body } = envelope;
    const head = headers.get(HEAD_HEADER);
    const part = status === 206 ? contentRangeOf(headers) : undefined;
    if (head && (status === 200 || part))
      return { head, body: body ?? new Uint8Array(), length: declaredLength(headers), ...part };
    discard(body);
    return range ? cacheApiStore.read(address) : undefined;
  },

  async write(address, head, body, keepSeconds) {
    const headers = {
      [HEAD_HEADER]: head,
      "cache-control": `max-age=${keepSeconds}`,
      "content-type": "application/octet-stream",
    };
    await (await caches.open(CACHE_NAME)).put(urlOf(address), new Response(sendable(body), { headers }));
  },

  async remove(address) {
    await (await caches.open(CACHE_NAME)).delete(urlOf(address));
  },
};

const urlOf = ({ host, id }: Address) => `https://${host}/_merlon/cache/${id}`;
