// One component's work on one event: what it may do, the requests that it sends, and how it ended.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Permission } from "@managed-components/types";
import type { Exchange } from "../pipeline/exchange.ts";
import type { CountEvent } from "../pipeline/hooks.ts";
import { runtimeOf } from "../runtime.ts";
import { withDeadline } from "../util/deadline.ts";
import { log, messageOf } from "../util/log.ts";
import type { HostSettings, Listing, OutgoingContext } from "./options.ts";

const MAX_REQUESTS = 16;
const MAX_CAUSE_LENGTH = 200;
const LOG_EVERY_MS = 10_000;
const MAX_LOGGED_CAUSES = 256;
/** Components seldom await what they send, so a run ends only once it has been quiet for this long. */
const QUIET_MS = 20;
/** The address that Cloudflare itself gives to requests from a Worker. */
const NOBODY = "2a06:98c0:3600::103";

/** The request that a run is part of. */
export interface Visit {
  exchange: Exchange;
  settings: HostSettings;
  count: CountEvent;
}

const running = new AsyncLocalStorage<Run | undefined>();
const loggedAt = new Map<string, number>();
let isWatching = false;

export const currentRun = () => running.getStore();
export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
const outside = <Result>(work: () => Result) => running.run(undefined, work);

/** Some components call the global `fetch`, and some drop promises that reject. Both are traced to their run. */
export function watchGlobals(): void {
  if (isWatching) return;
  isWatching = true;
  const plainFetch = globalThis.fetch;
  const watched = (...args: Parameters<typeof fetch>) => {
    const run = currentRun();
    if (!run) return plainFetch(...args);
    if (run.allows("server_network_requests", "fetch")) return run.fetch(...args);
    const refusal = Promise.reject(new TypeError("fetch needs the permission server_network_requests"));
    refusal.catch(() => {});
    return refusal;
  };
  Object.assign(globalThis, { fetch: watched });
  // Node, where `merlon check` loads the hooks, has no such event.
  if (typeof addEventListener === "function")
    addEventListener("unhandledrejection", ({ reason }) => currentRun()?.fail(reason));
}

export class Run {
  readonly listing: Listing;
  readonly visit: Visit;
  readonly #pending = new Set<Promise<unknown>>();
  readonly #abandoned = new AbortController();
  #fault: { outcome: "denied" | "failed"; cause: string } | undefined;
  #requests = 0;
  /** What it is counted as. Without a name, it is counted only if something goes wrong. */
  label: string | undefined;

  constructor(listing: Listing, visit: Visit) {
    this.listing = listing;
    this.visit = visit;
  }

  /** Runs the component's code, and counts the outcome once all that it began is over. Undefined if it threw. */
  start<Result>(what: string, work: () => Promise<Result>): Promise<Result | undefined> {
    const result = running.run(this, work).catch((error) => void this.fail(error));
    this.keep(result);
    outside(() => this.visit.exchange.ctx.waitUntil(this.#finish(what)));
    return result;
  }

  async #finish(what: string): Promise<void> {
    const quiet = async () => {
      while (this.#pending.size > 0) {
        await Promise.allSettled(this.#pending);
        await pause(QUIET_MS);
      }
    };
    await withDeadline(quiet(), this.visit.settings.timeoutMs, "it").catch((error) => {
      this.fail(error);
      this.#abandoned.abort();
    });
    if (this.label === undefined && !this.#fault) return;
    const { outcome, cause } = this.#fault ?? { outcome: "delivered", cause: "" };
    this.visit.count(this.visit.exchange, [this.listing.name, this.label ?? what, outcome, cause]);
  }

  /** Keeps the request alive for this work, whether or not the component waits for it. */
  keep<Result>(work: Promise<Result>): Promise<Result> {
    const forget = () => this.#pending.delete(work);
    this.#pending.add(work);
    work.then(forget, forget);
    return work;
  }

  allows(permission: Permission, call: string): boolean {
    if (this.listing.permissions?.includes(permission)) return true;
    this.deny(`${call} needs the permission ${permission}`);
    return false;
  }

  deny(cause: string): false {
    this.#note("denied", cause);
    return false;
  }

  fail(error: unknown): false {
    this.#note("failed", messageOf(error));
    return false;
  }

  #note(outcome: "denied" | "failed", text: string): void {
    const cause = text.slice(0, MAX_CAUSE_LENGTH);
    const { name: component } = this.listing;
    const wasDenied = this.#fault?.outcome === "denied";
    // A failure that follows a refusal is most often its result.
    if (!this.#fault || (wasDenied && outcome === "failed" && !cause.includes("needs the permission")))
      this.#fault = { outcome, cause };
    const key = `${component} ${cause}`;
    if (Date.now() - (loggedAt.get(key) ?? 0) < LOG_EVERY_MS) return;
    if (loggedAt.size >= MAX_LOGGED_CAUSES) loggedAt.clear();
    loggedAt.set(key, Date.now());
    log(`component-${outcome}`, { component, cause });
  }

  /** The request as the owner lets it leave, or the owner's answer to it. If that code throws, nothing is sent. */
  async intercept(request: Request, from: OutgoingContext["from"]): Promise<Request | Response> {
    if (++this.#requests > MAX_REQUESTS)
      throw new RangeError(`it sent over ${MAX_REQUESTS} requests for one event`);
    const { settings, exchange } = this.visit;
    const context = { component: this.listing.name, from, env: exchange.env };
    const result = (await outside(() => settings.onOutgoing?.(request, context))) ?? request;
    if (result instanceof Request || result instanceof Response) return result;
    throw new TypeError("onOutgoing must return a Request, a Response or nothing");
  }

  fetch(...args: Parameters<typeof fetch>): Promise<Response> {
    const sending = outside(() => this.#send(...args));
    sending.catch((error) => this.fail(error));
    return this.keep(sending);
  }

  async #send(...[input, init]: Parameters<typeof fetch>): Promise<Response> {
    const asked = new Request(input, init);
    // Only the host is named, since the rest of a URL holds keys and the visitor's data.
    const { host } = new URL(asked.url);
    const allowed = await this.intercept(asked, "edge");
    const response =
      allowed instanceof Response
        ? allowed
        : await fetch(this.#prepared(allowed)).catch((cause) => {
            throw new Error(`${host} could not be reached`, { cause });
          });
    if (response.status >= 400) this.fail(`${host} answered ${response.status}`);
    return response;
  }

  #prepared(request: Request): Request {
    const ready = new Request(request, { signal: AbortSignal.any([request.signal, this.#abandoned.signal]) });
    // Cloudflare would fill these in with the visitor's address.
    if (this.listing.withholdIp && runtimeOf(this.visit.exchange.env).setsConnectingIp)
      for (const name of ["cf-connecting-ip", "x-real-ip"]) ready.headers.set(name, NOBODY);
    return ready;
  }
}
