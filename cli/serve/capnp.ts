// workerd's configs. Each embeds files from its own folder.
import { EDGE_OBJECTS } from "../../worker/self-hosted/wire.ts";
import { OBJECT_BINDINGS } from "../../worker/storage/bindings.ts";
import { merlonVariables } from "../variables.ts";

export const COMPATIBILITY_DATE = "2026-12-01";

/** Services and bindings to add to the Worker's own, each as Cap'n Proto text. */
export interface Additions {
  services: string[];
  bindings: string[];
}

interface ProcessSettings {
  /** The names of the owner's own environment variables that the Worker may read. */
  variables?: string[];
  objectsFolder: string;
  /** Where this instance listens for the others, if it is one of a cluster. */
  cluster?: string | undefined;
}

export interface EdgeSettings extends ProcessSettings, Additions {
  /** The public sockets. One that is inherited needs no address. */
  sockets: { name: string; address?: string; role: "http" | "https" | "redirect" }[];
  /** Whether there is a `hooks.js` to embed. */
  hasHooks?: boolean;
  cacheFolder: string;
  /** The port of the process that keeps the Durable Objects. Without one, this process keeps them itself. */
  objectsPort?: number;
}

const RPC = 'http = (capnpConnectHost = "objects")';
const TLS = 'tlsOptions = (keypair = (privateKey = embed "key.pem", certificateChain = embed "cert.pem"))';

/** A Cap'n Proto string. */
export function quoted(text: string): string {
  return `"${text.replace(/["\\\p{Cc}]/gu, (character) => encodeURIComponent(character).replaceAll("%", "\\x"))}"`;
}

/** The process that answers requests. */
export function edgeConfig(settings: EdgeSettings): string {
  const { objectsPort } = settings;
  const remote = objectsPort !== undefined;
  const services = servicesOf(settings, (binding) => !remote || EDGE_OBJECTS.includes(binding), {
    modules: [
      '(name = "worker.js", esModule = embed "worker.js")',
      '(name = "engine.wasm", wasm = embed "engine.wasm")',
      ...(settings.hasHooks ? ['(name = "merlon-hooks", esModule = embed "hooks.js")'] : []),
    ],
    bindings: [
      '(name = "MERLON_CONFIG", json = embed "config.json")',
      ...(remote ? ['(name = "MERLON_OBJECTS", service = "keeper")'] : []),
      ...settings.bindings,
    ],
    more: 'cacheApiOutbound = "cache"',
  });
  const sockets = settings.sockets.map(({ name, address, role }) => {
    const fields = [
      `name = "${name}"`,
      ...(address ? [`address = ${quoted(address)}`] : []),
      role === "https" ? `https = (${TLS})` : "http = ()",
      role === "redirect" ? 'service = (name = "merlon", entrypoint = "redirect")' : 'service = "merlon"',
    ];
    return `(${fields.join(", ")})`;
  });
  return configOf(
    [
      ...services,
      `(name = "cache", cache = (path = ${quoted(settings.cacheFolder)}))`,
      ...(remote ? [`(name = "keeper", external = (address = "127.0.0.1:${objectsPort}", ${RPC}))`] : []),
      ...settings.services,
    ],
    [
      ...sockets,
      '(name = "control", address = "127.0.0.1:0", http = (), service = (name = "merlon", entrypoint = "control"))',
    ],
  );
}

/** The process that keeps the Durable Objects. It inherits its one socket. */
export function objectsConfig(settings: ProcessSettings): string {
  const services = servicesOf(settings, (binding) => !EDGE_OBJECTS.includes(binding), {
    modules: ['(name = "objects.js", esModule = embed "objects.js")'],
    bindings: [],
  });
  // workerd reads the bucket and the key from its environment.
  const cluster = settings.cluster && `cluster = (address = ${quoted(settings.cluster)})`;
  return configOf(services, [`(name = "objects", ${RPC}, service = "merlon")`], cluster);
}

function servicesOf(
  { variables = [], objectsFolder, cluster }: ProcessSettings,
  keeps: (binding: string) => boolean,
  worker: { modules: string[]; bindings: string[]; more?: string },
): string[] {
  const objects = Object.entries(OBJECT_BINDINGS).filter(([binding]) => keeps(binding));
  // Passed through the environment, so that no secret is written to disk.
  const names = new Set(["MERLON_ADMIN_TOKEN", "MERLON_CONTROL_TOKEN", ...merlonVariables(), ...variables]);
  const bindings = [
    `(name = "MERLON_RUNTIME", text = "${cluster ? "cluster" : "serve"}")`,
    ...[...names].map((name) => `(name = "${name}", fromEnvironment = "${name}")`),
    ...objects.map(([name, className]) => `(name = "${name}", durableObjectNamespace = "${className}")`),
    ...worker.bindings,
  ];
  // A namespace's key names its folder, so changing one would orphan what is stored there.
  const namespaces = objects.map(
    ([, name]) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`,
  );
  return [
    `(name = "merlon", worker = (
    modules = [${worker.modules.join(", ")}],
    compatibilityDate = "${COMPATIBILITY_DATE}",
    bindings = [${bindings.join(",\n      ")}],
    durableObjectNamespaces = [${namespaces.join(",\n      ")}],
    durableObjectStorage = (localDisk = "objects"), globalOutbound = "network"${worker.more ? `, ${worker.more}` : ""}))`,
    `(name = "objects", disk = (path = ${quoted(objectsFolder)}, writable = true))`,
    '(name = "network", network = (allow = ["public", "private", "local"], tlsOptions = (trustBrowserCas = true)))',
  ];
}

function configOf(services: string[], sockets: string[], more?: string): string {
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [${services.join(",\n  ")}],
  sockets = [${sockets.join(",\n    ")}]${more ? `,\n  ${more}` : ""});
`;
}
