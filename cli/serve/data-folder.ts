import { existsSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";

export interface DataFolder {
  /** The Cache API's entries. Safe to delete while the server is stopped. */
  cache: string;
  /** Durable Objects: analytics, the purge log, rate limits and keys. */
  objects: string;
  /** In a cluster, this instance's working copies of the objects in the bucket. */
  cluster: string;
  /** What workerd is started from; written anew each time. */
  runtime: string;
  release(): void;
}

const SQLITE_BUSY = 5;

/** Two servers on one folder would each think that they alone write its objects. */
export function claimDataFolder(path: string): DataFolder {
  const [cache, objects, runtime] = [
    resolve(path, "cache"),
    resolve(path, "objects"),
    resolve(path, "runtime"),
  ];
  try {
    const foreign = foreignEntry(path);
    if (foreign)
      throw new Error(`${foreign} is not Merlon's, and could be deleted. Give --data a folder of its own.`);
    for (const folder of [cache, objects, runtime]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    return { cache, objects, cluster: resolve(path, "cluster"), runtime, release: lock(join(path, "lock")) };
  } catch (error) {
    const cause =
      (error as { errcode?: number }).errcode === SQLITE_BUSY
        ? "another `merlon serve` is using it. Give this one its own --data."
        : messageOf(error);
    throw new UserError(`cannot keep data in ${path}: ${cause}`);
  }
}

/** `runtime/` is emptied and `cache/` is trimmed, and many an application has folders of those names. */
function foreignEntry(path: string): string | undefined {
  const wasClaimed =
    statSync(join(path, "lock"), { throwIfNoEntry: false })?.isFile() ||
    ["runtime/config.capnp", "objects/PurgeLog"].some((name) => existsSync(join(path, name)));
  if (wasClaimed) return undefined;
  const inside = (folder: string) =>
    existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];
  // workerd names a cache by its SHA-256. A volume that is mounted there has a lost+found.
  return [...inside(join(path, "runtime")), ...inside(join(path, "cache"))].find(
    (entry) => !/\/cache\/(?:[\da-f]{64}|lost\+found)$/.test(`/${entry}`),
  );
}

/** Node has no file locks but SQLite's. The kernel lifts one however its process ends, and containers share them. */
function lock(file: string): () => void {
  // Some versions of Node warn, as they load the module, that it is experimental.
  const { emitWarning } = process;
  process.emitWarning = () => {};
  const { DatabaseSync } = process.getBuiltinModule("node:sqlite");
  process.emitWarning = emitWarning;
  const database = new DatabaseSync(file);
  try {
    // Nothing is ever written, so this works on a full disk.
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
  } catch (error) {
    database.close();
    throw error;
  }
  return () => database.close();
}
