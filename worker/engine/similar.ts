// The hash of a text, and the search for the nearest of many hashes. wasm/similar/ has both.
import type { Bindings, Wasm } from "../../wasm/pkg/engine.js";
import { toHex } from "../util/bytes.ts";

export const HASH_BYTES = 144;
/** No two hashes are further apart. */
export const MAX_DISTANCE = 255 * Math.sqrt(HASH_BYTES);
const MAX_HASHES = 1_000_000;
/** Hashes are copied in by pieces, since Wasm memory never shrinks. */
const PIECE_BYTES = 4096 * HASH_BYTES;
const EXCERPT_BYTES = 80;

export const TOO_SHORT = "is too short to be told from other texts, which takes about 25 letters";

export interface Neighbour {
  /** Hashes are numbered from 0, in the order that they were added. */
  index: number;
  /** Euclidean. */
  distance: number;
}

/** An exact search among 144-byte hashes of any origin. */
export class HashIndex {
  readonly #index: Wasm.HashIndex;

  constructor(wasm: Bindings) {
    this.#index = new wasm.HashIndex();
  }

  get size(): number {
    return this.#index.size();
  }

  /** Takes one hash, or many end to end. Throws a TypeError or a RangeError, and then adds none. */
  add(hashes: Uint8Array): this {
    if (!(hashes instanceof Uint8Array) || hashes.length % HASH_BYTES !== 0)
      throw new TypeError(`hashes must be a Uint8Array whose length is a multiple of ${HASH_BYTES}`);
    const count = hashes.length / HASH_BYTES;
    if (this.size + count > MAX_HASHES) throw new RangeError(`an index holds ${MAX_HASHES} hashes at most`);
    this.#index.reserve(count);
    for (let at = 0; at < hashes.length; at += PIECE_BYTES)
      this.#index.add(hashes.subarray(at, at + PIECE_BYTES));
    return this;
  }

  /** The nearest hash that is no further than `within`, and of equals the first. The default suits hashes of text. */
  nearest(hash: Uint8Array, within?: number): Neighbour | undefined {
    if (!(hash instanceof Uint8Array) || hash.length !== HASH_BYTES)
      throw new TypeError(`a hash must be a Uint8Array of ${HASH_BYTES} bytes`);
    if (within !== undefined && !(within >= 0)) throw new RangeError("a distance must be a number from 0 up");
    // Rounding may put the square of a distance that was reported just under its whole number.
    const limit = within === undefined ? undefined : Math.floor(Math.min(within, MAX_DISTANCE) ** 2 + 1e-6);
    const [index, squared = 0] = this.#index.nearest(hash, limit) ?? [];
    return index === undefined ? undefined : { index, distance: Math.sqrt(squared) };
  }

  /** Gives its Wasm memory back at once, rather than when it is collected. */
  free(): void {
    this.#index.free();
  }
}

/** A list's entry as it is stored: a hash in hex. Undefined for a text that is too short. */
export function hashOfEntry(wasm: Bindings, entry: string): string | undefined {
  const hash = wasm.similarEntry(entry);
  return hash && toHex(hash);
}

/** How near a request came to one `similar` list. */
export interface Nearness {
  list: string;
  /** The list's distance. */
  within: number;
  /** Absent if the list is empty, or no value was long enough. */
  nearest?: {
    /** Rounded up, so that it is at most `within` just when the value matches. */
    distance: number;
    /** How the value starts. */
    value: string;
    /** The entry's hash, in hex. */
    entry: string;
  };
  /** How many values were past the request's budget, and so matched nothing. */
  unsearched: number;
}

/** Copies it out of Wasm and frees it there. */
export function takeNearness(held: Wasm.ListNearness): Nearness {
  const { list, within, unsearched, distance, value, entry } = held;
  held.free();
  if (distance === undefined) return { list, within, unsearched };
  // Streaming holds back a character that the cut would split.
  const start = new TextDecoder().decode(value.subarray(0, EXCERPT_BYTES), { stream: true });
  const excerpt = value.length > EXCERPT_BYTES ? `${start}...` : start;
  return {
    list,
    within,
    nearest: { distance: Math.ceil(distance), value: excerpt, entry: toHex(entry) },
    unsearched,
  };
}
