// Starts a component, with the `manager` through which it registers all that it does.
import type { Manager, MCEventListener, Permission } from "@managed-components/types";
import { messageOf } from "../util/log.ts";
import type { Listing } from "./options.ts";
import { filesAt, type Mount, proxyTo } from "./routes.ts";
import { currentRun, Run, type Visit } from "./run.ts";
import { ResultCache, readValue, writeValue } from "./storage.ts";
import { CLIENT_EVENTS, type ClientEvent, COMPONENTS_PATH } from "./wire.ts";

const MAX_REGISTRATIONS = 256;
const RETRY_AFTER_MS = 5000;

export interface Registry {
  listeners: Map<string, MCEventListener[]>;
  /** By the path below the component's own. */
  mounts: Map<string, Mount>;
}

export const isClientEvent = (type: string): type is ClientEvent =>
  CLIENT_EVENTS.includes(type as ClientEvent);

export class Component {
  readonly listing: Listing;
  #started: Promise<Registry | undefined> | undefined;
  #startsAgainAt = 0;
  #failure = "";

  constructor(listing: Listing) {
    this.listing = listing;
  }

  /** Starts it on first use, since a Worker may do no I/O before its first request. */
  async registry(visit: Visit): Promise<Registry> {
    if (Date.now() >= this.#startsAgainAt) {
      this.#startsAgainAt = Date.now() + visit.settings.timeoutMs + RETRY_AFTER_MS;
      const run = new Run(this.listing, visit);
      this.#started = run.start("(start)", () => this.#start(run));
    }
    const registry = await this.#started;
    if (!registry) throw new Error(`it did not start: ${this.#failure}`);
    this.#startsAgainAt = Number.POSITIVE_INFINITY;
    return registry;
  }

  async #start(run: Run): Promise<Registry> {
    const { setUp, settings = {} } = this.listing;
    const registry: Registry = { listeners: new Map(), mounts: new Map() };
    try {
      const { env } = run.visit.exchange;
      await setUp(managerFor(registry, run), typeof settings === "function" ? settings(env) : settings);
    } catch (error) {
      this.#failure = messageOf(error);
      throw error;
    }
    return registry;
  }
}

function managerFor({ listeners, mounts }: Registry, starting: Run): Manager {
  const { listing } = starting;
  const cache = new ResultCache();
  /** One manager serves every request, so each call looks up the one that it is part of. */
  const run = () => currentRun() ?? starting;
  const unsupported = (what: string) => run().deny(`${what} is not supported`);
  let registrations = 0;
  const hasRoom = () =>
    ++registrations <= MAX_REGISTRATIONS ||
    run().fail(`it registered over ${MAX_REGISTRATIONS} listeners and paths`);

  function listen(type: string, listener: MCEventListener): boolean {
    if (!hasRoom()) return false;
    listeners.set(type, [...(listeners.get(type) ?? []), listener]);
    return true;
  }

  function mount(call: string, permission: Permission, path: string, create: () => Mount | undefined) {
    if (!run().allows(permission, call)) return undefined;
    const below = new URL(`http://host/${path.replace(/^\/+|\/*\*?$/g, "")}`).pathname.replace(/\/$/, "");
    const created = mounts.has(below) || hasRoom() ? create() : undefined;
    if (!created) return undefined;
    mounts.set(below, created);
    return `${COMPONENTS_PATH}/${listing.name}${below}`;
  }

  return {
    name: "Merlon",

    addEventListener(type, listener) {
      // Only a cookie can tell a new client from a known one.
      if (type === "clientcreated" && !run().allows("access_client_kv", "clientcreated")) return false;
      return listen(type, listener);
    },
    createEventListener: (type, listener) =>
      isClientEvent(type) ? listen(type, listener) : unsupported(`the client event ${type}`),

    fetch: (input, init) =>
      run().allows("server_network_requests", "manager.fetch") ? run().fetch(input, init) : undefined,

    get: (key) => run().keep(readValue(run(), String(key))),
    set(key, value) {
      const writer = run();
      return writer.keep(writeValue(writer, String(key), value).catch((error) => writer.fail(error)));
    },
    useCache: (key, compute, seconds) => run().keep(cache.use(String(key), () => compute(), seconds)),
    invalidateCache: async (key) => cache.invalidate(String(key)),

    route: (path, answer) =>
      mount("manager.route", "provide_server_functionality", path, () => ({
        takesSubpaths: path.endsWith("*"),
        answer: (request) => answer(request),
      })),
    proxy: (path, target) =>
      mount("manager.proxy", "provide_server_functionality", path, () => proxyTo(target)),
    serve: (path, target) =>
      mount("manager.serve", "serve_static_files", path, () => {
        const files = filesAt(listing.files ?? {}, target);
        if (!files) run().fail(`manager.serve: its \`files\` hold nothing at ${target}`);
        return files;
      }),

    registerEmbed: () => unsupported("manager.registerEmbed"),
    registerWidget: () => unsupported("manager.registerWidget"),
    get ext() {
      unsupported("manager.ext");
      return undefined;
    },
  };
}
