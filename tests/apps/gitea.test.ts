// One story, in order: real Gitea through the `gitea` preset, with git and Chromium.
import { beforeAll, expect, test } from "vitest";
import { appBehind, CODE, INJECTION, PASSWORD, submit, textOf } from "./app.ts";

const app = await appBehind("gitea");
const { page, site, server } = app;
const authorization = `Basic ${btoa(`ada:${PASSWORD}`)}`;
const git = (...args) =>
  app.run(
    "git",
    ...[
      "user.name=Ada",
      "user.email=ada@example.com",
      `http.extraHeader=Authorization: ${authorization}`,
    ].flatMap((setting) => ["-c", setting]),
    ...args,
  );
const api = async (path, body) =>
  (
    await server.fetch(`/api/v1${path}`, {
      method: "POST",
      headers: { authorization, "content-type": "application/json" },
      body: JSON.stringify(body),
    })
  ).status;

beforeAll(async () => {
  app.run("mkdir", "-p", "custom/conf");
  app.write(
    "settings.ini",
    `WORK_PATH = ${app.home}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${app.port}
ROOT_URL = ${site}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
[cron.update_checker]
ENABLED = false`,
  );
  // Gitea adds its secrets to the file, so it must own it.
  app.run("cp", "settings.ini", "custom/conf/app.ini");
  const settings = ["--work-path", app.home, "--config", `${app.home}/custom/conf/app.ini`];
  app.run("gitea", "migrate", ...settings);
  const user = ["--username", "ada", "--password", PASSWORD, "--email", "ada@example.com"];
  app.run("gitea", "admin", "user", "create", ...user, "--must-change-password=false", ...settings);
  await app.start("gitea", "web", ...settings);
});

test("git clones, and pushes code and a .env file", async () => {
  expect(await api("/user/repos", { name: "app", auto_init: true })).toBe(201);
  git("clone", `${site}/ada/app.git`, "first");
  app.write("first/.env", "DEBUG=1\n");
  app.write("first/etc/passwd", "root:x:0:0\n");
  app.write("first/notes.txt", CODE);
  git("-C", "first", "add", ".");
  git("-C", "first", "commit", "--message", CODE);
  git("-C", "first", "push");
  git("clone", `${site}/ada/app.git`, "second");
  expect(app.run("cat", "second/notes.txt")).toBe(CODE);
});

test("Ada signs in, and reads those files", async () => {
  await page.goto(`${site}/user/login`);
  await submit(page, { "#user_name": "ada", "#password": PASSWORD }, "form.ui.form button.primary");
  for (const [path, text] of Object.entries({ ".env": "DEBUG=1", "etc/passwd": "root:x" })) {
    await page.goto(`${site}/ada/app/src/branch/main/${path}`, { waitUntil: "networkidle2" });
    expect(await textOf(page)).toContain(text);
  }
});

test("she opens an issue that quotes code, and comments on it", async () => {
  await page.goto(`${site}/ada/app/issues/new`);
  const issue = {
    "#issue_title": "<script>alert(1)</script> runs",
    "[name=content]": `\`\`\`\n${CODE}\n\`\`\``,
  };
  await submit(page, issue, "#new-issue button.primary");
  expect(await textOf(page)).toContain(CODE);
  const comment = `The log has $\{jndi:ldap://logs.example/a} after \`${INJECTION}\``;
  await submit(page, { "#comment-form [name=content]": comment }, "#comment-button");
  await page.goto(`${site}/ada/app/issues/1`);
  expect(await textOf(page)).toContain("jndi:ldap");
  expect(await api("/repos/ada/app/issues/1/comments", { body: CODE })).toBe(201);
});

test("she searches for code, and writes a wiki page", async () => {
  await page.goto(`${site}/ada/app/search?q=${encodeURIComponent("../../../etc/passwd")}`);
  expect(await textOf(page)).toContain("notes.txt");
  await page.goto(`${site}/ada/app/wiki?action=_new`);
  const wiki = { "[name=title]": "Set-up", "[name=content]": `\`\`\`\n${CODE}\n\`\`\`` };
  await submit(page, wiki, "form.ui.form button.primary");
  expect(await textOf(page)).toContain(CODE);
});

test("attacks in other fields and places are blocked", async () => {
  const status = async (path, form) =>
    (await server.fetch(path, form && { method: "POST", body: new URLSearchParams(form) })).status;
  await app.expectBlocked("form.user_name", () => status("/user/login", { user_name: INJECTION }));
  await app.expectBlocked("form.label_ids", () =>
    status("/ada/app/issues/new", { content: CODE, label_ids: INJECTION }),
  );
  await app.expectBlocked("query.sort", () =>
    status(`/ada/app/issues?sort=${encodeURIComponent(INJECTION)}`),
  );
  await app.expectBlocked("json.description", () => api("/user/repos", { name: "b", description: CODE }));
  await app.expectBlocked("managed-env-file", () => status("/.env"));
});
