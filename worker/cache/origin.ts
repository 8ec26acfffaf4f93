import type { Exchange } from "../pipeline/exchange.ts";

/** What the cache needs of the proxy behind it. */
export interface Origin {
  /** Never throws. `failure` is set when no server answered. */
  fetch(
    exchange: Exchange,
    options?: { acceptEncoding?: string; timeout?: number | undefined },
  ): Promise<{ response: Response; failure?: string | undefined }>;
  /** One header of a GET as the origin would get it. `name` is in lower case. */
  header(exchange: Exchange, name: string): string | null;
  /** Whether this proxy has already forwarded the request once. */
  isLoop(exchange: Exchange): boolean;
  /** The most milliseconds that `fetch` can take, retries included. */
  longestWait(exchange: Exchange, timeout: number | undefined): number;
  /** Differs between deployments whose pools differ. */
  readonly signature: string;
}
