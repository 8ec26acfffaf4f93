import type { Entry } from "../entry.ts";
import { MAX_VARIANTS, sameFields } from "../variance.ts";

/** The copies of one key. */
export interface Slot {
  vary: readonly string[];
  /** Oldest first. Empty where the copies are too large for memory, and only their Vary is known. */
  residents: Resident[];
  bytes: number;
  used: boolean;
}

export interface Resident {
  entry: Entry;
  /** When it was last known to be in the store. */
  confirmedAt: number;
  bytes: number;
}

const OVERHEAD_BYTES = 1024;
/** Headers are held as text and once more for each coding that is served. */
const HEADER_COPIES = 5;

/** The isolate's own tier, bounded in bytes. Eviction gives a used key a second chance, so a hit moves nothing. */
export class Memory {
  readonly #slots = new Map<string, Slot>();
  readonly #capacity: number;
  #bytes = 0;

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  get bytes(): number {
    return this.#bytes;
  }

  get(key: string): Slot | undefined {
    const slot = this.#slots.get(key);
    if (slot) slot.used = true;
    return slot;
  }

  /** Notes a key's Vary, and keeps the entry too if one is given. */
  put(key: string, vary: readonly string[], entry: Entry | undefined, now: number): void {
    const old = this.#slots.get(key);
    const others = old && sameFields(old.vary, vary) ? old.residents : [];
    const residents = others.filter((other) => other.entry.selector !== entry?.selector);
    if (entry) residents.push({ entry, confirmedAt: now, bytes: weigh(entry) });
    this.#replace(key, vary, residents.slice(-MAX_VARIANTS));
  }

  /** Drops one variant, or with no selector the whole key. */
  remove(key: string, selector?: string): void {
    const slot = this.#slots.get(key);
    if (!slot) return;
    if (selector === undefined) this.#delete(key);
    else
      this.#replace(
        key,
        slot.vary,
        slot.residents.filter(({ entry }) => entry.selector !== selector),
      );
  }

  #replace(key: string, vary: readonly string[], residents: Resident[]): void {
    const used = this.#slots.get(key)?.used ?? false;
    this.#delete(key);
    if (vary.length === 0 && residents.length === 0) return;
    const bytes = residents.reduce((sum, each) => sum + each.bytes, OVERHEAD_BYTES + key.length);
    this.#slots.set(key, { vary, residents, bytes, used });
    this.#bytes += bytes;
    for (const [oldKey, slot] of this.#slots) {
      if (this.#bytes <= this.#capacity) break;
      this.#slots.delete(oldKey);
      if (slot.used) this.#slots.set(oldKey, slot);
      else this.#bytes -= slot.bytes;
      slot.used = false;
    }
  }

  #delete(key: string): void {
    this.#bytes -= this.#slots.get(key)?.bytes ?? 0;
    this.#slots.delete(key);
  }
}

function weigh({ head, body, selector }: Entry): number {
  const texts = [...head.headers.flat(), ...head.urls].reduce((sum, text) => sum + text.length, 0);
  return (
    OVERHEAD_BYTES + texts * HEADER_COPIES + selector.length + (body instanceof Uint8Array ? body.length : 0)
  );
}
