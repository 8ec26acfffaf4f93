import { counted } from "../printable.ts";

const REDRAW_MS = 100;
const BAR_WIDTH = 24;
const CLEAR_LINE = "\r\x1b[K";

export interface Progress {
  update(bytes: number, requests: number): void;
  clear(): void;
}

/** Draws only on a terminal. `totalBytes` is undefined for a pipe, whose length nobody knows. */
export function createProgress(
  output: Pick<NodeJS.WriteStream, "isTTY" | "write">,
  totalBytes: number | undefined,
): Progress {
  let drawnAt: number | undefined;
  return {
    update(bytes, requests) {
      if (!output.isTTY || (drawnAt !== undefined && performance.now() - drawnAt < REDRAW_MS)) return;
      drawnAt = performance.now();
      const extent = totalBytes ? bar(Math.min(1, bytes / totalBytes)) : `${(bytes / 1e6).toFixed(1)} MB`;
      output.write(`${CLEAR_LINE}${extent}  ${counted(requests, "request")}`);
    },
    clear() {
      if (drawnAt !== undefined) output.write(CLEAR_LINE);
    },
  };
}

function bar(fraction: number): string {
  const filled = "#".repeat(Math.round(fraction * BAR_WIDTH));
  return `[${filled.padEnd(BAR_WIDTH, "-")}] ${Math.floor(fraction * 100)}%`;
}
