import { describe, expect, test } from "vitest";
import { cacheRule, EXPIRED, FRESH, useSite } from "../../support/site.ts";
import { sleep, until } from "../../support/wait.ts";

const site = useSite({
  rules: [
    cacheRule("off", { cache: false }),
    cacheRule("eligible", { cache: true }),
    cacheRule("browser", { browser_ttl: { mode: "override_origin", default: 600 } }),
    cacheRule("statuses", {
      edge_ttl: {
        status_code_ttl: [
          { status_code: 404, value: 60 },
          { status_code_range: { to: 299 }, value: -1 },
        ],
      },
    }),
    cacheRule("explicit", { edge_ttl: { mode: "bypass_by_default" } }),
    cacheRule("no-stale", { serve_stale: { disable_stale_while_updating: true } }),
  ],
});
const refreshable = useSite({ cache: { client_refresh: true } });
const withDirective = (directive) => ({ ...EXPIRED, "cache-control": `max-age=60, ${directive}` });

describe("Cache-Status", () => {
  test("tells a miss, a hit, an expiry and a revalidation apart", async () => {
    const answers = [
      { headers: EXPIRED },
      { headers: { ...EXPIRED, etag: '"v2"' } },
      { status: 304, headers: { ...FRESH, "x-new": "1" } },
    ];
    const page = site.page(({ count }) => answers[count - 1]);
    expect((await page.get()).cacheStatus).toBe("Merlon; fwd=uri-miss; stored; detail=cold");
    expect((await page.get()).cacheStatus).toBe("Merlon; fwd=stale; fwd-status=200; stored; detail=ttl");
    expect((await page.get()).cacheStatus).toMatch(
      /^Merlon; fwd=stale; fwd-status=304; ttl=\d+; detail=ttl$/,
    );
    const hit = await page.get();
    expect(hit.cacheStatus).toMatch(/^Merlon; hit; ttl=3[56]\d\d; detail=memory$/);
    expect([hit.text, hit.headers["x-new"], page.requests[2].headers["if-none-match"]]).toEqual([
      "2",
      "1",
      '"v2"',
    ]);
  });

  test("gives the reason for a bypass, after the origin's own member", async () => {
    const page = site.page({ headers: { ...FRESH, "cache-status": "Origin; hit" } }, { folder: "off" });
    expect((await page.get()).cacheStatus).toBe("Origin; hit, Merlon; fwd=bypass; detail=rule");
    expect((await page.get({}, { method: "POST" })).cacheStatus).toBe(
      "Origin; hit, Merlon; fwd=method; detail=method",
    );
  });
});

test("the origin's Age counts, and Cache-Tag stays at the edge", async () => {
  const page = site.page({ headers: { ...FRESH, age: "500", "cache-tag": "secret" } });
  for (const { headers } of [await page.get(), await page.get()]) {
    expect(Number(headers.age)).toBeGreaterThanOrEqual(500);
    expect(headers["cache-tag"]).toBeUndefined();
  }
});

test("a cached 204 has no body", async () => {
  const page = site.page({ status: 204, headers: FRESH });
  await page.get();
  expect(await page.get()).toMatchObject({ status: 204, text: "", detail: "memory" });
});

describe("stale copies", () => {
  test("stale-while-revalidate answers at once and refreshes behind", async () => {
    const page = site.page(({ count }) => ({
      headers: count === 1 ? withDirective("stale-while-revalidate=600") : FRESH,
    }));
    await page.get();
    expect(await page.get()).toMatchObject({ text: "1", detail: "stale-while-revalidate" });
    await until(async () => (await page.get()).text === "2");
    expect(page.requests).toHaveLength(2);
  });

  test("a rule can turn that off", async () => {
    expect(
      await site
        .page({ headers: withDirective("stale-while-revalidate=600") }, { folder: "no-stale" })
        .bodies({}, {}),
    ).toEqual(["1", "2"]);
  });

  test.each([
    ["stale-if-error=600", 200],
    ["stale-if-error=10", 503],
    ["stale-if-error=600, must-revalidate", 503],
    ["public", 503],
  ])("with %s, a 503 from the origin gives %i", async (directive, status) => {
    const page = site.page(({ count }) =>
      count === 1 ? { headers: withDirective(directive) } : { status: 503 },
    );
    await page.get();
    expect([(await page.get()).status, (await page.get()).status]).toEqual([status, status]);
  });

  test.each([
    ["max-age=2", 200, "origin-unreachable"],
    ["max-age=2, must-revalidate", 502, "origin-error"],
    ["s-maxage=2", 502, "origin-error"],
  ])("with %s, an origin that hangs up gives %i", async (directives, status, detail) => {
    const page = site.page(({ count }, response) =>
      count === 1 ? { headers: { "cache-control": directives } } : void response.destroy(),
    );
    await page.get();
    await sleep(2050);
    expect(await page.get()).toMatchObject({ status, detail });
  });

  test.each([521, 530])(
    "%i, as Cloudflare answers for a dead origin, counts as no answer",
    async (status) => {
      const page = site.page(({ count }) => (count === 1 ? { headers: FRESH } : { status }));
      await page.get();
      await site.purge({ files: [page.url], soft: true });
      expect(await page.get()).toMatchObject({ status: 200, text: "1", detail: "origin-unreachable" });
    },
  );

  test("a body too large for memory is revalidated and kept", async () => {
    const body = Buffer.alloc(1_500_000, "0123456");
    const page = site.page(({ count }) =>
      count === 1 ? { headers: EXPIRED, body } : { status: 304, headers: FRESH },
    );
    for (let visit = 0; visit < 3; visit++) expect((await page.get()).body.equals(body)).toBe(true);
    const part = await page.get({ range: "bytes=1400000-1400009" });
    expect([part.status, part.detail, part.body]).toEqual([
      206,
      "local",
      body.subarray(1_400_000, 1_400_010),
    ]);
    expect(page.requests).toHaveLength(2);
  });
});

describe("a client's no-cache", () => {
  const reload = { "cache-control": "no-cache" };

  test("is ignored by default", async () => {
    expect(await site.page({ headers: FRESH }).bodies({}, reload, { pragma: "no-cache" })).toEqual([
      "1",
      "1",
      "1",
    ]);
  });

  test("reaches the origin with client_refresh", async () => {
    const page = refreshable.page({ headers: FRESH });
    expect((await page.get({ "cache-control": "only-if-cached" })).status).toBe(504);
    expect(
      await page.bodies({}, reload, {}, { pragma: "no-cache" }, { "cache-control": "no-store" }, {}),
    ).toEqual([..."122343"]);
  });
});

test.each([
  ["bytes=2-4", {}, 206, "234", "bytes 2-4/10"],
  ["bytes=-3", { "if-range": '"v1"' }, 206, "789", "bytes 7-9/10"],
  ["bytes=8-99", {}, 206, "89", "bytes 8-9/10"],
  ["bytes=10-", {}, 416, "", "bytes */10"],
  ["bytes=2-4", { "if-range": '"v0"' }, 200, "0123456789", undefined],
  ["bytes=0-1,4-5", {}, 200, "0123456789", undefined],
])("a hit answers Range: %s %j", async (range, more, ...expected) => {
  const page = site.page({ headers: { ...FRESH, etag: '"v1"' }, body: "0123456789" });
  await page.get();
  const { status, text, headers } = await page.get({ range, ...more });
  expect([status, text, headers["content-range"]]).toEqual(expected);
});

test("a write drops the URL's copy and those that its response names, unless it failed", async () => {
  const other = site.page({ headers: FRESH });
  const page = site.page(({ method }) => ({
    status: { GET: 200, POST: 303, PUT: 500 }[method],
    headers: { ...FRESH, location: other.path },
  }));
  await Promise.all([page.get(), other.get()]);
  await page.get({}, { method: "PUT" });
  expect((await page.get()).text).toBe("1");
  await page.get({}, { method: "POST" });
  expect([await page.bodies({}, {}), await other.bodies({}, {})]).toEqual([
    ["4", "4"],
    ["2", "2"],
  ]);
});

describe("rules", () => {
  const twice = (answer, folder) => site.page(answer, { folder }).bodies({}, {});

  test("cache = true stores a page that names no lifetime", async () => {
    expect(await twice({ headers: { "content-type": "text/html" } }, "eligible")).toEqual(["1", "1"]);
  });

  test("bypass_by_default stores only what names one", async () => {
    expect(await twice({ headers: { "content-type": "text/css" } }, "explicit")).toEqual(["1", "2"]);
    expect(await twice({ headers: FRESH }, "explicit")).toEqual(["1", "1"]);
  });

  test("TTLs by status override the origin", async () => {
    expect(await twice({ status: 404 }, "statuses")).toEqual(["1", "1"]);
    expect(await twice({ headers: FRESH }, "statuses")).toEqual(["1", "2"]);
  });

  test("browser_ttl changes what browsers are told of shared responses only", async () => {
    const shared = site.page({ headers: FRESH }, { folder: "browser" });
    for (const { headers } of [await shared.get(), await shared.get()]) {
      expect(headers["cache-control"]).toBe(`max-age=${600 + Number(headers.age ?? 0)}`);
    }
    const personal = site.page({ headers: { "cache-control": "private" } }, { folder: "browser" });
    expect((await personal.get()).headers["cache-control"]).toBe("private");
  });
});
