import { join } from "node:path";
import { COMPATIBILITY_DATE, quoted } from "../../cli/serve/capnp.ts";
import { startWorkerd } from "../../cli/serve/workerd.ts";
import { folderWith } from "../../tests/support/cli.ts";

const PASS_THROUGH = "export default { fetch: (request, env) => env.ORIGIN.fetch(request) };";

/** The least that a proxy must ask of the runtime to do Merlon's job. It checks nothing, and stores nothing. */
const FORWARDING = `export default {
  async fetch(request, env) {
    const seen = [];
    request.headers.forEach((value, name) => seen.push(name, value));
    const headers = new Headers(request.headers);
    const address = request.cf.clientIp;
    for (const name of ["x-forwarded-for", "x-real-ip"]) headers.set(name, address);
    headers.set("x-forwarded-host", headers.get("host"));
    headers.set("x-forwarded-proto", "http");
    headers.append("cdn-loop", "proxy");
    const original = await env.ORIGIN.fetch(request.url, { headers, redirect: "manual" });
    const response = new Response(original.body, original);
    for (const name of ["connection", "keep-alive"]) response.headers.delete(name);
    response.headers.append("cache-status", "Proxy; fwd=bypass");
    return response;
  },
};`;

const NAIVE_CACHE = `export default {
  async fetch(request, env, ctx) {
    const hit = await caches.default.match(request);
    if (hit) return hit;
    const response = await env.ORIGIN.fetch(request);
    ctx.waitUntil(caches.default.put(request, response.clone()));
    return response;
  },
};`;

/** The Workers that Merlon is measured against, in plain workerd, each on a port of its own. */
export async function startBaselines(originPort: number) {
  const workers = { passThrough: PASS_THROUGH, forwarding: FORWARDING, naiveCache: NAIVE_CACHE };
  const names = Object.keys(workers);
  const services = Object.entries(workers).map(
    ([name, source]) => `(name = "${name}", worker = (
      modules = [(name = "worker.js", esModule = ${quoted(source)})], compatibilityDate = "${COMPATIBILITY_DATE}",
      bindings = [(name = "ORIGIN", service = "origin")], cacheApiOutbound = "cache"))`,
  );
  const sockets = names.map(
    (name) => `(name = "${name}", address = "127.0.0.1:0", http = (), service = "${name}")`,
  );
  const config = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [${services},
    (name = "cache", cache = (path = ${quoted(folderWith())})),
    (name = "origin", external = (address = "127.0.0.1:${originPort}", http = ()))],
  sockets = [${sockets}]);`;
  const { pid, ports, stop } = await startWorkerd(
    join(folderWith({ "config.capnp": config }), "config.capnp"),
    names,
  );
  return {
    passThrough: `http://127.0.0.1:${ports.passThrough}`,
    forwarding: `http://127.0.0.1:${ports.forwarding}`,
    naiveCache: `http://127.0.0.1:${ports.naiveCache}`,
    pid,
    stop,
  };
}
