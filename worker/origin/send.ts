import type { Exchange } from "../pipeline/exchange.ts";
import { runtimeOf } from "../runtime.ts";
import type { Backend } from "./backend.ts";

/** Sends one request to one server. It throws when the server cannot be reached. */
export function send(
  backend: Backend,
  { facts, query, env }: Exchange,
  headers: Headers,
  body: BodyInit | null,
  hostHeader: string | undefined,
  signal: AbortSignal | undefined,
): Promise<Response> {
  const target = query === "" ? facts.path : `${facts.path}?${query}`;
  const init: RequestInit = {
    method: facts.method,
    headers,
    body,
    redirect: "manual",
    encodeResponseBody: "manual",
  };
  if (signal) init.signal = signal;
  const site = `${facts.scheme}://${hostHeader ?? facts.authority}`;

  if (backend.kind === "binding") {
    const service = env[backend.binding] as Fetcher | undefined;
    if (!service) throw new Error(`the Worker has no binding named ${backend.binding}`);
    return service.fetch(site + target, init);
  }
  const { hasZone } = runtimeOf(env);
  // A purge cannot reach the zone's own cache, so nothing may be left in it.
  if (hasZone) init.cache = "no-store";
  if (backend.kind === "zone") {
    // Off Cloudflare there is no zone, and the client's Host would choose where Merlon connects.
    if (!hasZone) throw new Error("no `origin` is configured");
    return fetch(`${facts.scheme}://${facts.authority}${target}`, init);
  }
  // `merlon serve` binds each server, and a binding takes the Host from the URL.
  const bound = env[backend.binding] as Fetcher | undefined;
  const path = backend.basePath + target;
  return bound ? bound.fetch(site + path, init) : fetch(backend.origin + path, init);
}
