import type { Command } from "./command.ts";

interface Entry {
  summary: string;
  /** Commands load on demand, so that each starts without the others' dependencies. */
  load(): Promise<{ command: Command }>;
}

export const COMMANDS = new Map<string, Entry>([
  ["init", { summary: "Write a new project", load: () => import("./commands/init.ts") }],
  ["serve", { summary: "Run Merlon on this machine", load: () => import("./commands/serve.ts") }],
  ["check", { summary: "Check a config and compile its rules", load: () => import("./commands/check.ts") }],
  [
    "import",
    {
      summary: "Turn a Cloudflare ruleset export into merlon.toml",
      load: () => import("./commands/import.ts"),
    },
  ],
  [
    "trace",
    { summary: "Show what each phase does to one request", load: () => import("./commands/trace.ts") },
  ],
  ["test", { summary: "Check a config against your expectations", load: () => import("./commands/test.ts") }],
  ["replay", { summary: "Run a config over an access log", load: () => import("./commands/replay.ts") }],
  ["tune", { summary: "Propose exceptions for false alarms", load: () => import("./commands/tune.ts") }],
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
    "doctor",
    { summary: "Check a running deployment from outside", load: () => import("./commands/doctor.ts") },
  ],
  [
    "purge",
    { summary: "Drop cached copies by URL, tag, prefix or host", load: () => import("./commands/purge.ts") },
  ],
  [
    "clients",
    {
      summary: "List the busiest addresses, ranges, networks or user agents",
      load: () => import("./commands/clients.ts"),
    },
  ],
  [
    "alerts",
    { summary: "List open incidents, or test the webhook", load: () => import("./commands/alerts.ts") },
  ],
  ["ban", { summary: "Ban an address or a range, with no deploy", load: () => import("./commands/ban.ts") }],
  ["unban", { summary: "Lift a ban", load: () => import("./commands/unban.ts") }],
  ["bans", { summary: "List the bans in force", load: () => import("./commands/bans.ts") }],
  [
    "live",
    { summary: "Change lists, rules or the mode, with no deploy", load: () => import("./commands/live.ts") },
  ],
  ["pull", { summary: "Print the live changes as config", load: () => import("./commands/pull.ts") }],
]);
