import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { merlon } from "../../support/cli.ts";
import { ADMIN_TOKEN } from "../../support/serve.ts";
import { cacheRule, EXPIRED, FRESH, gate, useSite } from "../../support/site.ts";
import { until } from "../../support/wait.ts";

const rules = [
  cacheRule("tidy", { cache_key: { drop_tracking_parameters: true } }),
  {
    id: "old-addresses",
    expression: 'starts_with(http.request.uri.path, "/old/")',
    action: "rewrite",
    action_parameters: { uri: { path: { expression: "substring(http.request.uri.path, 4)" } } },
  },
];
const HOST = { host: "shop.example" };

describe.each(["off", "regional"])("with the upper tier %s", (tiered) => {
  const site = useSite({ cache: { tiered }, rules });
  const purge = async (body) => {
    const response = await site.merlon.api("/purge", { method: "POST", body: JSON.stringify(body) });
    expect(await response.json()).toMatchObject({ success: true });
  };

  test.each([
    ["URL", ({ path }) => ({ files: [`https://SHOP.example${path}`] })],
    ["URL with headers", ({ path }) => ({ files: [{ url: `http://shop.example${path}`, headers: {} }] })],
    ["tag", () => ({ tags: ["Product-7"] })],
    ["prefix", () => ({ prefixes: ["shop.example/sale/"] })],
    ["host", () => ({ hosts: ["shop.example"] })],
  ])("a purge by %s drops every variant, and nothing else", async (_, request) => {
    const page = site.page(
      { headers: { ...FRESH, vary: "x-v", "cache-tag": "all, product-7" } },
      { folder: "sale" },
    );
    const bystander = site.page({ headers: { ...FRESH, "cache-tag": "all, product-70" } });
    const variants = [HOST, { ...HOST, "x-v": "2" }];
    await Promise.all([page.bodies(...variants), bystander.get()]);
    await purge(request(page));
    expect(await page.bodies(...variants, ...variants)).toEqual([..."3434"]);
    expect((await bystander.get()).text).toBe("1");
  });

  test.each([
    ["merlon-cache-tag", "all, Sale-7"],
    ["surrogate-key", "all Sale-7"],
  ])("tags are read from %s, which visitors never see", async (name, value) => {
    const page = site.page({ headers: { ...FRESH, [name]: value } });
    for (const { text, headers } of [await page.get(), await page.get()])
      expect([text, headers[name]]).toEqual(["1", undefined]);
    await purge({ tags: ["sale-7"] });
    expect((await page.get()).text).toBe("2");
  });

  test("a URL is purged with or without the parameters that its key drops", async () => {
    const page = site.page({ headers: FRESH }, { folder: "tidy" });
    const visit = async (query) => (await page.get({}, { query })).text;
    await visit("?id=1");
    await visit("?id=2");
    await purge({ files: [`${page.url}?utm_source=x&id=1`] });
    expect([await visit("?id=1"), await visit("?id=2")]).toEqual(["3", "2"]);
  });

  test.each([
    ["files", "-a%40b", "", "-a@b"],
    ["files", "-a[1]", "", "-a%5B1%5D"],
    ["prefixes", "-a%2Cb/c", "", "-a,b/"],
    ["prefixes", "", "?q=caf%c3%a9+noir", "?q=café%20n"],
  ])("a purge of %s finds %s%s written as %s", async (kind, name, query, written) => {
    const page = site.page({ headers: FRESH }, { name });
    const visit = async () => (await page.get({}, { query })).text;
    expect([await visit(), await visit()]).toEqual(["1", "1"]);
    await purge({ [kind]: [page.url.replace(name, "") + written] });
    expect(await visit()).toBe("2");
  });

  test.each(["files", "prefixes"])(
    "a purge of %s holds at a rewritten address, whichever address filled the copy",
    async (kind) => {
      const page = site.page({ headers: FRESH });
      const visit = async () => (await site.merlon.fetch(`/old${page.path}`)).text();
      expect([(await page.get()).text, await visit()]).toEqual(["1", "1"]);
      await purge({ [kind]: [`${site.merlon.url}/old${page.path}`] });
      expect([await visit(), await visit()]).toEqual(["2", "2"]);
    },
  );

  test("a status that cannot be stored leaves the tiers working", async () => {
    expect((await site.page({ status: 999 }).get()).status).toBe(999);
    expect((await site.page({ headers: FRESH }).get()).cacheStatus.includes("Upper")).toBe(tiered !== "off");
  });

  test("a soft purge has the copy revalidated", async () => {
    const page = site.page(({ count }) => ({
      status: count === 1 ? 200 : 304,
      headers: { ...FRESH, etag: '"v1"' },
    }));
    await page.get();
    await purge({ files: [page.url], soft: true });
    expect(await page.get()).toMatchObject({ text: "1", detail: "soft-purged" });
    expect(await page.get()).toMatchObject({ text: "1", detail: "memory" });
    expect(page.requests.map(({ headers }) => headers["if-none-match"])).toEqual([undefined, '"v1"']);
  });

  test("a fill that began before a purge serves no one who came after", async () => {
    const held = gate();
    const page = site.page(async ({ count }) => {
      if (count === 1) await held.opened;
      return { headers: FRESH };
    });
    const first = page.get();
    await until(() => page.requests.length === 1);
    await purge({ files: [page.url] });
    const later = page.get();
    held.open();
    expect([(await first).text, (await later).text, (await page.get()).text]).toEqual([..."122"]);
  });

  test("a 304 that arrives after a purge does not revive the old body", async () => {
    const held = gate();
    const page = site.page(async ({ count, headers }) => {
      if (count === 1) return { headers: EXPIRED, body: "old" };
      if (!headers["if-none-match"]) return { headers: FRESH, body: "new" };
      await held.opened;
      return { status: 304, headers: FRESH };
    });
    await page.get();
    const revalidating = page.get();
    await until(() => page.requests.length === 2);
    await purge({ purge_everything: true });
    held.open();
    await revalidating;
    expect(await page.bodies({}, {})).toEqual(["new", "new"]);
  });

  test("a purged copy is not served stale when the origin fails", async () => {
    const headers = { "cache-control": "max-age=60, stale-if-error=600, stale-while-revalidate=600" };
    const page = site.page(({ count }) => (count === 1 ? { headers } : { status: 500 }));
    await page.get();
    await purge({ files: [page.url] });
    expect((await page.get()).status).toBe(500);
  });

  test("copies and purges both outlast a restart", async () => {
    const [kept, purged] = ["kept", "gone"].map((tag) =>
      site.page({ headers: { ...FRESH, "cache-tag": tag } }),
    );
    await Promise.all([kept.get(HOST), purged.get(HOST)]);
    await purge({ tags: ["gone"] });
    await site.restart();
    expect(await kept.get(HOST)).toMatchObject({ text: "1", detail: "local" });
    expect(await purged.get(HOST)).toMatchObject({ text: "2", detail: "purged" });
  });
});

describe("the API and the command", () => {
  const site = useSite({ cache: { disk_mb: 3, memory_mb: 0 } });
  const run = (args, token = ADMIN_TOKEN) =>
    merlon(["purge", ...args], { env: { MERLON_ADMIN_TOKEN: token } });

  test.each([
    ["{", 400, "must be JSON"],
    ["{}", 400, "name something to purge"],
    ['{"tag": ["a"]}', 400, 'Did you mean "tags"?'],
    ['{"files": ["/app.css"]}', 400, "files.0: must be a whole URL"],
    ['{"prefixes": ["/images/"]}', 400, "must start with a host"],
    ['{"hosts": ["a.example/x"]}', 400, "must be a host"],
    ['{"files": ["https://a.example/1 https://a.example/2"]}', 400, "more than one address"],
    ['{"files": ["https://a.example/1,https://a.example/2"]}', 400, "more than one address"],
    ['{"prefixes": ["a.example/img/*"]}', 400, "has a *"],
    ['{"hosts": ["*.a.example"]}', 400, "has a *"],
    [JSON.stringify({ tags: Array(1001).fill("a") }), 400, "at most 1000"],
  ])("a bad request is refused with its cause (%#)", async (body, status, cause) => {
    const response = await site.merlon.api("/purge", { method: "POST", body });
    expect([response.status, (await response.json()).error]).toEqual([
      status,
      expect.stringContaining(cause),
    ]);
  });

  test.each([
    [{ prefixes: ["img/"] }, ["The prefix `img/` names the host `img`"]],
    [{ files: ["https://a.example/*.css"] }, ["The URL `https://a.example/*.css` has a *"]],
    [{ tags: ["news sport"] }, ["The tag `news sport` has a space"]],
    [{ files: ["http://localhost/a"], tags: ["news"] }, []],
  ])("a purge of %j warns of what can hardly match", async (body, warnings) => {
    const { messages } = await (await site.purge(body)).json();
    expect(messages.map(({ message }) => message)).toEqual(
      warnings.map((text) => expect.stringContaining(text)),
    );
  });

  test("merlon purge drops a URL and a tag", async () => {
    const page = site.page({ headers: { ...FRESH, "cache-tag": "news" } });
    await page.get();
    expect(await run([page.url])).toMatchObject({ status: 0, stdout: `Purged on ${site.merlon.url}.\n` });
    expect((await page.get()).text).toBe("2");
    expect((await run(["--site", site.merlon.url, "--tag", "news"])).status).toBe(0);
    expect((await page.get()).text).toBe("3");
  });

  test("merlon purge says what went wrong", async () => {
    const failure = (text) => ({ status: 1, stderr: expect.stringContaining(text) });
    expect(await run([site.merlon.url], "a-wrong-token-for-tests")).toMatchObject(
      failure("refused the token"),
    );
    expect(await run(["--tag", "news"])).toMatchObject(failure("--site"));
    expect(await run(["--site", site.merlon.url, "--prefix", "/x"])).toMatchObject(
      failure("The prefix `/x` must start with a host"),
    );
  });

  test("the disk cache stays under disk_mb, and the newest copy stays in it", async () => {
    const pages = Array.from({ length: 16 }, () =>
      site.page({ headers: FRESH, body: Buffer.alloc(500_000) }),
    );
    for (const page of pages) await page.get();
    const size = () =>
      readdirSync(join(site.merlon.folder, "cache"), { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .reduce(
          (sum, { parentPath, name }) =>
            sum + (statSync(join(parentPath, name), { throwIfNoEntry: false })?.size ?? 0),
          0,
        );
    await until(() => size() > 0 && size() <= 3 * 2 ** 20);
    expect((await pages.at(-1).get()).detail).toBe("local");
    expect(await pages[0].get()).toMatchObject({ detail: "cold", body: { length: 500_000 } });
  });
});
