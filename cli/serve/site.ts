// Turns the owner's files into what an edge process is started from.
import { once } from "node:events";
import { dirname, resolve } from "node:path";
import { parentPort, Worker, workerData } from "node:worker_threads";
import { applyOverrides } from "../../worker/config/overrides.ts";
import { PHASES, rulesOf } from "../../worker/config/rules.ts";
import type { Config } from "../../worker/config/schema.ts";
import { secretsOf } from "../../worker/config/secrets.ts";
import { geoipBinding } from "../../worker/self-hosted/wire.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import { bundleHooks, hooksPath } from "../config/hooks.ts";
import { loadConfig, locateProblems, parseToml } from "../config/load.ts";
import { readTextFile } from "../text.ts";
import { ownersVariables } from "../variables.ts";
import { siteAssets } from "./assets.ts";
import type { Additions } from "./capnp.ts";
import { originServices } from "./origins.ts";
import { readCertificate, type TlsFiles } from "./tls.ts";
import { type Sources, versionOf } from "./watch.ts";

export interface SiteOptions {
  configPath: string;
  tls?: TlsFiles | undefined;
}

/** All that was read is in here, so a restart runs what last worked, whatever the files hold by then. */
export interface Site extends Additions {
  /** By the name under which workerd's config embeds them. */
  files: Record<string, string | Uint8Array>;
  variables: string[];
  mode: string;
  diskBytes: number;
  certificateExpiry: number | undefined;
  warnings: string[];
}

/** A reading that failed has sources too, since mending one of them is what `--watch` waits for. */
export type Reading = { sources: Sources } & ({ site: Site } | { fault: string });

/** Without its hooks, which esbuild bundles in a process that must not outlive the thread that started it. */
type Unbundled = Reading & { hooks?: string | undefined };

export function readSite(options: SiteOptions): Promise<Reading> {
  return withHooks(readFiles(options), true);
}

/** A large config takes seconds to compile, and all that time this thread must go on reading workerd's output. */
export async function readSiteInThread({ configPath, tls }: SiteOptions): Promise<Reading> {
  const thread = new Worker(import.meta.filename, { workerData: { readSite: { configPath, tls } } });
  try {
    return await withHooks((await once(thread, "message"))[0], false);
  } catch (error) {
    return { sources: new Map([[configPath, versionOf(configPath)]]), fault: messageOf(error) };
  }
}

if (workerData?.readSite) parentPort?.postMessage(readFiles(workerData.readSite));

function readFiles(options: SiteOptions): Unbundled {
  const sources: Sources = new Map();
  try {
    return { sources, ...siteOf(options, (path) => sources.set(path, versionOf(path))) };
  } catch (error) {
    return failed(sources, error);
  }
}

async function withHooks({ hooks, ...reading }: Unbundled, evaluates: boolean): Promise<Reading> {
  if (hooks === undefined || "fault" in reading) return reading;
  const { sources, site } = reading;
  try {
    const note = (path: string) => sources.set(path, versionOf(path));
    site.files["hooks.js"] = await bundleHooks(hooks, [], { note, evaluates });
    return reading;
  } catch (error) {
    return failed(sources, error);
  }
}

function failed(sources: Sources, error: unknown): Reading {
  if (!(error instanceof UserError)) throw error;
  return { sources, fault: error.message };
}

/** `note` is told of each file before it is read, so that no change can fall between the two. */
function siteOf({ configPath, tls }: SiteOptions, note: (path: string) => void) {
  const folder = dirname(configPath);
  for (const path of [configPath, ...Object.values(tls ?? {})]) note(path);
  for (const file of filesNamedIn(parseToml(configPath, readTextFile(configPath))))
    note(resolve(folder, file));

  const { input, config, warnings, geoip } = loadConfig(configPath, "serve", process.env);
  const { mode, defaultRoute, faults } = applyOverrides(config, process.env);
  if (faults.length > 0) throw new UserError(faults.join("\n"));
  const additions = [originsOf(config, defaultRoute.origin, configPath)];
  if (defaultRoute.origin === undefined || Object.values(config.origins).some(({ assets }) => assets))
    additions.push(siteAssets(configPath, note));
  const hooks = config.hooks && hooksPath(configPath, config.hooks);
  const certificate = tls && readCertificate(tls);
  const site: Site = {
    files: {
      "config.json": JSON.stringify(input),
      ...(certificate && { "cert.pem": certificate.cert, "key.pem": certificate.key }),
      ...Object.fromEntries(geoip.map((bytes, index) => [`${index}.mmdb`, bytes])),
    },
    services: additions.flatMap(({ services }) => services),
    bindings: [
      ...additions.flatMap(({ bindings }) => bindings),
      ...geoip.map((_, index) => `(name = "${geoipBinding(index)}", data = embed "${index}.mmdb")`),
    ],
    variables: [
      ...secretsOf(config).map(({ name }) => name),
      ...(hooks ? Object.keys(ownersVariables()) : []),
    ],
    mode,
    diskBytes: config.cache.disk_mb * 2 ** 20,
    certificateExpiry: certificate?.expires,
    warnings: [...warnings, ...(certificate?.warnings ?? [])],
  };
  return { site, hooks };
}

/** The hooks module, and the files of lists, pages and `[geoip]`, even in a config that is not valid. */
function filesNamedIn(value: unknown, key = ""): string[] {
  if (typeof value === "string") return ["file", "files", "hooks"].includes(key) ? [value] : [];
  if (Array.isArray(value)) return value.flatMap((item) => filesNamedIn(item, key));
  return Object.entries(value ?? {}).flatMap(([name, item]) => filesNamedIn(item, name));
}

function originsOf(config: Config, defaultOrigin: string | undefined, configPath: string): Additions {
  const named = [defaultOrigin, ...config.routes.map(({ origin }) => origin)];
  const unreachable = Object.entries(config.origins)
    .filter(([name, { service }]) => service !== undefined && named.includes(name))
    .map(([name]) => ({
      path: ["origins", name, "service"],
      message: "`merlon serve` has no service bindings, so every request for this pool would fail",
      hint: "Give the pool `urls`.",
    }));
  if (unreachable.length > 0)
    throw new UserError(
      locateProblems(unreachable, "error", configPath, readTextFile(configPath)).join("\n"),
    );
  return originServices({
    pools: config.origins,
    named,
    overrides: rulesOf(config.rules, PHASES.origin, "route").map(
      (rule) => rule.action_parameters.origin ?? {},
    ),
  });
}
