import { sendable } from "../../util/streams.ts";

/** Where a record lives. The Cache API wants keys under the Worker's own host. */
export interface Address {
  host: string;
  id: string;
}

export interface StoredRecord {
  /** Printable ASCII. */
  head: string;
  body: Uint8Array | ReadableStream<Uint8Array>;
}

/** A store that knows nothing of HTTP. It may lose any record at any time. */
export interface Store {
  read(address: Address): Promise<StoredRecord | undefined>;
  write(address: Address, head: string, body: Uint8Array, keepSeconds: number): Promise<void>;
  remove(address: Address): Promise<void>;
}

const CACHE_NAME = "merlon";
const HEAD_HEADER = "merlon-head";

/**
 * The data centre's cache, as a dumb store. Each record is an envelope: always a 200 with a long lifetime,
 * so the Cache API's own ideas of Vary, Age, ranges and codings never touch the real response.
 */
export const cacheApiStore: Store = {
  async read(address): Promise<StoredRecord | undefined> {
    const envelope = await (await caches.open(CACHE_NAME)).match(urlOf(address));
    const head = envelope?.headers.get(HEAD_HEADER);
    return head ? { head, body: envelope?.body ?? new Uint8Array() } : undefined;
  },

  async write(address, head, body, keepSeconds) {
    const headers = {
      [HEAD_HEADER]: head,
      "cache-control": `max-age=${keepSeconds}`,
      "content-type": "application/octet-stream",
    };
    await (await caches.open(CACHE_NAME)).put(
      urlOf(address),
      new Response(sendable(body, body.length), { headers }),
    );
  },

  async remove(address) {
    await (await caches.open(CACHE_NAME)).delete(urlOf(address));
  },
};

const urlOf = ({ host, id }: Address) => `https://${host}/_merlon/cache/${id}`;
