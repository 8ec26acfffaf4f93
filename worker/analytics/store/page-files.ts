import { utf8 } from "../../util/bytes.ts";
import { DATASETS } from "../datasets.ts";
import { INTERVALS, MINUTE } from "../time.ts";
import type { Dataset, Interval } from "../wire.ts";
import type { Database } from "./database.ts";

/** A row may hold 2 MB. */
const CHUNK_BYTES = 1_000_000;

// An index would double the cost of every write, so a row's id is its whole key.
// From the highest digit down: interval, dataset, part, half hour since 1970, chunk.
const CHUNKS = 2 ** 8;
const HALF_HOURS = 2 ** 24;
const PARTS_PER_PAGE = 2 ** 6;
const DATASETS_PER_INTERVAL = 2 ** 6;
const IDS_PER_PART = HALF_HOURS * CHUNKS;
const HALF_HOUR = 30 * MINUTE;

/** The pages of one dataset at one interval. Each part of a page is a JSON text, split over as few rows as it needs. */
export class PageFiles {
  readonly #database: Database;
  readonly #firstId: number;

  constructor(database: Database, interval: Interval, dataset: Dataset) {
    this.#database = database;
    const shelf =
      INTERVALS.indexOf(interval) * DATASETS_PER_INTERVAL + Object.keys(DATASETS).indexOf(dataset);
    this.#firstId = shelf * PARTS_PER_PAGE * IDS_PER_PART;
  }

  /** One part of each page that starts from `first` to `last`. Only one is in memory at a time. */
  *range<Content>(part: number, first: number, last: number): Generator<Content> {
    const rows = this.#database.read<{ id: number; data: ArrayBuffer }>(
      "SELECT id, data FROM pages WHERE id >= ? AND id < ? ORDER BY id",
      this.#idOf(part, first),
      this.#idOf(part, last) + CHUNKS,
    );
    const decoder = new TextDecoder();
    let text = "";
    for (const { id, data } of rows) {
      if (id % CHUNKS === 0 && text) {
        yield JSON.parse(text);
        text = "";
      }
      text += decoder.decode(data, { stream: data.byteLength === CHUNK_BYTES });
    }
    if (text) yield JSON.parse(text);
  }

  load<Content>(part: number, start: number): Content | undefined {
    return [...this.range<Content>(part, start, start)][0];
  }

  save(part: number, start: number, content: unknown): void {
    const bytes = utf8(JSON.stringify(content));
    let chunk = 0;
    for (; chunk * CHUNK_BYTES < bytes.length; chunk++) {
      this.#database.write(
        "INSERT INTO pages VALUES (?, ?) ON CONFLICT DO UPDATE SET data = excluded.data",
        this.#idOf(part, start) + chunk,
        bytes.slice(chunk * CHUNK_BYTES, (chunk + 1) * CHUNK_BYTES).buffer as ArrayBuffer,
      );
    }
    this.#delete(this.#idOf(part, start) + chunk, this.#idOf(part, start) + CHUNKS);
  }

  remove(part: number, start: number): void {
    this.#delete(this.#idOf(part, start), this.#idOf(part, start) + CHUNKS);
  }

  removeAllBefore(start: number): void {
    for (let part = 0; part < PARTS_PER_PAGE; part++)
      this.#delete(this.#idOf(part, 0), this.#idOf(part, start));
  }

  #delete(from: number, to: number): void {
    this.#database.write("DELETE FROM pages WHERE id >= ? AND id < ?", from, to);
  }

  #idOf(part: number, start: number): number {
    const halfHour = Math.max(0, Math.min(Math.floor(start / HALF_HOUR), HALF_HOURS - 1));
    return this.#firstId + part * IDS_PER_PART + halfHour * CHUNKS;
  }
}
