// workerd keeps each cache entry as a file, and sets no limit on them.
import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { messageOf } from "../../worker/util/log.ts";

/** Trimming goes this far below the limit, so that it is not needed again at once. */
const TRIM_TO = 0.8;
const SHORTEST_PAUSE_MS = 1000;
/** The pause is this many times the last scan, which keeps scanning a large cache to a few percent of a core. */
const PAUSE_PER_SCAN = 20;
const FILES_AT_ONCE = 64;

interface CacheFile {
  path: string;
  bytes: number;
  usedAt: number;
}

/** Keeps the folder under `maxBytes` until the returned function is called. */
export function limitDiskCache(folder: string, maxBytes: number): () => void {
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;
  async function sweep(): Promise<void> {
    const started = performance.now();
    await trimDiskCache(folder, maxBytes).catch((error) => {
      console.error(`merlon: the disk cache could not be trimmed: ${messageOf(error)}`);
    });
    const pause = Math.max(SHORTEST_PAUSE_MS, (performance.now() - started) * PAUSE_PER_SCAN);
    if (!stopped) timer = setTimeout(sweep, pause).unref();
  }
  void sweep();
  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}

/** Removes the least recently used files, if the folder is over its limit. */
async function trimDiskCache(folder: string, maxBytes: number): Promise<void> {
  const files = await filesIn(folder);
  let total = files.reduce((sum, { bytes }) => sum + bytes, 0);
  if (total <= maxBytes) return;
  for (const { path, bytes } of files.sort((a, b) => a.usedAt - b.usedAt)) {
    if (total <= maxBytes * TRIM_TO) break;
    await rm(path, { force: true });
    total -= bytes;
  }
}

async function filesIn(folder: string): Promise<CacheFile[]> {
  const entries = await readdir(folder, { recursive: true, withFileTypes: true });
  const paths = entries
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => join(parentPath, name));
  const files: CacheFile[] = [];
  for (let start = 0; start < paths.length; start += FILES_AT_ONCE) {
    // workerd may replace or remove a file at any moment.
    const results = await Promise.allSettled(paths.slice(start, start + FILES_AT_ONCE).map(describe));
    files.push(...results.flatMap((result) => (result.status === "fulfilled" ? [result.value] : [])));
  }
  return files;
}

async function describe(path: string): Promise<CacheFile> {
  const { size, blocks, atimeMs, mtimeMs } = await stat(path);
  return { path, bytes: Math.max(size, blocks * 512), usedAt: Math.max(atimeMs, mtimeMs) };
}
