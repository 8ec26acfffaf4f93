// What someone does with the package, in an empty folder and with no Rust.

import { cpSync, existsSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { extname, join } from "node:path";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { folderWith, ROOT } from "../../support/cli.ts";
import { examplesIn } from "../../support/docs.ts";
import { startOrigin } from "../../support/origin.ts";
import { copyOfProject, freePort, gzipSizeIn, runAsUser, startAsUser } from "../../support/project.ts";
import { SQL_INJECTION } from "../../support/rules.ts";
import { rawRequest } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const INSTALL_MS = 600_000;

const SOURCES = {
  async tarball() {
    const project = copyOfProject();
    return join(project, (await runAsUser(project, "npm pack --silent")).trim());
  },
  async "git URL"() {
    const project = copyOfProject({ withPackages: false });
    await runAsUser(project, "git init -q");
    await runAsUser(project, "git add -A");
    await runAsUser(
      project,
      "git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test",
    );
    return `git+file://${project}`;
  },
};
const installed = {};

/** Starts a server on a free port, and resolves to its URL once it answers. */
async function serving(folder, line) {
  const port = await freePort();
  const running = startAsUser(folder, `${line} --port ${port}`);
  onTestFinished(running.stop);
  const url = `http://127.0.0.1:${port}`;
  const answers = () =>
    fetch(`${url}/_merlon/health`, { signal: AbortSignal.timeout(5000) }).catch(() => false);
  await until(async () => running.ended || answers(), { timeout: 80_000, every: 200 });
  expect(running.ended, running.stdout + running.stderr).toBe(false);
  return url;
}
const WRANGLER_DEV = "npx wrangler dev --ip 127.0.0.1 --inspector-port 0";

describe.each(Object.keys(SOURCES))("from a %s", (source) => {
  let origin;
  let folder;
  beforeAll(async () => {
    origin = await startOrigin();
    folder = installed[source] = folderWith();
    await runAsUser(
      folder,
      `npm install --prefix . --prefer-offline --no-audit --no-fund ${await SOURCES[source]()}`,
    );
    await runAsUser(folder, `npx merlon init --origin ${origin.url}`);
    return origin.close;
  }, INSTALL_MS);

  test("the new project passes its own rule tests, and a dry run of its deploy", async () => {
    expect(await runAsUser(folder, "npx merlon test")).toMatch(/5 passed/);
    expect(gzipSizeIn(await runAsUser(folder, "npx wrangler deploy --dry-run"))).toBeLessThan(3000);
  });

  test.each([WRANGLER_DEV, "npx merlon serve"])("it runs under `%s`, observing", async (line) => {
    const url = await serving(folder, line);
    expect((await (await fetch(url + SQL_INJECTION)).json()).url).toBe(SQL_INJECTION);
  });
});

test.each([WRANGLER_DEV, "npx merlon serve"])(
  "the hooks that a config names run under `%s`",
  async (line) => {
    const folder = join(installed.tarball, "hooked");
    const origin = await startOrigin();
    onTestFinished(origin.close);
    rmSync(folder, { recursive: true, force: true });
    await runAsUser(installed.tarball, `npx merlon init hooked --origin ${origin.url}`);
    const config = join(folder, "merlon.toml");
    writeFileSync(config, `hooks = "hooks.ts"\n${readFileSync(config, "utf8")}`);
    writeFileSync(join(folder, "hooks.ts"), examplesIn("docs/hooks.md", "ts")[0].code);
    const url = await serving(folder, line);
    expect((await fetch(`${url}/staff/`)).status).toBe(401);
    const response = await fetch(url);
    expect(response.headers.get("x-served-from")).toBe("origin");
    expect((await response.json()).headers).toHaveProperty("x-release");
  },
);

describe("the exports", () => {
  const [edgeExample, honoExample] = examplesIn("docs/embedding.md", "ts").map(({ code }) => code);
  const write = (name, content) => writeFileSync(join(installed.tarball, name), content);

  test("the createEdge example runs", async () => {
    write("edge.ts", edgeExample);
    const url = await serving(installed.tarball, `${WRANGLER_DEV} edge.ts`);
    expect([(await fetch(`${url}/admin`)).status, (await fetch(`${url}/other`)).status]).toEqual([403, 404]);
  });

  test("the Hono example runs with no bindings, and bundles no browser files", async () => {
    const folder = join(installed.tarball, "hono");
    cpSync(join(ROOT, "examples/hono"), folder, { recursive: true });
    expect(readFileSync(join(folder, "index.ts"), "utf8")).toBe(honoExample);
    const url = await serving(
      folder,
      `${WRANGLER_DEV} --config wrangler.toml`.replace("npx", "npx --prefix .."),
    );
    const comment = (text) =>
      fetch(`${url}/comments`, { method: "POST", body: JSON.stringify({ text }) }).then((response) =>
        response.json(),
      );
    expect(await comment("Nice mug")).toMatchObject({ saved: { text: "Nice mug" } });
    expect(await comment("<script>alert(1)</script>")).toMatchObject({ error: "blocked" });
    const withBody = { headers: { "content-length": "3" }, body: "a=1" };
    expect((await rawRequest(url, "/nothing", withBody)).status).toBe(404);
    expect(readFileSync(join(installed.tarball, "node_modules/merlon/dist/hono.js"), "utf8")).not.toMatch(
      /generated\/|cloudflare:workers/,
    );
  });

  test("the Express example runs under Node, and so does the Hono one", async () => {
    const folder = installed.tarball;
    symlinkSync(join(ROOT, "node_modules/express"), join(folder, "node_modules/express"));
    write("express.mjs", examplesIn("docs/embedding.md", "mjs")[0].code);
    const port = await freePort();
    const running = startAsUser(folder, "node express.mjs", { PORT: port });
    onTestFinished(running.stop);
    const comment = (text) =>
      fetch(`http://127.0.0.1:${port}/comments`, {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ text }),
      }).catch(() => undefined);
    const saved = await until(() => comment("Nice mug"), { timeout: 60_000, every: 200 });
    expect(await saved.json()).toMatchObject({ saved: { text: "Nice mug" } });
    expect((await comment("<script>alert(1)</script>")).status).toBe(403);

    write("hono.mjs", `${honoExample}\nconsole.log((await app.request("/admin")).status);`);
    expect(await runAsUser(folder, "node hono.mjs")).toMatch(/^403$/m);
  });

  test("what init says to add to a wrangler.jsonc puts Merlon in front of that Worker", async () => {
    const folder = join(installed.tarball, "existing");
    const project = {
      name: "shop",
      main: "src/app.js",
      compatibility_date: "2026-12-01",
      assets: { directory: "public" },
    };
    const app =
      'export default { fetch: (request) => new Response("The app got " + new URL(request.url).pathname) };';
    const files = {
      "wrangler.jsonc": `// Ours\n${JSON.stringify(project)}`,
      "src/app.js": app,
      "public/a.css": "b{}",
    };
    cpSync(folderWith(files), folder, { recursive: true });

    const { stderr } = await startAsUser(folder, "npx --no merlon init").done;
    const [config, entry, keys] = stderr
      .match(/(?:^ {4}.*\n+)+/gm)
      .map((block) => block.replace(/^ {4}/gm, ""));
    write("existing/merlon.toml", config);
    write("existing/merlon.ts", entry);
    write("existing/wrangler.jsonc", JSON.stringify({ ...project, ...JSON.parse(keys) }));
    const url = await serving(folder, `${WRANGLER_DEV} --config wrangler.jsonc --var MERLON_MODE:enforce`);
    const textAt = async (path) => (await fetch(url + path)).text();
    expect([await textAt("/cart"), await textAt("/a.css")]).toEqual(["The app got /cart", "b{}"]);
    expect((await fetch(`${url}/a.css${SQL_INJECTION.slice(1)}`)).status).toBe(403);
  });

  test("the engine example prints what its comments say, in Node and in Chromium", async () => {
    const [{ code }] = examplesIn("docs/embedding.md", "js");
    write("engine.mjs", code);
    const expected = [...code.matchAll(/; \/\/ (.*)/g)].map(([, printed]) => printed);
    expect((await runAsUser(installed.tarball, "node engine.mjs")).trim().split("\n")).toEqual(expected);

    const files = await startOrigin(({ url }, response) => {
      const path = join(installed.tarball, url);
      response.setHeader(
        "content-type",
        { ".js": "text/javascript", ".mjs": "text/javascript" }[extname(url)] ?? "text/html",
      );
      const importMap = JSON.stringify({
        imports: { "merlon/engine": "/node_modules/merlon/dist/engine.js" },
      });
      response.end(
        extname(url) && existsSync(path)
          ? readFileSync(path)
          : `<script type="importmap">${importMap}</script>`,
      );
    });
    const browser = await launchBrowser();
    onTestFinished(() => Promise.all([browser.close(), files.close()]));
    const page = await browser.newPage();
    await page.goto(files.url);
    const printed = await page.evaluate(
      '(async () => { const lines = []; console.log = (line) => lines.push(line); await import("/engine.mjs"); return lines; })()',
    );
    expect(printed).toEqual([[1], "attack", true]);
  });

  test("the types accept the examples and refuse a wrong config", async () => {
    const mistakes = `import { createEdge } from "merlon";
      import { loadEngine } from "merlon/engine";
      import { merlon } from "merlon/hono";
      import * as speedtest from "merlon/speedtest";
      // @ts-expect-error
      createEdge({ mode: "obsrve" });
      // @ts-expect-error
      createEdge({}, { onRequest: (request) => request });
      // @ts-expect-error
      merlon({ origin: "none" });
      // @ts-expect-error
      (await loadEngine()).score("a").nothing;
      // @ts-expect-error
      speedtest.nothing;`;
    const sources = {
      "typed-edge.ts": edgeExample,
      "typed-hono.ts": honoExample,
      "typed-hooks.ts": examplesIn("docs/hooks.md", "ts")[0].code,
      "mistakes.ts": mistakes,
    };
    for (const [name, code] of Object.entries(sources)) write(name, code);
    const types = join(ROOT, "node_modules/@cloudflare/workers-types/index.d.ts");
    const compilerOptions = {
      strict: true,
      noEmit: true,
      skipLibCheck: true,
      module: "preserve",
      target: "esnext",
      lib: ["esnext"],
      types: [],
    };
    write(
      "tsconfig.json",
      JSON.stringify({ compilerOptions, files: [...Object.keys(sources), "index.ts", types] }),
    );
    expect(await runAsUser(installed.tarball, join(ROOT, "node_modules/.bin/tsc"))).toBe("");
  });

  test("the config's schema line names a JSON Schema that describes its keys", () => {
    const [, path] = /^#:schema (.*)/.exec(readFileSync(join(installed.tarball, "merlon.toml"), "utf8"));
    const { properties, additionalProperties } = JSON.parse(
      readFileSync(join(installed.tarball, path), "utf8"),
    );
    expect(additionalProperties).toBe(false);
    expect(properties.mode).toMatchObject({
      enum: ["enforce", "observe"],
      default: "enforce",
      description: expect.any(String),
    });
    expect(JSON.stringify(properties.rules)).toContain("counting_expression");
  });
});
