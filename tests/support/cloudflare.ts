// A stand-in for Cloudflare, built from its documentation. One workerd process holds the network
// (cloudflare/network.ts), the Worker in several isolates, and its Durable Objects in one more
// (cloudflare/isolate.ts). MERLON_RUNTIME is not set, so the production branches run.
import { once } from "node:events";
import { mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { build } from "esbuild";
import { COMPATIBILITY_DATE, quoted } from "../../cli/serve/capnp.ts";
import { wasmAt } from "../../scripts/build/bundle.ts";
import { OBJECT_BINDINGS } from "../../worker/storage/bindings.ts";
import { folderWith, ROOT, start } from "./cli.ts";
import { ADMIN_TOKEN, rawRequest } from "./serve.ts";

export const SITE = "shop.example";

/** Isolates 0 and 1 share Frankfurt's Cache API, and isolate 2 is in San Jose. */
const ISOLATES = ["FRA", "FRA", "SJC"];

/** What `set` can change while it runs. */
const SETTINGS = {
  /** The round trip, in milliseconds, to an object in another region. */
  distance: 150,
  /** The region in which objects with no location hint are made. Null: that of their first caller. */
  objectsIn: null,
  /** Bindings whose objects fail every call, as past a quota. */
  failing: [],
  /** False as behind Access, where `put` resolves and stores nothing. */
  cacheApi: true,
  /** Pseudo IPv4, set to overwrite. */
  pseudoIpv4: false,
  /** The managed transform "Remove visitor IP headers". */
  removeVisitorIp: false,
  /** Whether an object's fetch of the site's own URL comes back to the Worker. */
  loopsBack: true,
  /** Whether the day's free requests are spent, on a route that fails open. */
  overQuota: false,
  /** Host names for which the network gives one of its own errors, such as `{ "a.example": 522 }`. */
  errors: {},
  /** Host names that another zone proxies. */
  otherZones: [],
  /** Fetches and Cache API calls that one request may make. */
  subrequests: 50,
};

/**
 * Deploys `config`, an object, on https://shop.example.
 * - `origin`: the loopback URL of the zone's own server, which a config with no `origin` uses.
 * - `dns`: other host names, each with its loopback URL. As on Cloudflare, a bare address cannot be fetched.
 * - `isolates`: each one's data centre: FRA, LHR, SJC, IAD or SIN.
 * - `wrangler`: a config as wrangler reads it, for its bindings, variables, assets and logs.
 * - `hooks`: the text of a hooks module. `env`: more variables.
 * - Any of SETTINGS.
 */
export async function cloudflare(config = {}, options = {}) {
  const {
    origin,
    dns,
    isolates = ISOLATES,
    wrangler,
    hooks = "export default undefined",
    env,
    ...rest
  } = options;
  const deployment = {
    site: SITE,
    isolates,
    dns: { ...(origin && { [SITE]: origin }), ...dns },
    objects: wrangler
      ? Object.fromEntries(
          wrangler.durable_objects.bindings.map(({ name, class_name }) => [name, class_name]),
        )
      : OBJECT_BINDINGS,
    hasAssets: wrangler?.assets !== undefined,
    observability: wrangler?.observability,
    variables: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN, ...wrangler?.vars, ...env },
    settings: checked({ ...SETTINGS, ...rest }),
  };
  bundles ??= bundle();
  const folder = folderWith({
    ...(await bundles),
    "hooks.js": hooks,
    "engine.wasm": readFileSync(join(ROOT, "wasm/pkg/engine.wasm")),
    "config.json": JSON.stringify(config),
    "deployment.json": JSON.stringify(deployment),
    "config.capnp": workerdConfig(deployment),
  });
  for (const name of ["objects", ...new Set(isolates)]) mkdirSync(join(folder, name));
  const { running, ports } = await startWorkerd(folder);
  const url = `http://127.0.0.1:${ports.front}`;

  async function control(method, argument) {
    const body = JSON.stringify({ method, argument });
    const answer = await rawRequest(`http://127.0.0.1:${ports.control}`, "/", { method: "POST", body });
    if (answer.status !== 200) throw new Error(`the stand-in could not ${method}:\n${running.stderr}`);
    return JSON.parse(answer.body).result;
  }

  /**
   * One request, to isolate 0 unless `isolate` says otherwise. `ip` and `cf` describe the visitor, and the rest is
   * as for `rawRequest`. It resolves to `{ status, headers, body, text }`.
   */
  async function request(path, { isolate = 0, ip, cf, headers, ...init } = {}) {
    const answer = await rawRequest(url, path, {
      ...init,
      headers: { ...headers, ...visitor({ isolate, ip, cf }) },
    });
    return { ...answer, text: answer.body.toString() };
  }

  return {
    /** Any client may use it. Requests without `visitor` headers go to each isolate in turn. */
    url,
    running,
    request,
    /** A call under /_merlon/api with the token. `json` makes it a POST, and the answer has `json` too. */
    async api(path, { json, headers, ...init } = {}) {
      const answer = await request(`/_merlon/api${path}`, {
        ...(json && { method: "POST", body: JSON.stringify(json) }),
        ...init,
        headers: { authorization: `Bearer ${ADMIN_TOKEN}`, "content-type": "application/json", ...headers },
      });
      const isJson = answer.headers["content-type"]?.includes("json");
      return { ...answer, json: isJson ? JSON.parse(answer.text) : undefined };
    },
    set: (changes) => control("set", checked(changes)),
    /** Moves every clock on, but no timer. From 10 s, objects hibernate and must run their constructors again. */
    idle: (ms) => control("idle", ms),
    /** Resolves once the background work of every request so far is done. */
    settle: () => control("settle"),
    /**
     * What has happened since this was last called:
     * - `objectCalls`: `{ binding, name, method, from, region, far, waited }`. `from` is the isolate's number or
     *   "object", and `waited` says that the call ended before its request's response began.
     * - `objects`: for each class, `{ starts, rowsRead, rowsWritten }`.
     * - `invocationLogs` and `logpush`: what Cloudflare stored.
     */
    usage: () => control("usage"),
    /** The Worker's structured log lines so far. */
    logs: () =>
      running.stdout
        .split("\n")
        .slice(0, -1)
        .filter((line) => line.startsWith("{"))
        .map((line) => JSON.parse(line)),
    stop() {
      running.child.kill("SIGKILL");
      return running.done;
    },
  };
}

/** The header that tells the network who is asking, and which isolate answers. */
export const visitor = (who) => ({ "x-visitor": encodeURIComponent(JSON.stringify(who)) });

function checked(settings) {
  const unknown = Object.keys(settings).find((name) => !(name in SETTINGS));
  if (unknown) throw new Error(`the stand-in has no setting named ${unknown}`);
  return settings;
}

let bundles;

async function bundle() {
  const classes = Object.values(OBJECT_BINDINGS);
  const entries = {
    "network.js": 'export * from "./network.ts";',
    "worker.js": `import { asObject, asWorker } from "./isolate.ts";
      import { env } from "cloudflare:workers";
      import hooks from "merlon-hooks";
      import engine from "../../../wasm/pkg/engine.wasm";
      import { createEdge } from "../../../worker/edge.ts";
      import * as objects from "../../../worker/objects.ts";
      export { Control } from "./isolate.ts";
      ${classes.map((name) => `export const ${name} = asObject(objects.${name}, "${name}");`).join("\n")}
      export default asWorker(env.CONFIG && createEdge(env.CONFIG, engine, hooks));`,
  };
  const built = Object.entries(entries).map(async ([name, contents]) => {
    const { outputFiles } = await build({
      stdin: { contents, resolveDir: join(import.meta.dirname, "cloudflare") },
      bundle: true,
      format: "esm",
      target: "es2024",
      external: ["cloudflare:*", "node:*", "merlon-hooks"],
      plugins: [wasmAt("./engine.wasm")],
      write: false,
    });
    return [name, outputFiles[0].text];
  });
  return Object.fromEntries(await Promise.all(built));
}

function workerdConfig({ isolates, dns, objects, variables }) {
  const common = `compatibilityDate = "${COMPATIBILITY_DATE}"`;
  const entrypoint = (name, service, exported, props = {}) =>
    `${name} = (name = "${service}", entrypoint = "${exported}", props = (json = ${quoted(JSON.stringify(props))}))`;
  const binding = (name, ...target) => `(name = "${name}", ${entrypoint("service", ...target)})`;
  const deployment = '(name = "DEPLOYMENT", json = embed "deployment.json")';

  const worker = (name, caller, bindings, more) => `(name = "${name}", worker = (${common}, ${more},
    modules = [(name = "worker.js", esModule = embed "worker.js"), (name = "engine.wasm", wasm = embed "engine.wasm"),
      (name = "merlon-hooks", esModule = embed "hooks.js")],
    ${entrypoint("globalOutbound", "network", "Outbound", { caller })},
    bindings = [${[
      deployment,
      `(name = "CALLER", json = ${quoted(JSON.stringify(caller))})`,
      binding("NETWORK", "network", "Registry"),
      ...Object.entries(variables).map(([key, value]) => `(name = "${key}", text = ${quoted(value)})`),
      ...Object.entries(objects).map(
        ([key, className]) =>
          `(name = "${key}", durableObjectNamespace = (className = "${className}", serviceName = "objects"))`,
      ),
      ...bindings,
    ]}]))`;
  const namespaces = [...new Set(Object.values(objects))].map(
    (name) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`,
  );

  const services = [
    `(name = "network", worker = (${common}, globalOutbound = "nowhere",
      modules = [(name = "network.js", esModule = embed "network.js")],
      bindings = [${[
        deployment,
        binding("CONTROL objects", "objects", "Control"),
        ...isolates.map((_, at) => binding(`CONTROL ${at}`, `isolate-${at}`, "Control")),
        ...isolates.map((_, at) => `(name = "ISOLATE ${at}", service = "isolate-${at}")`),
        ...Object.keys(dns).map((host) => `(name = "SERVER ${host}", service = "server ${host}")`),
      ]}]))`,
    ...isolates.map((colo, at) =>
      worker(
        `isolate-${at}`,
        at,
        ['(name = "CONFIG", json = embed "config.json")'],
        `cacheApiOutbound = "${colo}"`,
      ),
    ),
    worker(
      "objects",
      "object",
      [],
      `durableObjectNamespaces = [${namespaces}], durableObjectStorage = (localDisk = "disk")`,
    ),
    ...[...new Set(isolates)].map((colo) => `(name = "${colo}", cache = (path = "${colo}"))`),
    ...Object.entries(dns).map(
      ([host, url]) =>
        `(name = "server ${host}", external = (address = "127.0.0.1:${new URL(url).port}", http = ()))`,
    ),
    '(name = "disk", disk = (path = "objects", writable = true))',
    '(name = "nowhere", network = (allow = []))',
  ];
  const socket = (name, exported) =>
    `(name = "${name}", address = "127.0.0.1:0", http = (), ${entrypoint("service", "network", exported)})`;
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (services = [${services.join(",\n")}],
  sockets = [${socket("front", "Front")}, ${socket("control", "Tests")}]);`;
}

async function startWorkerd(cwd) {
  const binary = createRequire(import.meta.url)("workerd").default;
  const running = start(binary, ["serve", "--experimental", "--control-fd=3", "config.capnp"], {
    cwd,
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const kill = () => running.child.kill("SIGKILL");
  process.on("exit", kill);
  once(running.child, "exit").then(() => process.off("exit", kill));
  const ports = {};
  for await (const line of createInterface({ input: running.child.stdio[3] })) {
    const { event, socket, port } = JSON.parse(line);
    if (event === "listen") ports[socket] = port;
    if (ports.front && ports.control) {
      running.child.stdio[3].resume();
      return { running, ports };
    }
  }
  throw new Error(`the stand-in did not start:\n${(await running.done).stderr}`);
}
