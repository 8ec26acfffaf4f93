import { OBJECT_BINDINGS } from "../../worker/storage/bindings.ts";

export const COMPATIBILITY_DATE = "2026-12-01";

/** Services and bindings to add to the Worker's own, each as Cap'n Proto text. */
export interface Additions {
  services: string[];
  bindings: string[];
}

export interface WorkerdSettings extends Additions {
  address: string;
  /** Whether there is a `hooks.js` to embed. */
  hasHooks?: boolean;
  /** The names of the owner's own environment variables that the Worker may read. */
  variables?: string[];
  cacheFolder: string;
  objectsFolder: string;
}

/** Passed through the environment, so that no secret is written to disk. */
const VARIABLES = ["MERLON_ADMIN_TOKEN", "MERLON_CONTROL_TOKEN", "MERLON_MODE", "MERLON_ORIGIN"];

/** A Cap'n Proto string. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\\p{Cc}]/gu, (character) => encodeURIComponent(character).replaceAll("%", "\\x"))}"`;
}

/** workerd's config. It embeds `worker.js`, `engine.wasm` and `config.json` from its own folder. */
export function workerdConfig(settings: WorkerdSettings): string {
  const objects = Object.entries(OBJECT_BINDINGS);
  const bindings = [
    '(name = "MERLON_RUNTIME", text = "serve")',
    '(name = "MERLON_CONFIG", json = embed "config.json")',
    ...[...VARIABLES, ...(settings.variables ?? [])].map(
      (name) => `(name = "${name}", fromEnvironment = "${name}")`,
    ),
    ...objects.map(([name, className]) => `(name = "${name}", durableObjectNamespace = "${className}")`),
    ...settings.bindings,
  ];
  // A namespace's key names its folder, so changing one would orphan what is stored there.
  const namespaces = objects.map(
    ([, name]) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`,
  );
  const modules = [
    '(name = "worker.js", esModule = embed "worker.js")',
    '(name = "engine.wasm", wasm = embed "engine.wasm")',
    ...(settings.hasHooks ? ['(name = "merlon-hooks", esModule = embed "hooks.js")'] : []),
  ];
  const worker = `(name = "merlon", worker = (
    modules = [${modules.join(", ")}],
    compatibilityDate = "${COMPATIBILITY_DATE}",
    bindings = [${bindings.join(",\n      ")}],
    durableObjectNamespaces = [${namespaces.join(",\n      ")}],
    durableObjectStorage = (localDisk = "objects"), cacheApiOutbound = "cache", globalOutbound = "network"))`;
  const services = [
    worker,
    `(name = "cache", cache = (path = ${quoted(settings.cacheFolder)}))`,
    `(name = "objects", disk = (path = ${quoted(settings.objectsFolder)}, writable = true))`,
    '(name = "network", network = (allow = ["public", "private", "local"], tlsOptions = (trustBrowserCas = true)))',
    ...settings.services,
  ];
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [${services.join(",\n  ")}],
  sockets = [
    (name = "http", address = ${quoted(settings.address)}, http = (), service = "merlon"),
    (name = "control", address = "127.0.0.1:0", http = (), service = (name = "merlon", entrypoint = "control"))]);
`;
}
