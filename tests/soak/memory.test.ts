import { once } from "node:events";
import { Agent } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { seeded } from "../../bench/random.ts";
import { start } from "../support/cli.ts";
import { startOrigin } from "../support/origin.ts";
import { freePort } from "../support/project.ts";
import { rule, under } from "../support/rules.ts";
import { rawRequest, serve } from "../support/serve.ts";
import { until } from "../support/wait.ts";

const REQUESTS = Number(process.env.SOAK_REQUESTS ?? 1_000_000);
const SAMPLES = 10;
/** By then every bounded cache has filled. */
const WARM_SAMPLES = 3;
const MB = 2 ** 20;

const CONFIG = {
  trusted_proxies: ["127.0.0.1"],
  beacon: { enabled: true },
  cache: { memory_mb: 4 },
  rules: [
    rule(
      "block",
      'lower(url_decode(http.request.uri.query)) matches r"drop\\s+\\w+\\d{4}" or any(http.request.cookies["role"][*] eq "root")',
    ),
    rule("log", 'lookup_json_string(http.request.body.raw, "name") wildcard "*zz*9"'),
    { ...rule("block", under("/api/")), ratelimit: { period: 600, requests_per_period: 5 } },
    rule("redirect", under("/old/"), {
      from_value: { target_url: { expression: 'concat("/new", http.request.uri.path)' } },
    }),
    rule("challenge", under("/members/")),
  ],
};

/** No two requests are alike. Each is `[status, path, options]`. */
function requests(random) {
  const word = () => random().toString(36).slice(2);
  const words = (most) => Array.from({ length: 1 + random() * most }, word).join(" ");
  const post = (type, body) => ({ method: "POST", headers: { "content-type": type }, body });
  const kinds = [
    [55, () => [200, `/page/${Math.floor(random() * 200)}`]],
    [2, () => [200, `/page/${word()}`]],
    [12, () => [200, `/search?q=${words(8).replaceAll(" ", "+")}&${word()}=1`]],
    [
      6,
      () => [
        200,
        "/form",
        post("application/json", JSON.stringify({ name: word(), [word()]: [{ text: words(300) }] })),
      ],
    ],
    [0.1, () => [200, "/form", post("text/plain", words(20_000))]],
    [4, () => [200, `/api/${word()}`]],
    [10, () => [301, `/old/${word()}`]],
    [2, () => [403, `/members/${word()}`, { headers: { accept: "text/html" } }]],
    [3, () => [403, `/${word()}?id=1%27+UNION+SELECT+${word()}+FROM+users--`]],
  ].flatMap(([share, make]) => Array(share * 10).fill(make));
  return () => {
    const [status, path, options = {}] = kinds[Math.floor(random() * kinds.length)]();
    const address = `2001:db8:${Math.floor(random() * 9999)}:${Math.floor(random() * 9999)}::1`;
    const headers = {
      "x-forwarded-for": address,
      "user-agent": `Browser/${word()}`,
      cookie: `session=${word()}`,
      ...options.headers,
    };
    return [status, path, { ...options, headers }];
  };
}

/** The Worker that `merlon serve` would run, under workerd's inspector. */
async function startInspected(config) {
  const prepared = await serve(config);
  await prepared.stop();
  const [port, inspector] = [await freePort(), await freePort()];
  const options = ["--experimental", "-s", `http=127.0.0.1:${port}`, "-i", `127.0.0.1:${inspector}`];
  const workerd = start(
    createRequire(import.meta.url)("workerd").default,
    ["serve", ...options, join(prepared.folder, "runtime/config.capnp")],
    { stdio: ["ignore", "pipe", "pipe"] },
  );
  onTestFinished(() => workerd.child.kill("SIGKILL"));
  await until(() => fetch(`http://127.0.0.1:${port}/_merlon/health`).catch(() => false));

  const socket = new WebSocket(`ws://127.0.0.1:${inspector}/merlon`);
  await once(socket, "open");
  const messages = [];
  socket.addEventListener("message", ({ data }) => messages.push(JSON.parse(data)));
  let id = 0;
  async function ask(method, params) {
    socket.send(JSON.stringify({ id: ++id, method, params }));
    const { error, result } = await until(() => messages.find((message) => message.id === id));
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  }
  await ask("Runtime.enable");
  const contextId = (await until(() => messages.find(({ params }) => params?.context))).params.context.id;
  // Or every log line would be sent here too.
  await ask("Runtime.disable");

  async function reading() {
    const { result: prototype } = await ask("Runtime.evaluate", {
      expression: "WebAssembly.Memory.prototype",
      contextId,
    });
    // This collects garbage first.
    const { objects } = await ask("Runtime.queryObjects", { prototypeObjectId: prototype.objectId });
    const functionDeclaration =
      "function () { return this.reduce((sum, memory) => sum + memory.buffer.byteLength, 0); }";
    const { result: wasm } = await ask("Runtime.callFunctionOn", {
      objectId: objects.objectId,
      functionDeclaration,
    });
    await ask("Runtime.releaseObject", { objectId: objects.objectId });
    const { usedSize, backingStorageSize } = await ask("Runtime.getHeapUsage");
    return { wasm: wasm.value / MB, heap: usedSize / MB, buffers: backingStorageSize / MB };
  }

  /** A flush of analytics can leave megabytes of garbage between the collection and the reading. What is kept shows in all three. */
  async function memory() {
    const readings = [await reading(), await reading(), await reading()];
    return readings.toSorted((a, b) => a.heap - b.heap)[0];
  }
  return { url: `http://127.0.0.1:${port}`, memory };
}

test("a million varied requests leave Wasm and JavaScript memory flat after warm-up", async () => {
  const origin = await startOrigin(({ url }, response) => {
    origin.requests.length = 0;
    response.setHeader("cache-control", url.startsWith("/page/") ? "max-age=3600" : "no-store");
    response.setHeader("content-type", "text/html");
    response.end(`<html><head></head><body>${url.repeat(50)}</body></html>`);
  });
  onTestFinished(origin.close);
  const { url, memory } = await startInspected({ origin: origin.url, ...CONFIG });
  const agent = new Agent({ keepAlive: true });
  const next = requests(seeded(1).uniform);

  const samples = [];
  let unexpected = 0;
  for (let sent = 0; samples.length < SAMPLES; samples.push({ sent, ...(await memory()) })) {
    const goal = sent + REQUESTS / SAMPLES;
    const client = async () => {
      while (sent < goal) {
        sent++;
        const [status, path, options] = next();
        if ((await rawRequest(url, path, { ...options, agent })).status !== status) unexpected++;
      }
    };
    await Promise.all(Array.from({ length: 16 }, client));
  }
  console.table(samples);
  console.info({ unexpected });

  // Random text now and then looks like an attack.
  expect(unexpected / REQUESTS).toBeLessThan(0.002);
  const warm = samples.slice(WARM_SAMPLES - 1);
  expect(warm[0].wasm).toBeGreaterThan(1);
  // Caches that empty in generations rise and fall, so each half's peak is compared.
  const peak = (part, kind) => Math.max(...part.map((sample) => sample[kind]));
  for (const kind of ["wasm", "heap", "buffers"]) {
    expect(
      peak(warm.slice(warm.length / 2), kind) - peak(warm.slice(0, warm.length / 2), kind),
      kind,
    ).toBeLessThan(3);
  }
});
