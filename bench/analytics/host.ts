import { copyFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ENGINE_PATH } from "../../cli/package.ts";
import { edgeConfig } from "../../cli/serve/capnp.ts";
import { startWorkerd } from "../../cli/serve/workerd.ts";
import { bundleInto, wasmAt } from "../../scripts/build/bundle.ts";
import { cpuTime } from "../cpu.ts";

const TOKEN = "benchmark";

/** Runs the benchmark's Worker under plain workerd, as `merlon serve` would, on an empty store. */
export async function startHost() {
  const folder = mkdtempSync(join(tmpdir(), "merlon-bench-"));
  const [cacheFolder, objectsFolder] = [join(folder, "cache"), join(folder, "objects")];
  for (const path of [cacheFolder, objectsFolder]) mkdirSync(path);
  await bundleInto(folder, {
    entryPoints: ["bench/analytics/worker.ts"],
    plugins: [wasmAt("./engine.wasm")],
  });
  copyFileSync(ENGINE_PATH, join(folder, "engine.wasm"));
  writeFileSync(join(folder, "config.json"), "{}");
  const sockets = [{ name: "http", address: "127.0.0.1:0", role: "http" as const }];
  const settings = { sockets, cacheFolder, objectsFolder, services: [], bindings: [] };
  writeFileSync(join(folder, "config.capnp"), edgeConfig(settings));
  const { pid, ports, stop } = await startWorkerd(join(folder, "config.capnp"), ["http", "control"], {
    env: { MERLON_ADMIN_TOKEN: TOKEN },
  });

  async function json<Answer>(port: number | undefined, path: string): Promise<Answer> {
    const response = await fetch(`http://127.0.0.1:${port}${path}`, {
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }

  return {
    port: ports.http,
    api: <Answer>(path: string) => json<Answer>(ports.http, `/_merlon/api${path}`),
    control: <Answer>(query = "") => json<Answer>(ports.control, `/?${query}`),
    cpuNanoseconds: () => cpuTime(pid) * 1e6,
    async stop() {
      await stop();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export type Host = Awaited<ReturnType<typeof startHost>>;
