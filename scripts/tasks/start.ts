import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { messageOf } from "../../worker/util/log.ts";
import { buildAll } from "../build/all.ts";
import { exitWith, foreground, ROOT, SetupError, say } from "../toolchain/shell.mjs";

const USAGE = "Usage: npm start [-- --origin http://localhost:3000] [-- --port 8787]";
const DEFAULT_PORT = 8787;

await exitWith(async () => {
  const { origin, port: wantedPort } = readArguments();
  await buildAll();
  const token = process.env.MERLON_ADMIN_TOKEN || randomBytes(24).toString("base64url");
  const variables = {
    MERLON_RUNTIME: "dev",
    MERLON_ADMIN_TOKEN: token,
    MERLON_ORIGIN: origin,
    MERLON_MODE: process.env.MERLON_MODE,
  };
  await checkConfig(variables);

  const port = await choosePort(wantedPort);
  const options = [
    "--ip",
    "127.0.0.1",
    "--port",
    String(port),
    "--inspector-port",
    "0",
    "--show-interactive-dev-session=false",
  ];
  const variablesFile = writeVariables(variables, port);
  const wrangler = foreground("wrangler", ["dev", ...options, "--env-file", variablesFile]);
  const url = `http://127.0.0.1:${port}`;
  if (await becomesReady(url, wrangler)) console.log(welcome(url, origin, token));
  return wrangler.finally(() => rmSync(variablesFile, { force: true }));
});

function readArguments() {
  try {
    return parseArgs({ options: { origin: { type: "string" }, port: { type: "string" } } }).values;
  } catch (error) {
    throw new SetupError(`${messageOf(error)}\n${USAGE}`);
  }
}

/** wrangler would report the same faults, but buried in its own output, and then keep running. */
async function checkConfig(variables: Record<string, string | undefined>): Promise<void> {
  const { loadConfig } = await import("../../cli/config/load.ts");
  const { applyOverrides } = await import("../../worker/config/overrides.ts");
  try {
    const [fault] = applyOverrides(
      loadConfig(join(ROOT, "merlon.toml"), "cloudflare").config,
      variables,
    ).faults;
    if (fault) throw new Error(fault.replace("MERLON_ORIGIN", "--origin"));
  } catch (error) {
    throw new SetupError(messageOf(error));
  }
}

/** In a file, since a command line is visible to every user of the machine. */
function writeVariables(variables: Record<string, string | undefined>, port: number): string {
  const path = join(ROOT, ".merlon", `dev-${port}.env`);
  mkdirSync(join(ROOT, ".merlon"), { recursive: true });
  const lines = Object.entries(variables).flatMap(([name, value]) =>
    value ? [`${name}='${value.replaceAll("$", "\\$")}'\n`] : [],
  );
  writeFileSync(path, lines.join(""), { mode: 0o600 });
  return path;
}

async function choosePort(wanted: string | undefined): Promise<number> {
  const port = await tryPort(Number(wanted ?? DEFAULT_PORT));
  if (port !== undefined) return port;
  const other = wanted === undefined ? await tryPort(0) : undefined;
  if (other === undefined) throw new SetupError(`port ${wanted} is in use, or is not a port.`);
  say(`port ${DEFAULT_PORT} is in use, so using ${other}`);
  return other;
}

async function tryPort(port: number): Promise<number | undefined> {
  const probe = createServer();
  try {
    await once(probe.listen(port, "127.0.0.1"), "listening");
    return (probe.address() as AddressInfo).port;
  } catch {
    return undefined;
  } finally {
    probe.close();
  }
}

async function becomesReady(url: string, wrangler: Promise<unknown>): Promise<boolean> {
  for (;;) {
    const health = await fetch(`${url}/_merlon/health`, { signal: AbortSignal.timeout(2000) }).catch(
      () => undefined,
    );
    if (health?.ok) return true;
    if (await Promise.race([wrangler.then(() => true), sleep(200, false)])) return false;
  }
}

function welcome(url: string, origin: string | undefined, token: string): string {
  const asset = `${url}${origin ? "/favicon.ico" : "/style.css"}`;
  return `
Merlon is running at ${url} in front of ${origin ?? "the demo shop"}.

  A clean request:
    curl -i '${url}/?q=teapot'
  A blocked one:
    curl -i '${url}/?q=1%27%20OR%201=1--'
  A cache hit, the second time${origin ? " (use any image, style or script of yours)" : ""}:
    curl -s -D - -o /dev/null -o /dev/null '${asset}' '${asset}' | grep -i ^cache-status

  The dashboard (this link signs you in):
    ${url}/_merlon/#token=${encodeURIComponent(token)}
${origin ? "" : `  To give it something to show, in another terminal:\n    npm run demo:traffic -- ${url}\n`}`;
}
