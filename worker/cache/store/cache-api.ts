import { sendable } from "../streams.ts";
import type { Address, Store, StoredRecord } from "./store.ts";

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
