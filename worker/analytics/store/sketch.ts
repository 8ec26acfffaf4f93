// A mergeable quantile sketch with logarithmic buckets, after DDSketch (Masson, Rim and Lee, 2019).

/** Stored buckets depend on this, so it can never change. */
const RELATIVE_ERROR = 0.009;
const GROWTH = (1 + RELATIVE_ERROR) / (1 - RELATIVE_ERROR);
const LOG_GROWTH = Math.log(GROWTH);
/** Holds 0, which CLS often is, and anything too small to tell from it. */
const ZERO_BUCKET = -800;

export type Limits = readonly [good: number, poor: number];

/** The figures below, then each bucket's number and weight. */
export type PackedSketch = [
  samples: number,
  sum: number,
  min: number,
  max: number,
  good: number,
  poor: number,
  ...number[],
];
const FIRST_BUCKET = 6;

export class Sketch {
  count = 0;
  samples = 0;
  sum = 0;
  /** Ratings are counted apart, since one bucket holds both 2,500 and 2,501. */
  good = 0;
  poor = 0;
  readonly limits: Limits | undefined;
  #min = Number.POSITIVE_INFINITY;
  #max = 0;
  readonly #buckets = new Map<number, number>();

  constructor(limits?: Limits) {
    this.limits = limits;
  }

  add(value: number, weight: number, samples: number): void {
    this.samples += samples;
    this.sum += value * weight;
    this.#min = Math.min(this.#min, value);
    this.#max = Math.max(this.#max, value);
    if (this.limits && value <= this.limits[0]) this.good += weight;
    if (this.limits && value > this.limits[1]) this.poor += weight;
    this.#addToBucket(Math.max(Math.ceil(Math.log(value) / LOG_GROWTH), ZERO_BUCKET), weight);
  }

  merge(packed: PackedSketch): void {
    const [samples, sum, min, max, good, poor] = packed;
    this.samples += samples;
    this.sum += sum;
    this.#min = Math.min(this.#min, min);
    this.#max = Math.max(this.#max, max);
    this.good += good;
    this.poor += poor;
    for (let index = FIRST_BUCKET; index < packed.length; index += 2) {
      this.#addToBucket(packed[index] ?? 0, packed[index + 1] ?? 0);
    }
  }

  pack(): PackedSketch {
    const packed: PackedSketch = [this.samples, this.sum, this.#min, this.#max, this.good, this.poor];
    for (const [bucket, weight] of this.#buckets) packed.push(bucket, shorten(weight));
    return packed;
  }

  /** For each share, in ascending order, the least value that this share of the weight does not exceed. */
  quantiles(shares: readonly number[]): number[] {
    const buckets = Int16Array.from(this.#buckets.keys()).sort();
    let index = -1;
    let passed = 0;
    return shares.map((share) => {
      // 0.95 * 20 must not come out above 19.
      const rank = share * this.count * (1 - 1e-12);
      while (passed < rank && index < buckets.length - 1)
        passed += this.#buckets.get(buckets[++index] ?? 0) ?? 0;
      const bucket = buckets[index] ?? ZERO_BUCKET;
      const middle = bucket === ZERO_BUCKET ? 0 : (2 * GROWTH ** bucket) / (GROWTH + 1);
      return Math.min(Math.max(this.#withinRating(middle, rank), this.#min), this.#max);
    });
  }

  /** The exact counts say on which side of each limit a rank lies, so a percentile never gets the wrong rating. */
  #withinRating(value: number, rank: number): number {
    if (!this.limits) return value;
    const [good, poor] = this.limits;
    const justAbove = 1.0005;
    if (rank <= this.good) return Math.min(value, good);
    if (rank > this.count - this.poor) return Math.max(value, poor * justAbove);
    return Math.min(Math.max(value, good * justAbove), poor);
  }

  #addToBucket(bucket: number, weight: number): void {
    this.count += weight;
    this.#buckets.set(bucket, (this.#buckets.get(bucket) ?? 0) + weight);
  }
}

/** Drops digits that would only lengthen the stored text. */
export const shorten = (weight: number) => Math.round(weight * 10_000) / 10_000;
