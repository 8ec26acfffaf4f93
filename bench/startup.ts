// What large configs cost a Worker at start-up, beside what `merlon check` estimates.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { gzipSync } from "node:zlib";
import { estimateStartUp } from "../cli/config/start-up.ts";
import { ENGINE_PATH, loadEngineModule, PACKAGE_ROOT } from "../cli/package.ts";
import { COMPATIBILITY_DATE } from "../cli/serve/capnp.ts";
import { bundleInto, wasmAt } from "../scripts/build/bundle.ts";
import { parseConfig } from "../worker/config/parse.ts";
import type { MerlonConfig } from "../worker/config/schema.ts";
import { Engine } from "../worker/engine/engine.ts";
import { compilePolicy } from "../worker/policy/snapshot.ts";
import { type BenchOptions, figure, median, type Section } from "./report.ts";

const times = <Item>(length: number, make: (hash: number) => Item) =>
  Array.from({ length }, (_, at) => make(Math.imul(at + 1, 2654435761) >>> 0));
const address = (hash: number) => [24, 16, 8, 0].map((shift) => (hash >>> shift) & 255).join(".");
const block = (expression: string) => ({ expression, action: "block" });

const KINDS: Record<string, [sizes: number[], make: (count: number) => object]> = {
  rules: [
    [0, 5000, 20_000],
    (count) => ({
      rules: times(count, (hash) =>
        block(`starts_with(http.request.uri.path, "/p${hash}/") and ip.src ne ${address(hash)}`),
      ),
    }),
  ],
  "rules with a regex": [
    [2000, 10_000],
    (count) => ({
      rules: times(count, (hash) =>
        block(`http.request.uri.path matches r"^/p${hash}/[a-z0-9-]+/\\d{1,6}\\.(php|aspx?)$"`),
      ),
    }),
  ],
  redirects: [
    [20_000, 100_000, 500_000],
    (count) => ({
      lists: {
        moved: times(count, (hash) => ({
          source_url: `example.com/old/product-${hash}`,
          target_url: `https://example.com/new/product-${hash}`,
        })),
      },
      rules: [
        {
          expression: "http.request.full_uri in $moved",
          action: "redirect",
          action_parameters: { from_list: { name: "moved" } },
        },
      ],
    }),
  ],
  addresses: [
    [100_000, 500_000],
    (count) => ({ lists: { bad: times(count, address) }, rules: [block("ip.src in $bad")] }),
  ],
  "host names": [
    [100_000, 500_000],
    (count) => ({
      lists: { bad: times(count, (hash) => `host-${hash}.example.com`) },
      rules: [block("http.host in $bad")],
    }),
  ],
};

const CAPNP = `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (compatibilityDate = "${COMPATIBILITY_DATE}",
    modules = [(name = "index.js", esModule = embed "index.js"), (name = "engine.wasm", wasm = embed "engine.wasm")]))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")]);`;

/** The JavaScript heap and Wasm memory that are left after a full collection, in bytes. */
async function liveBytes(inspectorPort: number): Promise<number> {
  const socket = new WebSocket(`ws://127.0.0.1:${inspectorPort}/main`);
  await once(socket as never, "open");
  let id = 0;
  const message = (isWanted: (data: { id?: number; method?: string }) => boolean) =>
    new Promise<{ result; params }>((resolve) =>
      socket.addEventListener(
        "message",
        ({ data }) => isWanted(JSON.parse(data)) && resolve(JSON.parse(data)),
      ),
    );
  async function call(method: string, params?: object) {
    const mine = ++id;
    socket.send(JSON.stringify({ id, method, params }));
    return (await message((data) => data.id === mine)).result;
  }
  const context = message(({ method }) => method === "Runtime.executionContextCreated");
  await call("Runtime.enable");
  const contextId = (await context).params.context.id;
  const { result } = await call("Runtime.evaluate", {
    expression: "WebAssembly.Memory.prototype",
    contextId,
  });
  const { objects } = await call("Runtime.queryObjects", { prototypeObjectId: result.objectId });
  const functionDeclaration =
    "function () { return this.reduce((sum, { buffer }) => sum + buffer.byteLength, 0) }";
  const wasm = await call("Runtime.callFunctionOn", { objectId: objects.objectId, functionDeclaration });
  const { usedSize, backingStorageSize } = await call("Runtime.getHeapUsage");
  socket.close();
  return usedSize + backingStorageSize + wasm.result.value;
}

async function start(folder: string, inspect: boolean): Promise<number> {
  const options = [
    "serve",
    "--control-fd=3",
    ...(inspect ? ["--inspector-addr=127.0.0.1:0"] : []),
    "config.capnp",
  ];
  const child = spawn(createRequire(import.meta.url)("workerd").default, options, {
    cwd: folder,
    stdio: ["ignore", "ignore", "inherit", "pipe"],
  });
  try {
    const ports: Record<string, number> = {};
    for await (const line of createInterface({ input: child.stdio[3] as Readable })) {
      const { event, port } = JSON.parse(line);
      ports[event] = port;
      if (ports.listen && (!inspect || ports["listen-inspector"])) break;
    }
    const { status } = await fetch(`http://127.0.0.1:${ports.listen}/_merlon/health`);
    if (status !== 200) throw new Error(`the Worker answered ${status}`);
    if (inspect) return await liveBytes(ports["listen-inspector"] as number);
    return Number(readFileSync(`/proc/${child.pid}/schedstat`, "utf8").split(" ")[0]) / 1e6;
  } finally {
    child.kill("SIGKILL");
  }
}

async function measure(input: MerlonConfig, rounds: number) {
  const folder = mkdtempSync(join(tmpdir(), "merlon-start-up-"));
  try {
    const entry = JSON.stringify(join(PACKAGE_ROOT, "worker/exports/worker.ts"));
    const objects = JSON.stringify(join(PACKAGE_ROOT, "worker/objects.ts"));
    const files = {
      "config.capnp": CAPNP,
      "config.json": JSON.stringify(input),
      "index.ts": `import config from "./config.json"; import { createEdge } from ${entry};
        export * from ${objects}; export default { fetch: createEdge(config).fetch };`,
    };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    copyFileSync(ENGINE_PATH, join(folder, "engine.wasm"));
    await bundleInto(folder, { entryPoints: [join(folder, "index.ts")], plugins: [wasmAt("./engine.wasm")] });
    const cpu: number[] = [];
    while (cpu.length < rounds) cpu.push(await start(folder, false));
    const bundle = Buffer.concat(["index.js", "engine.wasm"].map((name) => readFileSync(join(folder, name))));
    return { ms: median(cpu), memory: await start(folder, true), gzipped: gzipSync(bundle).length };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

export async function run({ quick }: BenchOptions): Promise<Section> {
  const rows: string[][] = [];
  for (const [kind, [sizes, make]] of Object.entries(KINDS)) {
    for (const size of quick ? sizes.slice(0, 1) : sizes) {
      const input = { origin: "none", analytics: { enabled: false }, ...make(size) } as MerlonConfig;
      const config = parseConfig(input);
      const estimated = estimateStartUp(
        input,
        compilePolicy(config, new Engine(loadEngineModule(), config.waf.cache_bytes)),
      );
      const measured = await measure(input, quick ? 1 : 3);
      const both = (key: keyof typeof measured, unit: number) =>
        `${figure(measured[key] / unit)} (${figure(estimated[key] / unit)})`;
      rows.push([
        `${figure(size)} ${kind}`,
        both("ms", 1),
        both("memory", 2 ** 20),
        both("gzipped", 2 ** 20),
      ]);
    }
  }
  return {
    title: "Start-up with large configs",
    method:
      "The Worker, bundled with its config as wrangler does it, started under workerd. CPU is that of workerd's main thread up to " +
      "the first answer. Memory is the JavaScript heap and Wasm memory after a full collection. In brackets is what `merlon check` estimates.",
    tables: [{ columns: ["Config", "CPU, ms", "Memory, MB", "Bundle, MB gzipped"], rows }],
  };
}
