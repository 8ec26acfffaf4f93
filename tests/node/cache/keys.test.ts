import { describe, expect, test } from "vitest";
import { cacheRule, FRESH, useSite } from "../../support/site.ts";

const custom = (folder, key) => cacheRule(folder, { cache_key: { custom_key: key } });
const site = useSite({
  trusted_proxies: ["127.0.0.1"],
  rules: [
    cacheRule("tidy", { cache_key: { drop_tracking_parameters: true, ignore_query_strings_order: true } }),
    custom("only-id", { query_string: { include: { list: ["id"] } } }),
    custom("no-query", { query_string: { exclude: "*" } }),
    cacheRule("forwarded", {
      cache_key: { forward_query: true, custom_key: { query_string: { include: ["id"] } } },
    }),
    custom("header", { header: { include: ["X-A", "X-B"], check_presence: ["X-Beta"] } }),
    custom("cookie", { cookie: { include: ["currency"] } }),
    custom("language", { user: { lang: true } }),
    cacheRule("device", { cache_key: { cache_by_device_type: true } }),
  ],
});

/** The queries that reach the origin when these are asked for. */
async function reaching(folder, ...queries) {
  const page = site.page({ headers: FRESH }, { folder });
  for (const query of queries) await page.get({}, { query });
  return page.requests.map(({ url }) => url.slice(page.path.length));
}

describe("the key", () => {
  test("holds the scheme, the host and the port", async () => {
    const requests = [
      { host: "a.example" },
      { host: "b.example" },
      { host: "a.example:81" },
      { host: "a.example", "x-forwarded-proto": "https" },
    ];
    expect(await site.page({ headers: FRESH }).bodies(...requests, { host: "A.example:80" })).toEqual([
      ..."12341",
    ]);
  });

  test("holds the query as it was sent", async () => {
    const queries = ["?a=1&b=2", "?b=2&a=1", "?a=1%26b=2", "?utm_source=x", ""];
    expect(await reaching("page", ...queries, ...queries)).toEqual(queries);
  });

  test("drops and sorts parameters for the origin too", async () => {
    expect(
      await reaching("tidy", "?b=2&utm_source=x&a=1&gclid=9", "?a=1&b=2", "?a=2&a=1", "?a=1&a=2"),
    ).toEqual(["?a=1&b=2", "?a=2&a=1", "?a=1&a=2"]);
    expect(await reaching("only-id", "?x=1&id=7", "?id=7&x=2", "?%69d=8")).toEqual(["?id=7", "?%69d=8"]);
    expect(await reaching("no-query", "?x=1", "?x=2")).toEqual([""]);
  });

  test("leaves the origin the whole query with forward_query, and is still what a purge names", async () => {
    const page = site.page({ headers: FRESH }, { folder: "forwarded" });
    const visit = async (query) => (await page.get({}, { query })).text;
    expect([await visit("?x=1&id=7"), await visit("?id=7&x=2")]).toEqual(["1", "1"]);
    expect(page.requests[0].url).toBe(`${page.path}?x=1&id=7`);
    await site.purge({ files: [`${page.url}?id=7`] });
    expect(await visit("?id=7")).toBe("2");
  });

  test("takes no parameter from a page that is not stored, and stores nothing made from one", async () => {
    let headers = { "cache-control": "no-store" };
    const page = site.page(({ url }) => ({ headers, body: url.split("?")[1] ?? "none" }), {
      folder: "no-query",
    });
    const visit = async (query) => (await page.get({}, { query })).text;
    expect([await visit("?q=a"), await visit("?q=b"), page.requests.length]).toEqual(["q=a", "q=b", 3]);
    headers = FRESH;
    expect([await visit("?q=c"), await visit("?q=d"), await visit("?q=e"), page.requests.length]).toEqual([
      "q=c",
      "none",
      "none",
      5,
    ]);
  });

  test("keeps headers' values apart however they are split", async () => {
    const page = site.page({ headers: FRESH }, { folder: "header" });
    const requests = [
      { "x-a": "1", "x-b": "2" },
      { "x-a": '1","2' },
      { "x-b": "1" },
      { "x-a": "1" },
      { "x-a": "1", "x-beta": "on" },
    ];
    expect(await page.bodies(...requests, { "x-a": "1", "x-beta": "yes" })).toEqual([..."123455"]);
  });

  test("holds every value of a named cookie, and no other", async () => {
    const cookies = [
      "currency=EUR; _ga=1",
      "currency=USD",
      "_ga=2; currency=EUR",
      "currency=EUR; currency=USD",
    ];
    expect(
      await site
        .page({ headers: FRESH }, { folder: "cookie" })
        .bodies(...cookies.map((cookie) => ({ cookie }))),
    ).toEqual([..."1213"]);
  });

  test("holds the device type and the language, and the origin is told the same", async () => {
    const echo =
      (name) =>
      ({ headers, count }) => ({ headers: FRESH, body: `${count} ${headers[name]}` });
    const agents = ["iPhone Mobile", "X11; Linux", "Android 14; Mobile", "iPad"].map((agent) => ({
      "user-agent": agent,
      "cf-device-type": "planted",
    }));
    expect(await site.page(echo("cf-device-type"), { folder: "device" }).bodies(...agents)).toEqual([
      "1 mobile",
      "2 desktop",
      "1 mobile",
      "3 tablet",
    ]);
    const languages = ["de, en;q=0.5", "de, fr;q=0.5"].map((value) => ({ "accept-language": value }));
    expect(await site.page(echo("accept-language"), { folder: "language" }).bodies(...languages)).toEqual([
      "1 de",
      "1 de",
    ]);
  });
});

describe("Vary", () => {
  const varying = (vary, more) => site.page({ headers: { ...FRESH, vary, ...more } });

  test("keeps one variant for each Origin", async () => {
    const [a, b] = [{ origin: "https://a.example" }, { origin: "https://b.example" }];
    const page = varying("Origin");
    expect(await page.bodies(a, b, {}, a, b, {})).toEqual([..."123123"]);
    expect((await page.get({ origin: "https://c.example" })).cacheStatus).toBe(
      "Merlon; fwd=vary-miss; stored; detail=variant",
    );
  });

  test("compares normalised values", async () => {
    const languages = ["en, de;q=0.5", "DE ; q=0.50,EN", "de, en;q=0.5"].map((value) => ({
      "accept-language": value,
    }));
    expect(await varying("Accept-Language").bodies(...languages)).toEqual([..."112"]);
  });

  test("gives a client the copy in its favourite language, but not in one it merely accepts", async () => {
    const languages = ["en, de", "fr;q=0.5, de", "fr, de;q=0.5"].map((value) => ({
      "accept-language": value,
    }));
    expect(await varying("Accept-Language", { "content-language": "de" }).bodies(...languages)).toEqual([
      ..."112",
    ]);
  });

  test.each(["*", "Origin, *", "not a name"])("%s means no reuse", async (vary) => {
    expect(await varying(vary).bodies({}, {})).toEqual(["1", "2"]);
  });

  test("keeps 32 variants of a URL", async () => {
    const page = varying("X-N");
    const variant = (n) => ({ "x-n": String(n) });
    await page.bodies(...Array.from({ length: 40 }, (_, n) => variant(n)));
    expect(await page.bodies(variant(39), variant(8), variant(0))).toEqual(["40", "9", "41"]);
  });
});
