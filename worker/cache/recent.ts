import { quickHash } from "../util/hash.ts";

const MAX_NOTES = 8192;

/** Notes about the most recent few thousand names. It holds hashes, so use it only where a mix-up costs a miss. */
export class Recent<Note> {
  readonly #notes = new Map<number, Note>();

  get(name: string): Note | undefined {
    return this.#notes.size === 0 ? undefined : this.#notes.get(quickHash(name));
  }

  set(name: string, note: Note): void {
    const hash = quickHash(name);
    this.#notes.delete(hash);
    this.#notes.set(hash, note);
    if (this.#notes.size <= MAX_NOTES) return;
    // Dropping a quarter at once keeps the cost of finding the oldest constant.
    for (const oldest of this.#notes.keys()) {
      if (this.#notes.size <= MAX_NOTES * 0.75) break;
      this.#notes.delete(oldest);
    }
  }

  delete(name: string): void {
    this.#notes.delete(quickHash(name));
  }
}
