import { randomUUID } from "node:crypto";
import { copyFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { applyOverrides } from "../../worker/config/overrides.ts";
import { PHASES, rulesOf } from "../../worker/config/rules.ts";
import type { Config } from "../../worker/config/schema.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { bundleHooks, hooksPath } from "../config/hooks.ts";
import type { LoadedConfig } from "../config/load.ts";
import { ENGINE_PATH, PACKAGE_ROOT } from "../package.ts";
import { ownersVariables } from "../variables.ts";
import { siteAssets } from "./assets.ts";
import { type Additions, workerdConfig } from "./capnp.ts";
import { claimDataFolder } from "./data-folder.ts";
import { limitDiskCache } from "./disk-cache.ts";
import { originServices } from "./origins.ts";
import { startWorkerd } from "./workerd.ts";

const FLUSH_DEADLINE_MS = 10_000;

export interface ServerOptions {
  configPath: string;
  host: string;
  port: number;
  data: string;
}

export interface Server {
  url: string;
  mode: string;
  /** Resolves, to how it ended, if workerd ends. */
  exited: Promise<string>;
  /** Stores what is held in memory, lets requests in flight finish, and ends workerd. */
  stop(): Promise<void>;
}

export async function startServer({ input, config }: LoadedConfig, options: ServerOptions): Promise<Server> {
  const { mode, defaultRoute, faults } = applyOverrides(config, process.env);
  if (faults.length > 0) throw new UserError(faults.join("\n"));
  const origins = originAdditions(config, defaultRoute.origin, options.configPath);
  const host = options.host.includes(":") ? `[${options.host}]` : options.host;
  const hooks = config.hooks && (await bundleHooks(hooksPath(options.configPath, config.hooks)));
  await checkAddress(options);

  const folder = await claimDataFolder(options.data);
  const runtimeFile = (name: string) => join(folder.runtime, name);
  copyFileSync(join(PACKAGE_ROOT, "dist/self-hosted.js"), runtimeFile("worker.js"));
  copyFileSync(ENGINE_PATH, runtimeFile("engine.wasm"));
  writeFileSync(runtimeFile("config.json"), JSON.stringify(input));
  if (hooks) writeFileSync(runtimeFile("hooks.js"), hooks);
  writeFileSync(
    runtimeFile("config.capnp"),
    workerdConfig({
      address: `${host}:${options.port}`,
      hasHooks: Boolean(hooks),
      variables: hooks ? Object.keys(ownersVariables()) : [],
      cacheFolder: folder.cache,
      objectsFolder: folder.objects,
      services: origins.flatMap(({ services }) => services),
      bindings: origins.flatMap(({ bindings }) => bindings),
    }),
  );

  const controlToken = randomUUID();
  const workerd = await startWorkerd(runtimeFile("config.capnp"), ["http", "control"], {
    MERLON_CONTROL_TOKEN: controlToken,
  });
  const stopTrimming = limitDiskCache(folder.cache, config.cache.disk_mb * 2 ** 20);
  const exited = workerd.exited.finally(stopTrimming).finally(folder.release);

  async function stop(): Promise<void> {
    try {
      const flush = {
        method: "POST",
        headers: { authorization: controlToken },
        signal: AbortSignal.timeout(FLUSH_DEADLINE_MS),
      };
      const { ok, status } = await fetch(`http://127.0.0.1:${workerd.ports.control}/`, flush);
      if (!ok) throw new Error(`the Worker answered ${status}`);
    } catch (error) {
      console.error(`merlon: the last analytics could not be stored: ${messageOf(error)}`);
    }
    await workerd.stop();
    await exited;
  }

  return { url: `http://${host}:${workerd.ports.http}`, mode, exited, stop };
}

/** workerd would report a busy port with a C++ stack trace. */
function checkAddress({ host, port }: ServerOptions): Promise<unknown> {
  const causes: Record<string, string> = {
    EADDRINUSE: "the port is in use. Choose another with --port.",
    EACCES: "this user may not open that port.",
    EADDRNOTAVAIL: "this machine has no such address.",
  };
  return new Promise((resolve, reject) => {
    const probe = createServer()
      .on("error", ({ code = "", message }: NodeJS.ErrnoException) =>
        reject(new UserError(`cannot listen on ${host}:${port}: ${causes[code] ?? message}`)),
      )
      .listen(port, host, () => probe.close(resolve));
  });
}

function originAdditions(config: Config, defaultOrigin: string | undefined, configPath: string): Additions[] {
  const servers = originServices({
    pools: config.origins,
    named: [defaultOrigin, ...config.routes.map(({ origin }) => origin)],
    overrides: rulesOf(config.rules, PHASES.origin, "route").map(
      (rule) => rule.action_parameters.origin ?? {},
    ),
  });
  const usesAssets =
    defaultOrigin === undefined || Object.values(config.origins).some(({ assets }) => assets);
  return usesAssets ? [servers, siteAssets(configPath)] : [servers];
}
