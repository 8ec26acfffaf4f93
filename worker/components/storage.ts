// What a component keeps on the server: values for good, and results for a while.
import type { KeyStore } from "../firewall/challenge/key-store.ts";
import type { Run } from "./run.ts";

const MAX_KEY_LENGTH = 512;
const MAX_VALUE_LENGTH = 64 * 1024;
const MAX_CACHED_VALUES = 256;
const MAX_CACHED_LENGTH = 2 ** 20;

/** An object for each component, which therefore reaches neither another's values nor Merlon's own keys. */
function storeOf({ visit, listing }: Run, key: string) {
  const keys = visit.exchange.env.KEYS as DurableObjectNamespace<KeyStore> | undefined;
  if (!keys) throw new Error("storage needs the KEYS binding");
  if (key.length > MAX_KEY_LENGTH)
    throw new RangeError(`a key may have ${MAX_KEY_LENGTH} characters at most`);
  return keys.getByName(`component:${listing.name}`);
}

export async function readValue(run: Run, key: string): Promise<unknown> {
  const json = await storeOf(run, key).read(key);
  return json === undefined ? undefined : JSON.parse(json);
}

export async function writeValue(run: Run, key: string, value: unknown): Promise<true> {
  const json = value === null ? undefined : (JSON.stringify(value) as string | undefined);
  if (json && json.length > MAX_VALUE_LENGTH) throw new RangeError("a stored value may hold 64 KB at most");
  if (!(await storeOf(run, key).write(key, json))) throw new RangeError("its storage holds too many keys");
  return true;
}

interface Cached {
  value: unknown;
  length: number;
  expiresAt: number;
}

/** One component's, in one isolate. The oldest values make room. */
export class ResultCache {
  readonly #values = new Map<string, Cached>();
  #length = 0;
  #invalidations = 0;

  async use(key: string, compute: () => unknown, seconds = 3600): Promise<unknown> {
    const known = this.#values.get(key);
    if (known && known.expiresAt > Date.now()) return known.value;
    const invalidations = this.#invalidations;
    const value = await compute();
    const length = key.length + lengthOf(value);
    if (invalidations !== this.#invalidations || length > MAX_CACHED_LENGTH) return value;
    this.#drop(key);
    this.#values.set(key, { value, length, expiresAt: Date.now() + seconds * 1000 });
    this.#length += length;
    for (const oldest of this.#values.keys()) {
      if (this.#values.size <= MAX_CACHED_VALUES && this.#length <= MAX_CACHED_LENGTH) break;
      this.#drop(oldest);
    }
    return value;
  }

  invalidate(key: string): void {
    this.#invalidations++;
    this.#drop(key);
  }

  #drop(key: string): void {
    this.#length -= this.#values.get(key)?.length ?? 0;
    this.#values.delete(key);
  }
}

function lengthOf(value: unknown): number {
  // A body belongs to the request that fetched it, so it cannot be kept.
  if (value instanceof Response || value instanceof ReadableStream) return Number.POSITIVE_INFINITY;
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.byteLength;
  return JSON.stringify(value)?.length ?? 0;
}
