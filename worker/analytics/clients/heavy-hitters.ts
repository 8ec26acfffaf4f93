// The Misra-Gries summary of a stream's most frequent names, in the form that can be merged.

export interface Hitter<Detail> {
  name: string;
  /** What was counted since the name last came in. Its true count is no less. */
  count: number;
  /** Its count, less what it has paid to stay. With the summary's `undercount` added, the true count is no more. */
  credit: number;
  detail: Detail;
}

export interface Packed<Detail> {
  hitters: Hitter<Detail>[];
  undercount: number;
}

/** Every name with more than 1 / (capacity + 1) of the total is kept, however many others come and in whatever order. */
export class HeavyHitters<Detail> {
  readonly #hitters = new Map<string, Hitter<Detail>>();
  readonly #combine: (known: Detail, added: Detail) => void;
  #undercount = 0;

  constructor(combine: (known: Detail, added: Detail) => void) {
    this.#combine = combine;
  }

  get size(): number {
    return this.#hitters.size;
  }

  /** Keeps and edits the hitter that it is given. */
  add(hitter: Hitter<Detail>): void {
    const known = this.#hitters.get(hitter.name);
    if (!known) return void this.#hitters.set(hitter.name, hitter);
    known.count += hitter.count;
    known.credit += hitter.credit;
    this.#combine(known.detail, hitter.detail);
  }

  merge({ hitters, undercount }: Packed<Detail>): void {
    this.#undercount += undercount;
    for (const hitter of hitters) this.add(hitter);
  }

  /** Every name pays as much as the first that does not fit has. Those left with nothing stay only while there is room. */
  prune(capacity: number): Packed<Detail> {
    const hitters = [...this.#hitters.values()];
    if (hitters.length > capacity) {
      hitters.sort((a, b) => b.credit - a.credit || b.count - a.count);
      const toll = hitters[capacity]?.credit ?? 0;
      for (const { name } of hitters.splice(capacity)) this.#hitters.delete(name);
      for (const hitter of hitters) hitter.credit -= toll;
      this.#undercount += toll;
    }
    return { hitters, undercount: this.#undercount };
  }
}
