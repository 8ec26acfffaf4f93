// Starts the two kinds of workerd process: an edge, which answers requests, and the keeper of the Durable Objects.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { ServeSettings } from "../../worker/self-hosted/wire.ts";
import { UserError } from "../command.ts";
import { ENGINE_PATH, PACKAGE_ROOT } from "../package.ts";
import { ownersVariables } from "../variables.ts";
import { type EdgeSettings, edgeConfig, objectsConfig, quoted } from "./capnp.ts";
import type { Cluster } from "./cluster.ts";
import type { DataFolder } from "./data-folder.ts";
import type { Logs } from "./logs.ts";
import type { Site } from "./site.ts";
import { inUrl, type Listener } from "./sockets.ts";
import { startWorkerd, type Workerd, type WorkerdOptions } from "./workerd.ts";

export interface Setting {
  folder: DataFolder;
  host: string;
  listeners: { site: Listener; redirect: Listener | undefined; objects: Listener };
  cluster: Cluster | undefined;
  metrics: boolean;
  logs: Logs;
  /** Ends a process that is still starting. */
  signal: AbortSignal;
}

function readBuilt(name: string): Buffer {
  const path = join(PACKAGE_ROOT, name);
  if (!existsSync(path))
    throw new UserError(`${path} is missing. In a checkout, run \`npm run build\` first.`);
  return readFileSync(path);
}

export class Processes {
  readonly token = randomUUID();
  readonly #setting: Setting;
  /** Read once, so that a reload after an upgrade cannot mix two versions. */
  readonly #code = {
    "worker.js": readBuilt("dist/self-hosted.js"),
    "engine.wasm": readFileSync(ENGINE_PATH),
  };
  readonly #objectsCode = readBuilt("dist/self-hosted/objects.js");
  #isTierFolderTaken = false;

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  /** Removes what an earlier server left. */
  async clear(): Promise<void> {
    const { runtime } = this.#setting.folder;
    for (const name of await readdir(runtime)) await rm(join(runtime, name), { recursive: true });
  }

  async startObjects(): Promise<Workerd> {
    const { folder, cluster, listeners } = this.#setting;
    const objectsFolder = cluster ? folder.cluster : folder.objects;
    await mkdir(objectsFolder, { recursive: true, mode: 0o700 });
    // No reload reaches this process, so it gets every variable that a later config could name.
    const variables = Object.keys(ownersVariables());
    await this.#write({
      "objects.js": this.#objectsCode,
      "objects.capnp": objectsConfig({ objectsFolder, variables, cluster: cluster?.address }),
    });
    return this.#start("objects.capnp", ["objects"], {
      fds: { objects: listeners.objects.fds[0] as number },
      env: { WORKERD_CLUSTER_BUCKET: cluster?.bucket },
    });
  }

  /** One that `waits` holds its requests until it is told to open. */
  async startEdge(site: Site, waits: boolean): Promise<Workerd> {
    const { folder, host, listeners, cluster, metrics, logs } = this.#setting;
    const { site: main, redirect } = listeners;
    const secure = "key.pem" in site.files;
    const sockets = [main, ...(redirect ? [redirect] : [])].flatMap((listener) =>
      listener.fds.map((fd, index) => ({
        name: `${listener.name}-${index}`,
        role: listener === redirect ? ("redirect" as const) : secure ? ("https" as const) : ("http" as const),
        fd,
      })),
    );
    const serve: ServeSettings = {
      accessMark: logs.accessMark,
      metrics,
      waits,
      hasTls: secure,
      ports: redirect && { https: main.port, redirect: redirect.port },
    };
    const alone: EdgeSettings = {
      sockets: [{ name: "http", address: `${inUrl(host)}:${main.port}`, role: "http" }],
      hasHooks: "hooks.js" in site.files,
      variables: site.variables,
      cacheFolder: folder.cache,
      objectsFolder: folder.objects,
      services: site.services,
      bindings: site.bindings,
    };
    const tier = await this.#claimTierFolder();
    try {
      await this.#write({
        ...this.#code,
        ...site.files,
        // Never started from here. It is the same site in one process, for an inspector or a profiler.
        "config.capnp": edgeConfig(alone),
        "edge.capnp": edgeConfig({
          ...alone,
          sockets,
          bindings: [...site.bindings, `(name = "MERLON_SERVE", json = ${quoted(JSON.stringify(serve))})`],
          objectsFolder: tier.path,
          objectsPort: listeners.objects.port,
          cluster: cluster?.address,
        }),
      });
      const edge = await this.#start("edge.capnp", [...sockets.map(({ name }) => name), "control"], {
        fds: Object.fromEntries(sockets.map(({ name, fd }) => [name, fd])),
      });
      return { ...edge, exited: edge.exited.finally(tier.release) };
    } catch (error) {
      await tier.release();
      throw error;
    } finally {
      await rm(join(folder.runtime, "key.pem"), { force: true });
    }
  }

  /** The upper tier's objects run in the edge. While an earlier edge has their files open, the next gets empty ones. */
  async #claimTierFolder(): Promise<{ path: string; release(): Promise<void> }> {
    const { objects, runtime } = this.#setting.folder;
    if (this.#isTierFolderTaken) {
      const path = await mkdtemp(join(runtime, "tier-"));
      // What stays behind is cleared at the next start.
      return { path, release: () => rm(path, { recursive: true, force: true }).catch(() => {}) };
    }
    this.#isTierFolderTaken = true;
    const release = async () => {
      this.#isTierFolderTaken = false;
    };
    return { path: objects, release };
  }

  async #write(files: Site["files"]): Promise<void> {
    for (const [name, content] of Object.entries(files))
      await writeFile(join(this.#setting.folder.runtime, name), content, { mode: 0o600 });
  }

  #start(config: string, sockets: string[], options: WorkerdOptions): Promise<Workerd> {
    const { folder, logs, signal } = this.#setting;
    // With a delay, a process that has been replaced would go on taking connections.
    const env = { ...options.env, MERLON_CONTROL_TOKEN: this.token, WORKERD_SHUTDOWN_DELAY_MS: undefined };
    return startWorkerd(join(folder.runtime, config), sockets, { ...options, env, read: logs.read, signal });
  }
}
