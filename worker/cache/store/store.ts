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
