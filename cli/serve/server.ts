// `merlon serve`: the sockets, the data folder and the logs, which last, around the processes, which come and go.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SupervisorFigures } from "../../worker/self-hosted/wire.ts";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";
import type { Cluster } from "./cluster.ts";
import { claimDataFolder } from "./data-folder.ts";
import { DiskCap } from "./disk-cache.ts";
import { Logs } from "./logs.ts";
import { Processes } from "./processes.ts";
import { readSite, readSiteInThread, type SiteOptions } from "./site.ts";
import { inUrl, type Listener, openSockets } from "./sockets.ts";
import { Supervisor } from "./supervisor.ts";
import { watchSources } from "./watch.ts";

const FIGURES_EVERY_MS = 1000;

export interface ServerOptions extends SiteOptions {
  host: string;
  port: number;
  data: string;
  redirectPort?: number | undefined;
  accessLog?: string | undefined;
  metrics?: boolean | undefined;
  watch?: boolean | undefined;
  drainSeconds?: number;
  cluster?: Cluster | undefined;
  /** Gives up a start that is under way. */
  signal?: AbortSignal;
}

export interface Server {
  url: string;
  /** Reads the files again. Never rejects: a fault is reported, and the old config goes on. */
  reload(): Promise<void>;
  /** Stores what is held in memory, lets requests in flight finish, and ends workerd. */
  stop(): Promise<void>;
}

/** Resolves once it is serving, and has said so. */
export async function startServer(options: ServerOptions): Promise<Server> {
  const undo: (() => unknown)[] = [];
  async function stop(): Promise<void> {
    for (let step = undo.pop(); step; step = undo.pop()) await step();
  }
  try {
    return { ...(await assemble(options, (step) => undo.push(step))), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

async function assemble(options: ServerOptions, atEnd: (step: () => unknown) => void) {
  const { host, port, redirectPort, cluster, metrics = false, drainSeconds = 10 } = options;
  const first = await readSite(options);
  if ("fault" in first) throw new UserError(first.fault);
  const logs = new Logs(options.accessLog);
  atEnd(() => logs.close());
  first.site.warnings.forEach(logs.say);

  const sockets = await openSockets([
    { name: "objects", host: "127.0.0.1", port: 0 },
    { name: "site", host, port, option: "--port" },
    ...(redirectPort === undefined
      ? []
      : [{ name: "redirect", host, port: redirectPort, option: "--redirect-port" }]),
  ]);
  atEnd(sockets.close);
  const [objects, site, redirect] = sockets.listeners as [Listener, Listener, Listener?];
  const folder = claimDataFolder(options.data);
  atEnd(folder.release);
  if (cluster && !existsSync(folder.cluster) && existsSync(join(folder.objects, "PurgeLog")))
    logs.say(`merlon: warning: a cluster keeps its data in the bucket. ${folder.objects} is left unused.`);
  const disk = new DiskCap(folder.cache, first.site.diskBytes, logs.say);
  atEnd(() => disk.stop());
  await disk.start();

  const stopping = new AbortController();
  const signal = AbortSignal.any([stopping.signal, ...(options.signal ? [options.signal] : [])]);
  const listeners = { objects, site, redirect };
  const processes = new Processes({ folder, host, listeners, cluster, metrics, logs, signal });
  await processes.clear();
  const supervisor = new Supervisor(first.site, processes, logs.say, signal);
  atEnd(() => {
    stopping.abort();
    return supervisor.stop(drainSeconds * 1000, sockets.refuse);
  });
  await supervisor.start();

  let { sources } = first;
  let lastReloadOk = true;
  const reloads = { ok: 0, failed: 0 };
  const reload = oneAtATime(async () => {
    if (signal.aborted) return;
    const reading = await readSiteInThread(options);
    sources = reading.sources;
    let outcome: string;
    try {
      if ("fault" in reading) throw new UserError(reading.fault);
      reading.site.warnings.forEach(logs.say);
      await supervisor.replace(reading.site);
      disk.maxBytes = reading.site.diskBytes;
      [lastReloadOk, outcome] = [
        true,
        `merlon: reloaded ${options.configPath}, in ${reading.site.mode} mode`,
      ];
    } catch (error) {
      if (signal.aborted) return;
      [lastReloadOk, outcome] = [
        false,
        `${messageOf(error)}\nmerlon: the reload failed, and the old config goes on.`,
      ];
    }
    reloads[lastReloadOk ? "ok" : "failed"]++;
    await sendFigures();
    logs.say(outcome);
  });

  async function sendFigures(): Promise<void> {
    if (!metrics) return;
    const figures: SupervisorFigures = {
      reloads,
      lastReloadOk,
      restarts: supervisor.restarts,
      droppedLines: logs.dropped(),
      cacheBytes: disk.bytes,
      certificateExpiry: supervisor.site.certificateExpiry,
    };
    await supervisor.update({ supervisor: figures });
  }
  await sendFigures();
  const timer = metrics ? setInterval(sendFigures, FIGURES_EVERY_MS) : undefined;
  atEnd(() => clearInterval(timer));
  if (options.watch) atEnd(watchSources(() => sources, reload));

  const url = `${options.tls ? "https" : "http"}://${inUrl(host)}:${site.port}`;
  if (redirect) logs.say(`merlon: redirecting from http://${inUrl(host)}:${redirect.port}`);
  logs.say(`merlon: listening on ${url} in ${first.site.mode} mode`);
  return { url, reload };
}

/** Calls that come while one is under way share the next. */
function oneAtATime(work: () => Promise<void>): () => Promise<void> {
  let last = Promise.resolve();
  let waiting: Promise<void> | undefined;
  return () => {
    waiting ??= last.then(() => {
      waiting = undefined;
      return work();
    });
    last = waiting;
    return waiting;
  };
}
