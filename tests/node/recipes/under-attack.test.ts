// Runs the config and the commands of docs/under-attack.md, as written, against the attack that each is for.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { launchBrowser } from "../../support/browser.ts";
import { ROOT, start } from "../../support/cli.ts";
import { textOf } from "../../support/docs.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const SECTIONS = textOf("docs/under-attack.md").split(/^## /m);
const LOGIN = ["/login", { method: "POST" }];
const QUOTE = 'It does not load with this line: <script src="/js/widget.js"></script> Any idea why?';

function blocksOf(title, language) {
  const section = SECTIONS.find((text) => text.startsWith(title));
  return Array.from(
    section.matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\`$`, "gms")),
    ([, code]) => code,
  );
}

let origin;
beforeAll(async () => {
  const bodies = { "/drop.txt": "203.0.113.0/24 ; hijacked\n" };
  origin = await startOrigin(({ url }, response) =>
    response
      .writeHead(url === "/login" ? 401 : 200, { "content-type": "text/html" })
      .end(bodies[url] ?? "Welcome"),
  );
});
afterAll(() => origin.close());

async function siteFor(title, more = "") {
  const recipe = [...blocksOf("Before the night", "toml"), ...blocksOf(title, "toml"), more].join("\n");
  const toml = `origin = "${origin.url}"\ntrusted_proxies = ["127.0.0.1"]\n${recipe.replace("https://lists.example", origin.url)}`;
  const server = await serve(toml, { env: { ALERT_WEBHOOK: `${origin.url}/chat` } });
  onTestFinished(() => server.stop());

  async function shell(code) {
    const merlon = `merlon() { "${process.execPath}" "${ROOT}/cli/bin.ts" "$@"; }`;
    const script = `set -e\n${merlon}\n${code.replaceAll("https://example.com", server.url)}`;
    const env = { MERLON_ADMIN_TOKEN: ADMIN_TOKEN, MERLON_SITE: server.url };
    const { status, stdout, stderr } = await start("bash", ["-c", script], { env }).done;
    expect(status, stderr).toBe(0);
    return stdout;
  }
  async function from(address, path = "/", { headers, ...options } = {}) {
    return (await server.raw(path, { ...options, headers: { "x-forwarded-for": address, ...headers } }))
      .status;
  }
  async function guessPasswords() {
    for (let round = 0; round < 5; round++)
      await Promise.all(Array.from({ length: 60 }, (_, host) => from(`198.51.100.${host + 1}`, ...LOGIN)));
  }
  return { server, shell, from, guessPasswords, step: (index) => shell(blocksOf(title, "sh")[index]) };
}

test("a login attack from one range", async () => {
  const { from, step, guessPasswords } = await siteFor("A login attack");
  await guessPasswords();
  expect(await step(0)).toContain(blocksOf("A login attack", "text")[0]);
  await step(1);
  expect([await from("198.51.100.200"), await from("203.0.113.1")]).toEqual([403, 200]);
  const moved = [];
  for (let guess = 0; guess < 12; guess++) moved.push(await from("203.0.113.1", ...LOGIN));
  expect([moved[0], moved.at(-1)]).toEqual([401, 429]);
});

test("a scanner", async () => {
  const { from, shell } = await siteFor("A scanner");
  for (const address of ["203.0.113.5", "192.0.2.5"])
    for (let probe = 0; probe < 5; probe++) expect(await from(address, "/.env")).toBe(403);
  expect([await from("203.0.113.5"), await from("192.0.2.5"), await from("203.0.113.6")]).toEqual([
    403, 200, 200,
  ]);
  expect(await shell("merlon clients --sort blocked --limit 1")).toContain("203.0.113.5");
});

test("a fake Googlebot", async () => {
  // This list stands in for Google's, so nothing is fetched.
  const { from } = await siteFor("A fake Googlebot", '[lists]\n"bots.googlebot" = ["192.0.2.0/24"]');
  const as = (address, name) =>
    from(address, "/", { headers: { "user-agent": `Mozilla/5.0 (compatible; ${name}/2.1)` } });
  expect([await as("192.0.2.1", "Googlebot"), await as("203.0.113.1", "Googlebot")]).toEqual([200, 403]);
  expect([await as("203.0.113.1", "GPTBot"), await as("203.0.113.1", "Firefox")]).toEqual([403, 200]);
});

test("a false alarm", async () => {
  const { from, step } = await siteFor("A false alarm");
  const headers = { "content-type": "application/x-www-form-urlencoded" };
  const post = (path, field) =>
    from("203.0.113.1", path, { method: "POST", headers, body: `${field}=${encodeURIComponent(QUOTE)}` });
  expect(await post("/reviews", "text")).toBe(403);
  await step(0);
  expect([
    await post("/reviews", "text"),
    await post("/reviews", "title"),
    await post("/other", "text"),
  ]).toEqual([200, 403, 403]);
});

test("a flood of browsers", async () => {
  const { server, from, step, shell } = await siteFor("A flood");
  await step(0);
  expect([
    await from("203.0.113.1"),
    await from("203.0.113.1", "/webhooks/paid", { method: "POST" }),
  ]).toEqual([403, 200]);
  const browser = await launchBrowser();
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  expect((await page.goto(server.url)).status()).toBe(403);
  await page.waitForFunction(() => document.body?.textContent === "Welcome", { timeout: 60_000 });
  await shell("merlon live under-attack off");
  expect(await from("203.0.113.1")).toBe(200);
});

test("a feed", async () => {
  const { from, shell } = await siteFor("Addresses that others");
  await until(async () => (await from("203.0.113.1")) === 403);
  expect(await from("198.51.100.1")).toBe(200);
  expect(await shell("merlon live feeds")).toContain("1 item since");
});

test("alerts", async () => {
  const { shell, guessPasswords } = await siteFor("Hearing of it");
  const said = () =>
    origin.requests.filter(({ url }) => url === "/chat").map(({ body }) => JSON.parse(body).text);
  await shell("merlon alerts --test");
  await guessPasswords();
  await until(() => said().length > 1);
  expect(said()).toEqual([
    expect.stringContaining("This is a test"),
    expect.stringContaining("A surge of failed logins"),
  ]);
});
