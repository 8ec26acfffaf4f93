import type { Exchange } from "../../pipeline/exchange.ts";
import type { PurgeRecords } from "./records.ts";

/** How a tier learns of purges. */
export interface PurgeSource {
  /** The last that it read, however long ago. A fill is stamped from these. */
  readonly known: PurgeRecords;
  /** The records, if no purge that has answered can be missing from them. */
  current(exchange: Exchange, now: number): PurgeRecords | undefined;
  /** Reads the log if it must. Undefined when the log cannot be read, and then no copy may be served. */
  refreshed(exchange: Exchange): Promise<PurgeRecords | undefined>;
}
