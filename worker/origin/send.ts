import { withQuery } from "../http/url.ts";
import type { Exchange } from "../pipeline/exchange.ts";
import type { HookSteps } from "../pipeline/hooks.ts";
import { runtimeOf } from "../runtime.ts";
import type { Backend } from "./backend.ts";
import { isRead } from "./forwarding.ts";

export interface Outgoing {
  headers: Headers;
  body: BodyInit | null;
  hostHeader: string | undefined;
  signal: AbortSignal | undefined;
  hook: HookSteps["onOriginRequest"];
}

/** How a server is reached. */
interface Address {
  /** Scheme and host, as a hook sees them. */
  origin: string;
  /** Absent where the network is used. A binding takes the Host from the URL. */
  binding?: Fetcher | undefined;
  /** The host that Cloudflare connects to in place of the one in `origin`. */
  resolveOverride?: string;
}

/** Sends one request to one server. It throws when the server cannot be reached. */
export function send(backend: Backend, exchange: Exchange, outgoing: Outgoing): Promise<Response> {
  const { facts, query, env, carrier } = exchange;
  const { headers, body, hostHeader, signal, hook } = outgoing;
  const site = `${facts.scheme}://${hostHeader ?? facts.authority}`;
  const { origin, binding, resolveOverride } = addressOf(backend, exchange, site, hostHeader);
  const path = (backend.kind === "url" ? backend.basePath : "") + facts.path;
  const target = withQuery(path, query);
  const passesZoneCache = backend.kind !== "binding" && runtimeOf(env).hasZone;

  const init: RequestInit = { redirect: "manual", encodeResponseBody: "manual" };
  if (signal) init.signal = signal;
  if (!hook && !carrier) {
    init.headers = headers;
    init.method = facts.method;
    if (body) init.body = body;
    if (resolveOverride) init.cf = { resolveOverride };
    if (passesZoneCache && isRead(facts.method)) bypassZoneCache(init, headers);
    return binding ? binding.fetch(site + target, init) : fetch(origin + target, init);
  }

  function sendRequest(request: Request): Promise<Response> {
    const isRedirected = !request.url.startsWith(`${origin}/`);
    if (resolveOverride && !isRedirected) init.cf = { ...request.cf, resolveOverride };
    if (passesZoneCache && isRead(request.method)) bypassZoneCache(init, new Headers(request.headers));
    return binding && !isRedirected
      ? binding.fetch(new Request(site + request.url.slice(origin.length), request), init)
      : fetch(request, init);
  }
  const request = carrier
    ? new Request(new Request(origin + target, bodyFrom(carrier, exchange)), { headers, cf: {} })
    : new Request(origin + target, { method: facts.method, headers, body });
  return hook ? hook(exchange, request).then(sendRequest) : sendRequest(request);
}

/** A body that is held whole may be needed for a retry. A longer one must not pile up in the copy that was inspected. */
function bodyFrom(carrier: Request, { body }: Exchange): Request {
  if (!(body instanceof ReadableStream)) return carrier.clone() as Request;
  // The lock keeps it from being drained afterwards.
  void Promise.allSettled([body.getReader().cancel()]);
  return carrier;
}

/** A purge cannot reach the zone's own cache, so nothing may be left in it. It keeps only reads. */
function bypassZoneCache(init: RequestInit, headers: Headers): void {
  init.cache = "no-store";
  init.headers = headers;
  // The runtime says `no-cache` in each unless it holds something, and many servers then never answer 304.
  // These two values ask for nothing.
  if (!headers.get("cache-control")) headers.set("cache-control", "min-fresh=0");
  if (!headers.get("pragma")) headers.set("pragma", "merlon");
}

function addressOf(backend: Backend, exchange: Exchange, site: string, hostHeader?: string): Address {
  const { facts, env } = exchange;
  const { hasZone } = runtimeOf(env);
  if (backend.kind === "zone") {
    // Off Cloudflare there is no zone, and the client's Host would choose where Merlon connects.
    if (!hasZone) throw new Error("no `origin` is configured");
    return inZone(`${facts.scheme}://${facts.authority}`, hostHeader);
  }
  const binding = env[backend.binding] as Fetcher | undefined;
  if (backend.kind === "binding") {
    if (!binding) throw new Error(`the Worker has no binding named ${backend.binding}`);
    return { origin: site, binding };
  }
  // `merlon serve` binds each server.
  if (!hasZone) return { origin: backend.origin, binding };
  if (exchange.route.resolveOverride) return inZone(backend.origin, hostHeader ?? facts.host);
  const isSite = hostHeader !== undefined && new URL(backend.origin).hostname === facts.host;
  return isSite ? inZone(backend.origin, hostHeader) : { origin: backend.origin, binding };
}

/** A Worker's Host is always its URL's. Within the zone, Cloudflare can be told to connect to another name. */
function inZone(server: string, host: string | undefined): Address {
  if (host === undefined) return { origin: server };
  const url = new URL(server);
  const resolveOverride = url.hostname;
  url.hostname = host;
  return url.hostname === resolveOverride ? { origin: server } : { origin: url.origin, resolveOverride };
}
