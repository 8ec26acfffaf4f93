import type { Exchange } from "../pipeline/exchange.ts";
import type { HookSteps } from "../pipeline/hooks.ts";
import { runtimeOf } from "../runtime.ts";
import type { Backend } from "./backend.ts";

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
}

/** Sends one request to one server. It throws when the server cannot be reached. */
export function send(backend: Backend, exchange: Exchange, outgoing: Outgoing): Promise<Response> {
  const { facts, query, env } = exchange;
  const { headers, body, hostHeader, signal, hook } = outgoing;
  const site = `${facts.scheme}://${hostHeader ?? facts.authority}`;
  const { origin, binding } = addressOf(backend, exchange, site);
  const path = (backend.kind === "url" ? backend.basePath : "") + facts.path;
  const target = query === "" ? path : `${path}?${query}`;

  const init: RequestInit = { redirect: "manual", encodeResponseBody: "manual" };
  if (signal) init.signal = signal;
  // A purge cannot reach the zone's own cache, so nothing may be left in it.
  if (backend.kind !== "binding" && runtimeOf(env).hasZone) init.cache = "no-store";
  const message = { method: facts.method, headers, body };
  if (!hook) {
    Object.assign(init, message);
    return binding ? binding.fetch(site + target, init) : fetch(origin + target, init);
  }
  return hook(exchange, new Request(origin + target, message)).then((request) =>
    binding && request.url.startsWith(`${origin}/`)
      ? binding.fetch(new Request(site + request.url.slice(origin.length), request), init)
      : fetch(request, init),
  );
}

function addressOf(backend: Backend, { facts, env }: Exchange, site: string): Address {
  if (backend.kind === "zone") {
    // Off Cloudflare there is no zone, and the client's Host would choose where Merlon connects.
    if (!runtimeOf(env).hasZone) throw new Error("no `origin` is configured");
    return { origin: `${facts.scheme}://${facts.authority}` };
  }
  const binding = env[backend.binding] as Fetcher | undefined;
  // `merlon serve` binds each server.
  if (backend.kind === "url") return { origin: backend.origin, binding };
  if (!binding) throw new Error(`the Worker has no binding named ${backend.binding}`);
  return { origin: site, binding };
}
