// For tests inside workerd.
import { createExecutionContext, waitOnExecutionContext } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { inject, onTestFinished, vi } from "vitest";
import engine from "../../wasm/pkg/engine.wasm";
import { createEdge } from "../../worker/edge.ts";

export { engine };
export const [ORIGIN, SECOND_ORIGIN] = inject("origins");

/** Headers that tell the shared origin how to answer: `{ status, headers, body, delay }`. By default it echoes the request as JSON. */
export const reply = (answer) => ({ "x-reply": JSON.stringify(answer) });

/**
 * A fresh edge, as in a new isolate on Cloudflare. Storage outlives a test, so each edge has a host name and a
 * data centre of its own unless `site` names an earlier one's.
 */
export function edgeWith(
  config = {},
  { variables = {}, hooks, site = `s${crypto.randomUUID().slice(0, 8)}` } = {},
) {
  const edge = createEdge({ origin: ORIGIN, analytics: { enabled: false }, ...config }, engine, hooks);
  const host = `${site}.example`;
  const bindings = { ...env, ...variables };
  const contexts = [];

  function fetch(path, { ip = "203.0.113.9", cf, headers, ...init } = {}) {
    const url = path.startsWith("/") ? `https://${host}${path}` : path;
    const request = new Request(url, {
      ...init,
      headers: { "cf-connecting-ip": ip, ...headers },
      cf: { colo: site, ...cf },
    });
    const ctx = createExecutionContext();
    contexts.push(ctx);
    return edge.fetch(request, bindings, ctx);
  }

  return {
    edge,
    site,
    host,
    env: bindings,
    fetch,
    async status(path, init) {
      const response = await fetch(path, init);
      await response.arrayBuffer();
      return response.status;
    },
    /** What the origin was sent: `{ method, url, headers, body }`. */
    seenByOrigin: async (path, init) => (await fetch(path, init)).json(),
    /** Resolves once the background work of every request so far is done. */
    settle: () => Promise.all(contexts.splice(0).map(waitOnExecutionContext)),
  };
}

/** Gives the edge that `create` makes a `corrupt()`, which overwrites its engine's memory so that it traps for real. */
export function fragile(create) {
  const { Instance } = WebAssembly;
  const spy = vi.spyOn(WebAssembly, "Instance").mockImplementation(function construct(...args) {
    return new Instance(...args);
  });
  onTestFinished(() => spy.mockRestore());
  const edge = create();
  let current = spy.mock.results[0].value;
  let trappedAt;
  function corrupt() {
    // The first engine to start after a trap is this edge's replacement.
    if (trappedAt !== undefined) current = spy.mock.results[trappedAt].value;
    new Uint8Array(current.exports.memory.buffer).fill(0xff);
    trappedAt = spy.mock.results.length;
  }
  return { ...edge, corrupt };
}
