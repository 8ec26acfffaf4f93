import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, realpathSync, rmSync } from "node:fs";
import { connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { messageOf } from "../../worker/util/log.ts";
import { UserError } from "../command.ts";

export interface DataFolder {
  /** The Cache API's entries. Safe to delete while the server is stopped. */
  cache: string;
  /** Durable Objects: analytics, the purge log, rate limits and keys. */
  objects: string;
  /** What workerd is started from; written anew each time. */
  runtime: string;
  release(): void;
}

/** Two servers on one folder would each think that they alone write its objects. */
export async function claimDataFolder(path: string): Promise<DataFolder> {
  const [cache, objects, runtime] = [
    resolve(path, "cache"),
    resolve(path, "objects"),
    resolve(path, "runtime"),
  ];
  try {
    for (const folder of [cache, objects, runtime]) mkdirSync(folder, { recursive: true, mode: 0o700 });
    const lock = await lockOn(realpathSync(path));
    return { cache, objects, runtime, release: () => lock.close() };
  } catch (error) {
    throw new UserError(`cannot keep data in ${path}: ${messageOf(error)}`);
  }
}

/** Node has no file locks. A listening socket serves as one, and is lifted however its process ends. */
async function lockOn(folder: string): Promise<Server> {
  const name = `merlon-${createHash("sha256").update(folder).digest("hex").slice(0, 16)}.sock`;
  const address = join(process.platform === "win32" ? "\\\\.\\pipe" : tmpdir(), name);
  const probe = connect(address);
  const held = await once(probe, "connect").then(
    () => true,
    () => false,
  );
  probe.destroy();
  if (held) throw new Error("another `merlon serve` is using it. Give this one its own --data.");
  if (process.platform !== "win32") rmSync(address, { force: true });
  const lock = createServer((socket) => socket.destroy()).unref();
  await once(lock.listen(address), "listening");
  return lock;
}
