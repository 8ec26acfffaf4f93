/** The Worker's variables and bindings. Each feature narrows the bindings that it uses. */
export interface Env {
  /** The emergency switch: `enforce`, `observe` or `bypass`. It overrides the file. */
  MERLON_MODE?: string;
  /** Overrides the file's `origin`. */
  MERLON_ORIGIN?: string;
  /** Without it the admin API and the dashboard answer 404. */
  MERLON_ADMIN_TOKEN?: string;
  /** Reads the API and the dashboard, and changes nothing. */
  MERLON_READ_TOKEN?: string;
  /** Set by `merlon serve`, `npm start` and the middleware for Node; absent on Cloudflare. */
  MERLON_RUNTIME?: "serve" | "cluster" | "dev" | "node";
  /** The Worker's static assets, which are the origin when none is named. */
  ASSETS?: Fetcher;
  [binding: string]: unknown;
}

/** The part of `ExecutionContext` that Merlon uses. */
export interface Background {
  waitUntil(work: Promise<unknown>): void;
}

/** What a host can do. Code asks for a capability, never for the host's name. */
export interface Runtime {
  /** For people to read. */
  readonly name: "cloudflare" | "serve" | "dev";
  /** One isolate sees every request, so it knows of every purge and every write. */
  readonly singleIsolate: boolean;
  /** Durable Object requests and writes count toward a daily quota. */
  readonly metered: boolean;
  /** The Worker stands in a zone, which has an origin of its own, and a cache that `fetch` goes through. */
  readonly hasZone: boolean;
  /** CF-Connecting-IP is set by the network, and so is out of the client's hands. */
  readonly setsConnectingIp: boolean;
  /** `request.cf` says where the client is. */
  readonly hasGeography: boolean;
  /** Responses are compressed on their way out. */
  readonly compresses: boolean;
  /** A request body that the Worker leaves unread is read to its end for it. */
  readonly drainsUploads: boolean;
}

const cloudflare: Runtime = {
  name: "cloudflare",
  singleIsolate: false,
  metered: true,
  hasZone: true,
  setsConnectingIp: true,
  hasGeography: true,
  compresses: true,
  drainsUploads: true,
};

const serve: Runtime = {
  name: "serve",
  singleIsolate: true,
  metered: false,
  hasZone: false,
  setsConnectingIp: false,
  hasGeography: false,
  compresses: false,
  drainsUploads: false,
};

/** One of several instances of `merlon serve` that share their Durable Objects. */
const cluster: Runtime = { ...serve, singleIsolate: false };

/** `wrangler dev`, which compresses, and fills `request.cf` with placeholders. */
const dev: Runtime = { ...serve, name: "dev", compresses: true };

export const RUNTIMES = { cloudflare, serve, dev };

export function runtimeOf({ MERLON_RUNTIME: name }: Env): Runtime {
  if (!name) return cloudflare;
  return name === "serve" ? serve : name === "cluster" ? cluster : dev;
}
