import type { OriginsConfig } from "../../worker/config/origins.ts";
import { overridden, type UrlBackend } from "../../worker/origin/backend.ts";
import type { Route } from "../../worker/pipeline/exchange.ts";
import { type Additions, quoted } from "./capnp.ts";

export interface OriginUses {
  pools: OriginsConfig;
  /** `origin`, and each route's. Names of pools are skipped. */
  named: readonly (string | undefined)[];
  /** The `origin` of each `route` rule. */
  overrides: readonly Pick<Route, "host" | "port">[];
}

/** A Worker's `fetch` cannot choose the Host header, but a binding to an external service takes it from the URL. */
export function originServices({ pools, named, overrides }: OriginUses): Additions {
  const urls = [
    ...Object.values(pools).flatMap((pool) => [...pool.urls, ...pool.fallback_urls]),
    ...named.filter((name) => name?.includes("://")).map(String),
  ];
  // One rule may set the host and another the port.
  const hosts = new Set([undefined, ...overrides.map(({ host }) => host)]);
  const ports = new Set([undefined, ...overrides.map(({ port }) => port)]);
  const backends = urls.flatMap((url) =>
    [...hosts].flatMap((host) => [...ports].map((port) => overridden(url, { host, port }))),
  );
  const distinct = [...new Map(backends.map((backend) => [backend.binding, backend])).values()];
  return {
    services: distinct.map(externalService),
    bindings: distinct.map(
      ({ binding, origin }) => `(name = ${quoted(binding)}, service = ${quoted(origin)})`,
    ),
  };
}

function externalService({ origin }: UrlBackend): string {
  const { protocol, hostname, port } = new URL(origin);
  const secure = protocol === "https:";
  const address = quoted(`${hostname}:${port || (secure ? 443 : 80)}`);
  const certificateHost = quoted(hostname.replace(/^\[|\]$/g, ""));
  const transport = secure
    ? `https = (tlsOptions = (trustBrowserCas = true), certificateHost = ${certificateHost})`
    : "http = ()";
  return `(name = ${quoted(origin)}, external = (address = ${address}, ${transport}))`;
}
