/** The Worker's variables and bindings. Each feature narrows the bindings that it uses. */
export interface Env {
  /** The emergency switch: `enforce`, `observe` or `bypass`. It overrides the file. */
  MERLON_MODE?: string;
  /** Overrides the file's `origin`. */
  MERLON_ORIGIN?: string;
  /** Without it the admin API and the dashboard answer 404. */
  MERLON_ADMIN_TOKEN?: string;
  /** Set by `merlon serve` and `npm start`; absent on Cloudflare. */
  MERLON_RUNTIME?: "serve" | "dev";
  /** The Worker's static assets, which are the origin when none is named. */
  ASSETS?: Fetcher;
  [binding: string]: unknown;
}

/** The part of `ExecutionContext` that Merlon uses. */
export interface Background {
  waitUntil(work: Promise<unknown>): void;
}
