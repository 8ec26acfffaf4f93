// A new owner's project, bundled as `wrangler deploy` would, with a config for plain workerd beside it.
import { execFileSync } from "node:child_process";
import { globSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { stringify } from "smol-toml";
import { COMPATIBILITY_DATE, quoted } from "../../cli/serve/capnp.ts";
import { folderWith, ROOT } from "../../tests/support/cli.ts";
import { OBJECT_BINDINGS } from "../../worker/storage/bindings.ts";

export interface Deployed {
  capnp: string;
  /** Every file that wrangler would upload. */
  modules: string[];
}

const node = (cwd: string, ...args: string[]) => execFileSync(process.execPath, args, { cwd, stdio: "pipe" });

/** `checkout`, which must be built, stands in for the installed package. */
export function deployMerlon(checkout: string, config: object): Deployed {
  const folder = folderWith();
  const command = join(checkout, "dist/cli/bin.js");
  mkdirSync(join(folder, "node_modules/.bin"), { recursive: true });
  symlinkSync(checkout, join(folder, "node_modules/merlon"));
  symlinkSync(command, join(folder, "node_modules/.bin/merlon"));
  node(folder, command, "init");
  writeFileSync(join(folder, "merlon.toml"), stringify(config));
  return deploy(folder, Object.entries(OBJECT_BINDINGS));
}

export function deployPassThrough(origin: string): Deployed {
  const folder = folderWith({
    "wrangler.toml": `name = "bare"\nmain = "index.js"\ncompatibility_date = "${COMPATIBILITY_DATE}"\n`,
    "index.js": `export default { fetch: (request) => fetch("${origin}" + new URL(request.url).pathname, request) };`,
  });
  return deploy(folder, []);
}

function deploy(folder: string, objects: [binding: string, className: string][]): Deployed {
  node(folder, join(ROOT, "node_modules/wrangler/bin/wrangler.js"), "deploy", "--dry-run", "--outdir", "out");
  const out = join(folder, "out");
  const main = join(out, "index.js");
  const modules = [main, ...globSync(join(out, "*.{wasm,bin,txt,html}"))];
  const kinds = { js: "esModule", wasm: "wasm", bin: "data", txt: "text", html: "text" };
  const embedded = modules.map((path) => {
    const name = quoted(basename(path));
    return `(name = ${name}, ${kinds[path.split(".").at(-1)]} = embed ${name})`;
  });
  const capnp = join(out, "config.capnp");
  writeFileSync(
    capnp,
    `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [
    (name = "main", worker = (compatibilityDate = "${COMPATIBILITY_DATE}", modules = [${embedded}],
      bindings = [${objects.map(([name, className]) => `(name = "${name}", durableObjectNamespace = "${className}")`)}],
      durableObjectNamespaces = [${objects.map(([, name]) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`)}],
      durableObjectStorage = (localDisk = "objects"), cacheApiOutbound = "cache", globalOutbound = "loopback")),
    (name = "cache", cache = (path = ${quoted(folderWith())})),
    (name = "objects", disk = (path = ${quoted(folderWith())}, writable = true)),
    (name = "loopback", network = (allow = ["127.0.0.1/32"]))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`,
  );
  return { capnp, modules };
}

export const sizeOf = (modules: string[], pack: (bytes: Buffer) => Buffer = (bytes) => bytes) =>
  modules.reduce((sum, path) => sum + pack(readFileSync(path)).length, 0);
