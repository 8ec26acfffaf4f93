// What the speed test's clients and the Worker send each other.

/** The answer to `POST __up`. */
export interface UploadReceipt {
  bytes: number;
  /** With `?arrivals`: when the body came in, as Unix milliseconds and the bytes that came since the last pair. */
  arrivals?: [at: number, bytes: number][];
}

export interface ComparedEndpoint {
  name: string;
  url: string;
}

/** One timed fetch of a compared endpoint, in milliseconds. */
export interface Probe {
  endpoint: string;
  /** Null when an open connection was reused. */
  connect: number | null;
  ttfb: number;
  ttlb: number;
}
