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
