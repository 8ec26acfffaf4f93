import { join } from "node:path";
import { COMPATIBILITY_DATE, quoted } from "../../cli/serve/capnp.ts";
import { startWorkerd } from "../../cli/serve/workerd.ts";
import { folderWith } from "../../tests/support/cli.ts";

const PASS_THROUGH = "export default { fetch: (request, env) => env.ORIGIN.fetch(request) };";

const NAIVE_CACHE = `export default {
  async fetch(request, env, ctx) {
    const hit = await caches.default.match(request);
    if (hit) return hit;
    const response = await env.ORIGIN.fetch(request);
    ctx.waitUntil(caches.default.put(request, response.clone()));
    return response;
  },
};`;

/** The two Workers that Merlon is measured against, in plain workerd, each on a port of its own. */
export async function startBaselines(originPort: number) {
  const workers = { passThrough: PASS_THROUGH, naiveCache: NAIVE_CACHE };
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
    naiveCache: `http://127.0.0.1:${ports.naiveCache}`,
    pid,
    stop,
  };
}
