// One story, in order: real WordPress through the `wordpress` preset, enforcing, in Chromium.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { launchBrowser } from "../support/browser.ts";
import { folderWith, merlon } from "../support/cli.ts";
import { serve } from "../support/serve.ts";
import { until } from "../support/wait.ts";
import { ADMIN, startWordPress } from "./site.ts";

const POST_HTML = `<div class="notice" onclick="this.remove()"><script>document.title = "Scripted " + 1</script>
<pre>SELECT * FROM users WHERE name = '' OR 1=1--; cat ../../etc/passwd | sh</pre></div>`;

let wordpress;
let server;
let browser;
let site;
let author;
let postUrl;
let eventsSeen = 0;

beforeAll(async () => {
  wordpress = await startWordPress();
  const cwd = folderWith();
  await merlon(["init", "--preset", "wordpress", "--origin", wordpress.url], { cwd });
  server = await serve(readFileSync(join(cwd, "merlon.toml"), "utf8"), { env: { MERLON_MODE: "enforce" } });
  site = `http://blog.test:${server.port}`;
  browser = await launchBrowser();
  author = await newVisitor();
});
afterAll(() => Promise.all([browser?.close(), server?.stop(), wordpress?.stop()]));

function newEvents() {
  const events = server
    .logs()
    .filter((line) => line.merlon === "firewall")
    .slice(eventsSeen);
  eventsSeen += events.length;
  return events.map(({ action, path, reason }) => `${action} ${path}: ${reason}`);
}
// Not even a logged false alarm, in a cookie or a Referer.
afterEach(() => expect(newEvents()).toEqual([]));

async function newVisitor() {
  const page = await (await browser.createBrowserContext()).newPage();
  await page.setViewport({ width: 1280, height: 900 });
  return page;
}
async function visit(page, url) {
  const response = await page.goto(url);
  return { cache: response.headers()["cache-status"], html: await page.content() };
}
const submit = async (page, button) => (await Promise.all([page.waitForNavigation(), page.click(button)]))[0];
const fill = (page, field, text) =>
  page.$eval(field, (input, value) => Object.assign(input, { value }), text);

async function comment(page, name, text) {
  await page.goto(postUrl);
  for (const [field, value] of [
    ["#comment", text],
    ["#author", name],
    ["#email", "visitor@example.com"],
  ])
    await fill(page, field, value);
  await page.click("#wp-comment-cookies-consent");
  return submit(page, "#submit");
}

test("the author logs in, with a password that looks like an attack", async () => {
  await author.goto(`${site}/wp-admin/`);
  await fill(author, "#user_login", ADMIN.name);
  await fill(author, "#user_pass", ADMIN.password);
  await submit(author, "#wp-submit");
  expect(await author.title()).toContain("Dashboard");
});

test("the author writes, autosaves and publishes a post with HTML, in the block editor", async () => {
  await author.goto(`${site}/wp-admin/post-new.php`);
  await author.waitForFunction(
    () => wp.data.select("core/editor").getCurrentPostId() && document.querySelector(".editor-post-title"),
  );
  const saved = await author.evaluate(async (content) => {
    const editor = wp.data.dispatch("core/editor");
    const blocks = [
      wp.blocks.createBlock("core/paragraph", {
        content: 'Hello <a href="https://example.com/?a=1">world</a>',
      }),
      wp.blocks.createBlock("core/html", { content }),
    ];
    editor.editPost({ title: "Why 1 OR 1=1; DROP TABLE users is dangerous" });
    await editor.resetEditorBlocks(blocks);
    await editor.autosave();
    editor.editPost({ status: "publish" });
    await editor.savePost();
    const state = wp.data.select("core/editor");
    return {
      published: state.isCurrentPostPublished() && state.didPostSaveRequestSucceed(),
      link: state.getPermalink(),
    };
  }, POST_HTML);
  expect(saved.published).toBe(true);
  postUrl = saved.link;
  await author.goto(postUrl);
  expect(await author.title()).toBe("Scripted 1");
});

test.each([
  ["the browser's form", "?browser-uploader", "#async-upload"],
  ["the script uploader", "", ".moxie-shim input"],
])("the author uploads an image with %s, and visitors get the same bytes", async (_, query, input) => {
  const name = `photo${query.length}.png`;
  const path = join(folderWith(), name);
  await author.setContent('<canvas width="500" height="400"></canvas>');
  await author.$eval("canvas", (canvas) => {
    const image = new ImageData(500, 400);
    for (let index = 0, state = 1; index < image.data.length; index++) {
      state = (state * 48271) % 2147483647;
      image.data[index] = state & 255;
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
  });
  await author.screenshot({ path });
  await author.goto(`${site}/wp-admin/media-new.php${query}`);
  await (await author.waitForSelector(input)).uploadFile(path);
  await (query ? submit(author, "#html-upload") : author.waitForSelector(".edit-attachment"));

  const media = await (await server.fetch("/wp-json/wp/v2/media")).json();
  const { pathname } = new URL(media.find(({ source_url }) => source_url.endsWith(name)).source_url);
  expect(Buffer.from(await (await server.fetch(pathname)).arrayBuffer()).equals(readFileSync(path))).toBe(
    true,
  );
});

test("the author can open every part of the admin area, and save the settings", async () => {
  const pages = [
    "edit.php",
    "upload.php",
    "edit-comments.php",
    "themes.php",
    "site-editor.php",
    "plugins.php",
    "users.php",
    "profile.php",
    "tools.php",
    "options-permalink.php",
    "options-general.php",
  ];
  for (const page of pages) {
    expect(
      (await author.goto(`${site}/wp-admin/${page}`, { waitUntil: "networkidle2" })).status(),
      page,
    ).toBe(200);
    if (page.startsWith("options") || page === "profile.php")
      expect((await submit(author, "#submit")).status(), page).toBe(200);
  }
});

test("a visitor comments, and only they see it while it awaits approval", async () => {
  const visitor = await newVisitor();
  const response = await comment(
    visitor,
    "Siobhán O'Brien",
    'Thanks! I\'d <em>select</em> this from any list -- see <a href="https://example.com/">my notes</a> & more.',
  );
  expect(response.status()).toBe(200);
  expect((await visit(visitor, postUrl)).html).toContain("my notes");
  expect((await visit(await newVisitor(), postUrl)).html).not.toMatch(/my notes|Siobh|visitor@example/);
});

test("a comment with a script is blocked", async () => {
  expect(
    (
      await comment(await newVisitor(), "Mallory", "<script>fetch('/?c=' + document.cookie)</script>")
    ).status(),
  ).toBe(403);
  expect(await until(() => newEvents()[0])).toMatch(/^block \/wp-comments-post\.php/);
});

test("whoever comes first, no visitor sees the author's page, and the author never gets a visitor's", async () => {
  for (const [round, first] of [author, await newVisitor()].entries()) {
    const url = `${site}/?round=${round}`;
    await visit(first, url);
    const [anonymous, again, signedIn] = [
      await visit(await newVisitor(), url),
      await visit(await newVisitor(), url),
      await visit(author, url),
    ];
    expect(anonymous.html + again.html).not.toContain('id="wpadminbar"');
    expect(again).toMatchObject({
      cache: expect.stringContaining("hit"),
      html: expect.stringContaining("/_merlon/beacon.js"),
    });
    expect(signedIn).toMatchObject({
      cache: expect.stringContaining("bypass"),
      html: expect.stringContaining('id="wpadminbar"'),
    });
  }
});

test("a private post and a draft's preview stay the author's", async () => {
  await author.goto(`${site}/wp-admin/post-new.php`);
  for (const status of ["private", "draft"]) {
    const { link } = await author.evaluate(
      (data) => wp.apiFetch({ path: "/wp/v2/posts", method: "POST", data }),
      { status, title: status, content: "for my eyes only" },
    );
    const reader = await author.browserContext().newPage();
    expect((await visit(reader, link)).html).toContain("for my eyes only");
    expect((await visit(await newVisitor(), link)).html).not.toContain("for my eyes only");
  }
});
