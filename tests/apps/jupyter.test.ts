// One story, in order: real JupyterLab through the `jupyter` preset, in Chromium.
import { beforeAll, expect, test } from "vitest";
import { appBehind, CODE } from "./app.ts";

const app = await appBehind("jupyter");
const { page, site, server } = app;
const token = crypto.randomUUID();
const api = (method, path, body) =>
  server.fetch(`/api/contents/${path}`, {
    method,
    headers: { authorization: `token ${token}`, "content-type": "application/json" },
    body: JSON.stringify(body),
  });

beforeAll(async () => {
  app.run("jupyter-lab", "--version");
  await app.start(
    "jupyter-lab",
    ...["--no-browser", "--ip=127.0.0.1", `--port=${app.port}`, `--IdentityProvider.token=${token}`],
    // No news, update checks or list of extensions.
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
  );
});

test("a notebook runs over its WebSocket, and is saved with its code and output", async () => {
  const source = `import os\nos.system("ls -la; cat /etc/hostname")\nprint(6 * 7, """${CODE}""")`;
  const cells = [{ cell_type: "code", source, metadata: {}, outputs: [], execution_count: null }];
  const metadata = { kernelspec: { name: "python3", display_name: "Python" } };
  const content = { cells, metadata, nbformat: 4, nbformat_minor: 4 };
  expect((await api("PUT", "Notes.ipynb", { type: "notebook", content })).status).toBe(201);

  await page.goto(`${site}/lab/tree/Notes.ipynb?token=${token}`);
  await page.waitForFunction(
    () => globalThis.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === "idle",
    { timeout: 70_000 },
  );
  await page.evaluate(() => jupyterapp.commands.execute("notebook:run-all-cells"));
  await page.evaluate(() => jupyterapp.commands.execute("docmanager:save"));
  expect(app.run("cat", "Notes.ipynb")).toContain("42 It fails with <script");
});

test("an attack in another field is blocked", () =>
  app.expectBlocked(
    "json.path",
    async () => (await api("PATCH", "Notes.ipynb", { path: "../../../../etc/passwd" })).status,
  ));
