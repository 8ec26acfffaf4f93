// workerd keeps each cache entry as a file, in a folder for each cache, and sets no limit on them.
import { type FSWatcher, watch } from "node:fs";
import { lstat, readdir, rm, statfs } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../worker/util/log.ts";

const MB = 2 ** 20;
/** Trimming goes this far below the limit, so that it is not needed again at once. */
const TRIM_TO = 0.9;
/** Other programs fill the volume too, and they send no events. */
const CHECK_EVERY_MS = 1000;
/** The kernel drops events that are not read in time. */
const RESCAN_EVERY_MS = 600_000;
const FILES_AT_ONCE = 64;

interface Entry {
  bytes: number;
  usedAt: number;
}

/** What the cache leaves free on its volume, for the Durable Objects and the next start. */
const reserveOf = (volumeBytes: number) => Math.min(Math.max(volumeBytes / 10, 16 * MB), 256 * MB);

/** Counts the files once, and then follows the folder's events, so that the work grows with writes and not with files. */
export class DiskCap {
  maxBytes: number;
  bytes = 0;
  readonly #folder: string;
  readonly #report: (message: string) => void;
  /** By path within the folder; the next to be removed comes first. */
  #entries = new Map<string, Entry>();
  readonly #watchers = new Map<string, FSWatcher>();
  readonly #changed = new Set<string>();
  readonly #timers: NodeJS.Timeout[] = [];
  #checking: Promise<void> | undefined;
  #lastFault = "";
  #stopped = false;

  constructor(folder: string, maxBytes: number, report: (message: string) => void) {
    this.#folder = folder;
    this.maxBytes = maxBytes;
    this.#report = report;
  }

  /** Resolves at once, unless the volume is too full to start on, and then once the cache has made room. */
  async start(): Promise<void> {
    const counted = this.#rescan();
    this.#timers.push(
      setInterval(() => this.#check(), CHECK_EVERY_MS),
      setInterval(() => this.#rescan(), RESCAN_EVERY_MS),
    );
    if ((await this.#shortfall()) <= 0) return;
    await counted;
    await this.#checking;
    await this.#check();
  }

  stop(): void {
    this.#stopped = true;
    for (const timer of this.#timers) clearInterval(timer);
    for (const watcher of this.#watchers.values()) watcher.close();
  }

  async #rescan(): Promise<void> {
    const isFirst = this.#entries.size === 0;
    for (const watcher of this.#watchers.values()) watcher.close();
    this.#watchers.clear();
    await this.#scan("").catch((error) => this.#fail(error));
    if (isFirst) this.#entries = new Map([...this.#entries].sort(([, a], [, b]) => a.usedAt - b.usedAt));
  }

  async #scan(folder: string): Promise<void> {
    if (this.#stopped) return;
    const path = join(this.#folder, folder);
    try {
      const watcher = watch(path, (_, name) => {
        if (name) this.#changed.add(join(folder, name));
        void this.#check();
      });
      this.#watchers.set(
        folder,
        watcher.on("error", (error) => this.#fail(error)),
      );
    } catch (error) {
      this.#fail(error);
    }
    await this.#noteAll((await readdir(path)).map((name) => join(folder, name)));
  }

  async #noteAll(paths: string[]): Promise<void> {
    for (let start = 0; start < paths.length && !this.#stopped; start += FILES_AT_ONCE)
      await Promise.all(paths.slice(start, start + FILES_AT_ONCE).map((path) => this.#note(path)));
  }

  /** Brings one path's entry up to date. A file that has been written or read since goes to the back. */
  async #note(path: string): Promise<void> {
    // workerd may replace or remove a file at any moment.
    const found = await lstat(join(this.#folder, path)).catch(() => undefined);
    if (found?.isDirectory()) return this.#watchers.has(path) ? undefined : this.#scan(path);
    const usedAt = found && Math.max(found.atimeMs, found.mtimeMs);
    if (usedAt !== undefined && usedAt === this.#entries.get(path)?.usedAt) return;
    this.#forget(path);
    if (!found) {
      this.#watchers.get(path)?.close();
      this.#watchers.delete(path);
      return;
    }
    const bytes = Math.max(found.size, found.blocks * 512);
    this.#entries.set(path, { bytes, usedAt: usedAt as number });
    this.bytes += bytes;
  }

  #forget(path: string): void {
    this.bytes -= this.#entries.get(path)?.bytes ?? 0;
    this.#entries.delete(path);
  }

  #check(): Promise<void> {
    this.#checking ??= this.#trim()
      .catch((error) => this.#fail(error))
      .finally(() => {
        this.#checking = undefined;
        if (this.#changed.size > 0 && !this.#stopped) void this.#check();
      });
    return this.#checking;
  }

  async #trim(): Promise<void> {
    const changed = [...this.#changed];
    this.#changed.clear();
    await this.#noteAll(changed);
    const limit = Math.min(this.maxBytes, this.bytes - (await this.#shortfall()));
    if (this.bytes <= limit) return;
    // A file that has been read since it was counted is spared, for one round.
    for (let spare = this.#entries.size; this.bytes > limit * TRIM_TO && this.#entries.size > 0; ) {
      if (this.#stopped) return;
      const oldest = this.#oldest(this.bytes - limit * TRIM_TO);
      await Promise.all(oldest.map(([path, entry]) => this.#evict(path, entry, spare-- > 0)));
    }
  }

  #oldest(bytes: number): [string, Entry][] {
    const oldest: [string, Entry][] = [];
    let needed = bytes;
    for (const pair of this.#entries) {
      oldest.push(pair);
      needed -= pair[1].bytes;
      if (needed <= 0 || oldest.length === FILES_AT_ONCE) break;
    }
    return oldest;
  }

  async #evict(path: string, entry: Entry, maySpare: boolean): Promise<void> {
    await this.#note(path);
    if (maySpare && this.#entries.get(path) !== entry) return;
    this.#forget(path);
    await rm(join(this.#folder, path), { force: true });
  }

  /** How far the volume's free space is below the reserve. */
  async #shortfall(): Promise<number> {
    const { blocks, bavail, bsize } = await statfs(this.#folder);
    // Some file systems do not say how large they are.
    return blocks === 0 ? Number.NEGATIVE_INFINITY : reserveOf(blocks * bsize) - bavail * bsize;
  }

  #fail(error: unknown): void {
    const fault = messageOf(error);
    if (fault !== this.#lastFault) this.#report(`merlon: the disk cache may grow past its limit: ${fault}`);
    this.#lastFault = fault;
  }
}
