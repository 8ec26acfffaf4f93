import { once } from "node:events";
import { dirname, join } from "node:path";
import { defineCommand, UserError, wholeNumber } from "../command.ts";
import { CONFIG_OPTION } from "../config/load.ts";
import { warnOfIgnoredEntry } from "../init/entry.ts";
import { clusterOf } from "../serve/cluster.ts";
import { startServer } from "../serve/server.ts";

export const command = defineCommand({
  help: `
Usage: merlon serve [--config FILE] [--port N] [--host ADDRESS] [--data DIR] [options]

Runs Merlon on this machine under workerd. Log lines go to standard output as JSON.
SIGHUP reloads the config and its files. If they are bad it says why, and the old ones go on.
On SIGTERM or Ctrl-C it stores its analytics, lets requests finish, and exits.

  -c, --config FILE         Default: merlon.toml
  --port N                  Default: 8787. 0 picks a free one
  --host ADDRESS            Default: 127.0.0.1. Use 0.0.0.0 to accept other machines, or :: for IPv6 too
  --data DIR                The cache and stored data. Default: .merlon/data beside the config
  --watch                   Reload when the config, a file that it names or the certificate changes
  --drain SECONDS           How long requests may take to finish when it stops. Default: 10
  --tls-cert FILE           Speak HTTPS, with this PEM certificate chain
  --tls-key FILE            The certificate's private key
  --redirect-port N         With a certificate: redirect plain HTTP on this port to HTTPS
  --access-log FILE         Append a line of JSON for each request, which merlon replay reads. - is standard output
  --metrics                 Serve Prometheus metrics at /_merlon/api/metrics, to either token
  --cluster-address H:P     Experimental: join a cluster, and listen here for its other instances
  --cluster-bucket URL      The cluster's bucket, as s3://bucket/prefix

Environment: MERLON_ADMIN_TOKEN opens the dashboard and API, and MERLON_READ_TOKEN opens them for reading.
MERLON_MODE and MERLON_ORIGIN override the file.

Example:
  MERLON_MODE=observe merlon serve --config merlon.toml --port 8080`,
  options: {
    ...CONFIG_OPTION,
    port: { type: "string", default: "8787" },
    host: { type: "string", default: "127.0.0.1" },
    data: { type: "string" },
    watch: { type: "boolean" },
    drain: { type: "string", default: "10" },
    "tls-cert": { type: "string" },
    "tls-key": { type: "string" },
    "redirect-port": { type: "string" },
    "access-log": { type: "string" },
    metrics: { type: "boolean" },
    "cluster-address": { type: "string" },
    "cluster-bucket": { type: "string" },
  },

  async run({ config: configPath, host, watch, metrics, ...values }) {
    const { "tls-cert": cert, "tls-key": key, "redirect-port": redirectPort } = values;
    // As when a script passes a variable that is not set. An empty --data would be the current folder.
    const [empty] = Object.entries({ host, ...values }).find(([, value]) => value === "") ?? [];
    if (empty) throw new UserError(`--${empty} is empty. Give it a value, or leave it out.`);
    if (/^\[|\/|^[^:]*:\d+$/.test(host))
      throw new UserError(
        `--host takes an address alone, such as 0.0.0.0 or ::, not "${host}". The port goes in --port.`,
      );
    if (redirectPort === values.port && redirectPort !== "0")
      throw new UserError("--redirect-port must differ from --port, which speaks HTTPS.");
    if ((cert === undefined) !== (key === undefined))
      throw new UserError("--tls-cert and --tls-key go together.");
    if (redirectPort !== undefined && cert === undefined)
      throw new UserError("--redirect-port needs --tls-cert and --tls-key, since it redirects to HTTPS.");
    if (metrics && !process.env.MERLON_READ_TOKEN?.trim() && !process.env.MERLON_ADMIN_TOKEN?.trim())
      throw new UserError("--metrics needs MERLON_READ_TOKEN, since the metrics are served only to a token.");

    const stopping = new AbortController();
    const stopped = once(stopping.signal, "abort");
    for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stopping.abort());
    // logrotate may send this out of habit, and Node would open its inspector.
    process.on("SIGUSR1", () => {});
    process.on("SIGHUP", () => void starting.then((server) => server.reload()).catch(() => {}));
    const starting = startServer({
      configPath,
      host,
      port: wholeNumber("port", values.port, 0, 65_535),
      data: values.data ?? join(dirname(configPath), ".merlon/data"),
      watch,
      drainSeconds: wholeNumber("drain", values.drain, 0, 3600),
      tls: cert === undefined || key === undefined ? undefined : { cert, key },
      redirectPort:
        redirectPort === undefined ? undefined : wholeNumber("redirect-port", redirectPort, 0, 65_535),
      accessLog: values["access-log"],
      metrics,
      cluster: clusterOf(values["cluster-address"], values["cluster-bucket"]),
      signal: stopping.signal,
    });
    const warning = warnOfIgnoredEntry(configPath);
    if (warning) console.error(warning);
    if (/\bmerlon\b/.test(process.env.npm_lifecycle_script ?? ""))
      console.error(`merlon: to reload, run \`kill -HUP ${process.pid}\`. npm does not pass that signal on.`);

    const server = await starting.catch((error) => {
      if (!stopping.signal.aborted) throw error;
    });
    await stopped;
    await server?.stop();
    return 0;
  },
});
