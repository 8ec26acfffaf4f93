import { execFileSync } from "node:child_process";
import { request } from "node:http";
import { stringify } from "smol-toml";
import { folderWith, startMerlon } from "./cli.ts";
import { until } from "./wait.ts";

export const ADMIN_TOKEN = "a-token-for-tests-only";

/**
 * Runs `merlon serve` on a free port. `config` is TOML text or an object.
 * Pass an earlier server's `folder` to start again on its data.
 */
export async function serve(config, { env = {}, files = {}, folder, args = [], checkout } = {}) {
  const toml = folderWith({
    "merlon.toml": typeof config === "string" ? config : stringify(config),
    ...files,
  });
  const data = folder ?? folderWith();
  const running = startMerlon(["serve", "--port", "0", "--data", data, ...args], {
    cwd: toml,
    checkout,
    env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN, ...env },
  });
  const [url] = await until(
    () => {
      if (running.ended) throw new Error(`merlon serve ended:\n${running.stderr}`);
      return /(?<=listening on )https?:\S+/.exec(running.stderr);
    },
    { timeout: 60_000 },
  );

  return {
    url,
    port: Number(new URL(url).port),
    folder: data,
    /** The folder of merlon.toml and the other files. */
    site: toml,
    running,
    fetch: (path, init) => fetch(url + path, { redirect: "manual", ...init }),
    /** A call under /_merlon/api, with the token. */
    api: (path, init) =>
      fetch(`${url}/_merlon/api${path}`, {
        ...init,
        headers: { authorization: `Bearer ${ADMIN_TOKEN}`, ...init?.headers },
      }),
    raw: (path, options) => rawRequest(url, path, options),
    /** The structured log lines so far. */
    logs: () =>
      running.stdout
        .split("\n")
        .slice(0, -1)
        .filter((line) => line.startsWith("{"))
        .map((line) => JSON.parse(line)),
    /** Sends SIGHUP, or does `cause`, and resolves to what the server then says, up to the reload's outcome. */
    async reload(cause = () => running.child.kill("SIGHUP")) {
      const from = running.stderr.length;
      cause();
      await until(() => /reloaded|reload failed/.test(running.stderr.slice(from)), { timeout: 60_000 });
      return running.stderr.slice(from);
    },
    stop(signal = "SIGTERM") {
      running.child.kill(signal);
      return running.done;
    },
  };
}

/** The workerd processes of a server, oldest first. `kind` is "edge" or "objects". */
export function workerdsOf({ running }, kind) {
  const lines = execFileSync("ps", ["-A", "-ww", "-o", "ppid=,pid=,args="], { encoding: "utf8" }).split("\n");
  return lines
    .map((line) => line.trim().split(/\s+/))
    .filter((words) => Number(words[0]) === running.child.pid && words.at(-1).endsWith(`/${kind}.capnp`))
    .map(([, pid]) => Number(pid));
}

/** Sends the path and headers just as given, and resolves to `{ status, headers, body }` with the bytes undecoded. */
export function rawRequest(url, path, { body, ...options } = {}) {
  return new Promise((resolve, reject) => {
    request(url, { path, agent: false, ...options }, (response) => {
      const { statusCode: status, headers } = response;
      response.toArray().then((chunks) => resolve({ status, headers, body: Buffer.concat(chunks) }), reject);
    })
      .on("error", reject)
      .end(body);
  });
}
