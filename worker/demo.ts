// This repository's Worker with the demo shop as its origin, for `npm start` and a plain `wrangler deploy`.
import { files } from "../generated/shop.ts";
import { type BrowserFile, serveFile } from "./endpoints/files.ts";
import edge from "./index.ts";
import type { Env } from "./runtime.ts";

export * from "./objects.ts";

const shop: Record<string, BrowserFile | undefined> = files;

/** As in examples/shop/_headers, which `merlon serve` reads. */
const cacheControlOf = (path: string) =>
  path === "/stock.json" ? "no-store" : path.startsWith("/account/") ? "private" : "public, max-age=300";

async function fetchFromShop(...given: ConstructorParameters<typeof Request>): Promise<Response> {
  const request = new Request(...given);
  const path = new URL(request.url).pathname;
  const file = shop[path] ?? shop[`${path}.html`] ?? shop[`${path}index.html`];
  if (!file) return new Response(null, { status: 404 });
  if (request.method !== "GET" && request.method !== "HEAD") return new Response(null, { status: 405 });
  // No runtime stands between this and the cache to do the compressing.
  request.headers.delete("accept-encoding");
  return serveFile(file, request, { "cache-control": cacheControlOf(path) });
}

const ASSETS = { fetch: fetchFromShop } as Fetcher;

export default {
  ...edge,
  fetch: (request, env, ctx) => edge.fetch(request, { ASSETS, ...env }, ctx),
} satisfies ExportedHandler<Env>;
