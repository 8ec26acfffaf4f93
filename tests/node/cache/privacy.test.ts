import { describe, expect, test } from "vitest";
import { cacheRule, EXPIRED, FRESH, gate, useSite } from "../../support/site.ts";
import { sleep, until } from "../../support/wait.ts";

const FORCED = { cache: true, edge_ttl: { mode: "override_origin", default: 3600 } };
const site = useSite({
  rules: [
    cacheRule("forced", FORCED),
    cacheRule("by-name", { ...FORCED, ignore_directives: ["private", "no-store"], strip_set_cookie: true }),
    cacheRule("anonymous", { ...FORCED, bypass_cookies: ["wordpress_logged_in_"] }),
    cacheRule("ranged", {
      edge_ttl: { status_code_ttl: [{ status_code_range: { from: 400, to: 499 }, value: 60 }] },
    }),
    { id: "no-bots", expression: 'http.user_agent eq "bad-bot"', action: "block" },
  ],
});
const tiered = useSite({ cache: { tiered: "regional" } });
const HTML = { "content-type": "text/html" };

describe("deception", () => {
  test.each(["page", "forced"])(
    "an account page at a style sheet's address is not stored (/%s/)",
    async (folder) => {
      const page = site.page({ headers: HTML }, { folder, name: "/account/x.css" });
      expect(await page.bodies({ cookie: "session=alice" }, {})).toEqual(["1", "2"]);
    },
  );

  test.each([
    ["private", { "cache-control": "PRIVATE, max-age=60" }],
    ["private", { "cache-control": 'max-age=60; private="x"' }],
    ["private", { ...FRESH, "cdn-cache-control": "Private" }],
    ["no-store", { "cache-control": "No-Store" }],
    ["no-store", { ...FRESH, "cloudflare-cdn-cache-control": "no-store" }],
    ["set-cookie", { ...FRESH, "set-cookie": "session=alice" }],
  ])("a TTL rule does not override %s: %j", async (detail, headers) => {
    const page = site.page({ headers }, { folder: "forced" });
    expect(await page.get()).toMatchObject({ text: "1", detail });
    expect(await page.get()).toMatchObject({ text: "2", detail });
  });

  test("a rule that names them does, and then no one gets the cookie", async () => {
    const page = site.page(
      { headers: { "cache-control": "private, no-store", "set-cookie": "a=b" } },
      { folder: "by-name" },
    );
    for (const { text, headers } of [await page.get(), await page.get()])
      expect([text, headers["set-cookie"]]).toEqual(["1", undefined]);
  });

  test("an image with no lifetime is stored unless it may be the visitor's own", async () => {
    const png = { headers: { "content-type": "image/png" } };
    const cookie = { cookie: "session=alice" };
    expect(await site.page(png, { name: "/avatar" }).bodies(cookie, {})).toEqual(["1", "2"]);
    // The second request is Merlon's own, without the cookie.
    expect(await site.page(png, { name: "/logo.png" }).bodies(cookie, {}, cookie)).toEqual(["1", "2", "2"]);
  });

  test.each(["text/html", "application/json"])("%s gets no heuristic lifetime", async (type) => {
    const page = site.page({
      headers: { "content-type": type, "last-modified": "Wed, 01 Jan 2020 00:00:00 GMT" },
    });
    expect(await page.get()).toMatchObject({ detail: "no-lifetime" });
    expect((await page.get()).text).toBe("2");
    expect(page.requests[1].headers["if-modified-since"]).toBeUndefined();
  });
});

describe.each([
  ["no upper tier", site],
  ["an upper tier", tiered],
])("an asset with no lifetime, with %s", (_, { page, purge }) => {
  const [ALICE, BOB] = [{ cookie: "session=alice" }, { cookie: "session=bob" }];
  const headers = { "content-type": "image/png" };
  const asset = (forStrangers) =>
    page((seen) => ({ headers, ...(seen.headers.cookie ? { body: seen.headers.cookie } : forStrangers) }), {
      name: "/id-card.png",
    });
  const cookiesSent = ({ requests }) => requests.map((seen) => seen.headers.cookie);

  test.each([
    ["a refusal", { status: 401, body: "who?" }],
    ["a placeholder", { body: "blank" }],
  ])("stays each visitor's own where strangers get %s", async (_, forStrangers) => {
    const card = asset(forStrangers);
    expect(await card.bodies(ALICE, BOB, ALICE, {})).toEqual([
      ALICE.cookie,
      BOB.cookie,
      ALICE.cookie,
      forStrangers.body,
    ]);
    expect(cookiesSent(card)).toEqual([ALICE.cookie, undefined, BOB.cookie, ALICE.cookie, undefined]);
  });

  test.each([
    ["length", { body: "blank" }],
    ["type", { headers: { "content-type": "image/gif" }, body: "GIF89a......." }],
  ])(
    "is not replaced by a placeholder of another %s, though strangers get that as a hit",
    async (_, blank) => {
      const card = asset(blank);
      expect(await card.bodies(ALICE, ALICE, {}, ALICE, BOB)).toEqual([
        ALICE.cookie,
        ALICE.cookie,
        blank.body,
        ALICE.cookie,
        BOB.cookie,
      ]);
      const asked = card.requests.length;
      expect([(await card.get()).text, card.requests.length]).toEqual([blank.body, asked]);
    },
  );

  test("is fetched once more without cookies, and is then a hit for a crowd with cookies", async () => {
    const logo = page(() => sleep(100).then(() => ({ headers, body: "logo" })), { name: "/logo.png" });
    const crowd = await Promise.all(Array.from({ length: 10 }, () => logo.get(ALICE)));
    expect(crowd.map(({ text }) => text)).toEqual(Array(10).fill("logo"));
    expect((await logo.get(BOB)).detail).toBe("memory");
    expect(cookiesSent(logo)).toEqual([ALICE.cookie, undefined]);
  });

  test("is a hit for the next visitor with cookies", async () => {
    const logo = page({ headers, body: "logo" }, { name: "/logo.png" });
    for (const visitor of [ALICE, BOB, ALICE]) await logo.get(visitor);
    expect(cookiesSent(logo)).toEqual([ALICE.cookie, undefined]);
  });

  test("is renewed by a stranger's fetch, never by a visitor's", async () => {
    const card = page(
      (seen) => ({
        headers: { ...headers, etag: '"v"' },
        status: seen.headers["if-none-match"] ? 304 : seen.count > 1 ? 401 : 200,
      }),
      { name: "/card.png" },
    );
    await card.get();
    await purge({ files: [card.url], soft: true });
    expect((await card.get(ALICE)).text).toBe("1");
    expect((await card.get()).detail).not.toBe("memory");
  });

  test("is stored at once for a visitor whose only cookie is the challenge's", async () => {
    expect(await page({ headers }, { name: "/avatar" }).bodies({ cookie: "merlon_clearance=1" }, {})).toEqual(
      ["1", "1"],
    );
  });
});

describe("unkeyed input", () => {
  test("what a client claims about its request never reaches the origin", async () => {
    const claims = [
      "x-forwarded-host",
      "x-forwarded-for",
      "x-forwarded-proto",
      "x-forwarded-prefix",
      "x_forwarded_host",
      "forwarded",
      "x-original-url",
      "x-rewrite-url",
      "x-real-ip",
      "true-client-ip",
      "cf-connecting-ip",
      "x-http-method-override",
      "x-method-override",
      "merlon-reply",
    ];
    const page = site.page({ headers: FRESH });
    await page.get(Object.fromEntries(claims.map((name) => [name, "planted"])));
    expect(JSON.stringify(page.requests[0].headers)).not.toContain("planted");
  });

  test("a header that Connection hides from the origin does not select a variant", async () => {
    const page = site.page(({ headers }) => ({
      headers: { ...FRESH, vary: "x-theme" },
      body: headers["x-theme"] ?? "none",
    }));
    const dark = { "x-theme": "dark" };
    expect(await page.bodies({ ...dark, connection: "x-theme" }, dark)).toEqual(["none", "dark"]);
  });
});

describe("personal responses", () => {
  test("an answer to Authorization is stored only if it is public", async () => {
    const alice = { authorization: "Bearer alice" };
    expect(await site.page({ headers: FRESH }, { folder: "forced" }).bodies(alice, alice, {})).toEqual([
      "1",
      "2",
      "3",
    ]);
    expect(await site.page({ headers: { "cache-control": "public, max-age=60" } }).bodies(alice, {})).toEqual(
      ["1", "1"],
    );
  });

  test.each([
    ["page", "no-cache, must-revalidate"],
    ["page", "must-revalidate"],
    ["forced", "max-age=0, must-revalidate"],
    ["forced", "s-maxage=0"],
  ])("an answer to Authorization needs a lifetime to be shared (/%s/, %s)", async (folder, directives) => {
    const headers = { "cache-control": directives, "last-modified": "Wed, 01 Jan 2020 00:00:00 GMT" };
    const page = site.page((seen) => ({ status: seen.headers["if-modified-since"] ? 304 : 200, headers }), {
      folder,
    });
    const visitors = ["alice", "bob"].map((name) => ({ authorization: `Bearer ${name}` }));
    expect(await page.bodies(...visitors, {})).toEqual(["1", "2", "3"]);
  });

  test("`s-maxage=0` does not make a page for a visitor with cookies everyone's", async () => {
    const headers = { "cache-control": "s-maxage=0", etag: '"v1"' };
    const page = site.page((seen) => ({ status: seen.headers["if-none-match"] ? 304 : 200, headers }));
    expect(await page.bodies({ cookie: "session=alice" }, {})).toEqual(["1", "2"]);
  });

  test("a signed-in client is not given the anonymous copy, and does not displace it", async () => {
    expect(await site.page({ headers: FRESH }).bodies({}, { authorization: "Bearer alice" }, {})).toEqual([
      "1",
      "2",
      "1",
    ]);
  });

  test("concurrent first visitors each get their own request and their own cookie", async () => {
    const page = site.page(async ({ count }) => {
      await sleep(100);
      return { headers: { ...FRESH, "set-cookie": `session=${count}` } };
    });
    const responses = await Promise.all(Array.from({ length: 20 }, () => page.get()));
    expect(new Set(responses.map(({ text }) => text)).size).toBe(20);
    for (const { text, headers } of responses) expect(headers["set-cookie"]).toEqual([`session=${text}`]);
  });

  test("a cookie on a 304 goes to the one visitor who caused it", async () => {
    const slow = gate();
    const page = site.page(async ({ count }) => {
      if (count === 1) return { headers: EXPIRED, body: "page" };
      await slow.opened;
      return { status: 304, headers: { ...FRESH, etag: '"v1"', "set-cookie": `session=${count}` } };
    });
    await page.get();
    const visitors = Array.from({ length: 5 }, () => page.get());
    await until(() => page.requests.length === 2);
    await sleep(100);
    slow.open();
    const cookies = (await Promise.all(visitors)).map(({ headers }) => headers["set-cookie"][0]);
    expect(new Set(cookies).size).toBe(5);
  });

  test("a cookie that comes with a background refresh is given to no one", async () => {
    const stale = { ...EXPIRED, "cache-control": "max-age=60, stale-while-revalidate=600" };
    const page = site.page(({ count }) => ({
      headers: count === 2 ? { ...FRESH, "set-cookie": "session=2" } : stale,
    }));
    const seen = [];
    await until(async () => seen.push(await page.get()) && page.requests.length > 2);
    expect(seen.filter(({ text, headers }) => text === "2" || headers["set-cookie"])).toEqual([]);
  });

  test("a `no-cache` page made for a visitor with cookies is not kept for a 304 to revive", async () => {
    const headers = {
      ...HTML,
      "cache-control": "no-cache",
      "last-modified": "Wed, 01 Jan 2020 00:00:00 GMT",
    };
    const page = site.page((seen) =>
      seen.headers["if-modified-since"] ? { status: 304 } : { headers, body: seen.headers.cookie },
    );
    expect(await page.bodies({ cookie: "u=alice" }, { cookie: "u=bob" })).toEqual(["u=alice", "u=bob"]);
  });

  test("HTML is shared among visitors with none of the listed cookies, and is made without theirs", async () => {
    const page = site.page(({ headers, count }) => ({ headers: HTML, body: `${count} ${headers.cookie}` }), {
      folder: "anonymous",
    });
    const signedIn = { cookie: "_ga=1; wordpress_logged_in_abc=alice" };
    expect(await page.bodies({ cookie: "unlisted=bob" }, signedIn, { cookie: "_ga=2" })).toEqual([
      "1 undefined",
      `2 ${signedIn.cookie}`,
      "1 undefined",
    ]);
    expect((await page.get(signedIn)).cacheStatus).toBe("Merlon; fwd=bypass; detail=session");
  });
});

describe("the wrong thing", () => {
  test("a HEAD stores nothing, and is then served from the GET's copy", async () => {
    const page = site.page(({ method }) => ({
      headers: method === "HEAD" ? { ...FRESH, "content-length": "0" } : FRESH,
      body: "whole",
    }));
    expect(await page.get({}, { method: "HEAD" })).toMatchObject({ text: "", detail: "head" });
    expect(await page.get()).toMatchObject({ text: "whole", detail: "cold" });
    const head = await page.get({ "content-length": "0" }, { method: "HEAD" });
    expect([head.detail, head.text, head.headers["content-length"]]).toEqual(["memory", "", "5"]);
  });

  test("a 206 is never the whole; the whole is fetched behind it", async () => {
    const page = site.page(({ headers }) =>
      headers.range
        ? { status: 206, headers: { ...FRESH, "content-range": "bytes 0-1/5" }, body: "wh" }
        : { headers: FRESH, body: "whole" },
    );
    expect(await page.get({ range: "bytes=0-1" })).toMatchObject({ status: 206, text: "wh" });
    expect(await page.get()).toMatchObject({ status: 200, text: "whole" });
    expect(await page.get({ range: "bytes=2-" })).toMatchObject({ status: 206, text: "ole" });
    expect(page.requests).toHaveLength(2);
  });

  test("a date alone gets no 304 for a personal page that the origin sent whole", async () => {
    const since = "Wed, 01 Jan 2020 00:00:00 GMT";
    const page = site.page({ headers: { "cache-control": "private", "last-modified": since } });
    expect(await page.get({ "if-modified-since": since })).toMatchObject({ status: 200, text: "1" });
  });

  test("a client's validator gets it a 304, and the next client the page", async () => {
    const headers = { ...FRESH, etag: '"v1"' };
    const page = site.page((seen) => ({
      status: seen.headers["if-none-match"] ? 304 : 200,
      headers,
      body: "page",
    }));
    expect(await page.get({ "if-none-match": '"v1"' })).toMatchObject({ status: 304, text: "" });
    expect(await page.get()).toMatchObject({ status: 200, text: "page", detail: "memory" });
  });

  test.each([
    ["forced", 400, {}],
    ["ranged", 400, {}],
    ["page", 431, FRESH],
    ["page", 429, FRESH],
  ])(
    "an error that one client's headers caused is not stored (/%s/, %i)",
    async (folder, status, headers) => {
      const page = site.page((seen) => (seen.headers["x-odd"] ? { status, headers } : { headers: FRESH }), {
        folder,
      });
      expect((await page.get({ "x-odd": "1" })).status).toBe(status);
      expect(await page.bodies({}, {})).toEqual(["2", "2"]);
    },
  );
});

test("the firewall runs before the lookup", async () => {
  const page = site.page({ headers: FRESH });
  await page.get();
  expect((await page.get({ "user-agent": "bad-bot" })).status).toBe(403);
});
