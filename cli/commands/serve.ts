import { dirname, join } from "node:path";
import { defineCommand, UserError, wholeNumber } from "../command.ts";
import { CONFIG_OPTION, loadConfig } from "../config/load.ts";
import { warnOfIgnoredEntry } from "../init/entry.ts";
import { startServer } from "../serve/server.ts";

export const command = defineCommand({
  help: `
Usage: merlon serve [--config FILE] [--port N] [--host ADDRESS] [--data DIR]

Runs Merlon on this machine under workerd. Log lines go to standard output as JSON.
On SIGTERM or Ctrl-C it stores its analytics, lets requests finish for up to 10 s, and exits.

  -c, --config FILE   Default: merlon.toml
  --port N            Default: 8787. 0 picks a free one
  --host ADDRESS      Default: 127.0.0.1. Use 0.0.0.0 to accept other machines
  --data DIR          The cache and stored data. Default: .merlon/data beside the config

Environment: MERLON_ADMIN_TOKEN opens the dashboard and API. MERLON_MODE and MERLON_ORIGIN override the file.

Example:
  MERLON_MODE=observe merlon serve --config merlon.toml --port 8080`,
  options: {
    ...CONFIG_OPTION,
    port: { type: "string", default: "8787" },
    host: { type: "string", default: "127.0.0.1" },
    data: { type: "string" },
  },

  async run({ config: configPath, port, host, data = join(dirname(configPath), ".merlon/data") }) {
    const signalled = new Promise<undefined>((resolve) => {
      for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, () => resolve(undefined));
    });
    const loaded = loadConfig(configPath, "serve");
    for (const warning of [...loaded.warnings, warnOfIgnoredEntry(configPath)])
      if (warning) console.error(warning);
    const server = await startServer(loaded, {
      configPath,
      host,
      port: wholeNumber("port", port, 0, 65_535),
      data,
    });
    console.error(`merlon: listening on ${server.url} in ${server.mode} mode`);

    const crash = await Promise.race([signalled, server.exited]);
    if (crash !== undefined) throw new UserError(`merlon: workerd ended by itself (${crash}).`);
    await server.stop();
    return 0;
  },
});
