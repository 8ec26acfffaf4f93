import type { Command } from "./command.ts";

interface Entry {
  summary: string;
  /** Commands load on demand, so that each starts without the others' dependencies. */
  load(): Promise<{ command: Command }>;
}

export const COMMANDS = new Map<string, Entry>([
  ["serve", { summary: "Run Merlon on this machine", load: () => import("./commands/serve.ts") }],
  ["check", { summary: "Check a config and compile its rules", load: () => import("./commands/check.ts") }],
  [
    "explain",
    {
      summary: "Read the time and the rule out of a request id",
      load: () => import("./commands/explain.ts"),
    },
  ],
  [
    "eval",
    { summary: "Evaluate each expression on standard input", load: () => import("./commands/eval.ts") },
  ],
  [
    "score",
    {
      summary: "Give the attack score of each value on standard input",
      load: () => import("./commands/score.ts"),
    },
  ],
  [
    "speedtest",
    { summary: "Measure the link to a Merlon site", load: () => import("./commands/speedtest.ts") },
  ],
  [
    "purge",
    { summary: "Drop cached copies by URL, tag, prefix or host", load: () => import("./commands/purge.ts") },
  ],
]);
