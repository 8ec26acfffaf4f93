import type { Command } from "./command.ts";

interface Entry {
  summary: string;
  /** Commands load on demand, so that each starts without the others' dependencies. */
  load(): Promise<{ command: Command }>;
}

export const COMMANDS = new Map<string, Entry>([]);
