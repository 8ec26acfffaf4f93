import type { Route } from "../pipeline/exchange.ts";

/** A server named by a URL. */
export interface UrlBackend {
  kind: "url";
  label: string;
  /** Scheme, host and port. */
  origin: string;
  /** What goes before every path; empty or without a final slash. */
  basePath: string;
  /** The binding through which `merlon serve` reaches it. */
  binding: string;
}

export type Backend =
  | UrlBackend
  | { kind: "binding"; label: string; binding: string }
  /** The site that this Worker is routed on. */
  | { kind: "zone"; label: string };

export const ZONE: Backend = { kind: "zone", label: "zone" };

export function bindingBackend(binding: string): Backend {
  return { kind: "binding", label: binding, binding };
}

export function urlBackend(url: string): UrlBackend {
  const { origin, pathname } = new URL(url);
  const basePath = pathname.replace(/\/+$/, "");
  return { kind: "url", label: origin + basePath, origin, basePath, binding: `MERLON_ORIGIN ${origin}` };
}

/** The server that a `route` rule's host and port make of this one. */
export function overridden(url: string, { host, port }: Pick<Route, "host" | "port">): UrlBackend {
  const changed = new URL(url);
  if (host !== undefined) changed.hostname = host;
  if (port !== undefined) changed.port = String(port);
  return urlBackend(changed.href);
}

/** What Cloudflare answers in place of a server. It may be in front of an origin wherever Merlon runs. */
export const NETWORK_ERRORS: ReadonlyMap<number, string> = new Map([
  [520, "its answer was empty or not HTTP"],
  [521, "it refused the connection"],
  [522, "the connection timed out"],
  [523, "there is no route to it"],
  [524, "its answer took too long"],
  [525, "the TLS handshake failed"],
  [526, "its certificate is not valid"],
  [527, "the link to it was lost"],
  [530, "its name does not resolve, or its tunnel is down"],
]);
