// `--watch` polls, since events do not follow a path across an editor's rename, a moved symbolic link or a mounted volume.
import { statSync } from "node:fs";

const POLL_MS = 250;

/** The version of each file that was read, by its path. */
export type Sources = Map<string, string>;

export function versionOf(path: string): string {
  try {
    const { ino, size, ctimeMs } = statSync(path);
    return `${ino} ${size} ${ctimeMs}`;
  } catch {
    return "unreadable";
  }
}

/** Calls `reload` when files differ from what was read and have stopped changing. Returns the way to end that. */
export function watchSources(sources: () => Sources, reload: () => Promise<unknown>): () => void {
  let previous = "";
  let reloading = false;
  const timer = setInterval(async () => {
    if (reloading) return;
    const read = sources();
    const now = [...read.keys()].map(versionOf).join();
    const isSettled = now === previous;
    previous = now;
    if (!isSettled || now === [...read.values()].join()) return;
    reloading = true;
    await reload();
    reloading = false;
  }, POLL_MS);
  return () => clearInterval(timer);
}
