import { describe, expect, test } from "vitest";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";
import { liveSite, travel } from "./support.ts";

const ban = (address, seconds = 3600, rest = {}) => ({ address, seconds, ...rest });

describe("a ban", () => {
  test("holds its range from the moment that it answers, with when and why, until it is lifted", async () => {
    const site = liveSite();
    const { change } = await site.api("POST bans", ban("198.51.100.0/24", 3600, { reason: "login flood" }));
    expect(change).toMatchObject({ kind: "ban", address: "198.51.100.0/24", reason: "login flood" });
    expect(Math.round((change.until - change.at) / 10_000)).toBe(360);
    const edges = ["198.51.99.255", "198.51.100.0", "198.51.100.255", "198.51.101.0", "::c633:6401"];
    expect(await site.statusesFrom(...edges)).toEqual([200, 403, 403, 200, 200]);
    expect((await site.api("GET bans")).bans).toEqual([change]);
    expect((await site.api("DELETE bans?address=198.51.100.0%2F24")).undone).toEqual([change]);
    expect(await site.statusesFrom("198.51.100.7")).toEqual([200]);
  });

  test("has one spelling, and holds IPv6", async () => {
    const site = liveSite();
    await site.api("POST bans", ban(" 2001:DB8:0:0::/48 "));
    await site.api("POST bans", ban("192.0.2.1/32"));
    await site.api("POST bans", ban("::ffff:192.0.2.1"));
    expect((await site.api("GET bans")).bans.map(({ address }) => address)).toEqual([
      "192.0.2.1",
      "2001:db8::/48",
    ]);
    expect(await site.statusesFrom("2001:db8:0:ffff::1", "2001:db8:1::1", "::ffff:192.0.2.1")).toEqual([
      403, 200, 403,
    ]);
  });

  test("expires", async () => {
    const site = liveSite();
    await site.api("POST bans", ban("192.0.2.1", 60));
    travel(61);
    expect(await site.statusesFrom("192.0.2.1")).toEqual([200]);
    expect((await site.api("GET bans")).bans).toEqual([]);
  });

  test("comes before redirects and skip rules, and is recorded with a request id but no address in its reason", async () => {
    const logs = captureLogs();
    const redirect = rule("redirect", under("/old"), { from_value: { target_url: { value: "/new" } } });
    const site = liveSite({ rules: [redirect, rule("skip", "true")] });
    await site.api("POST bans", ban("203.0.113.9"));
    expect(await site.status("/")).toBe(403);
    const response = await site.fetch("/old");
    expect(response.status).toBe(403);
    const request_id = response.headers.get("merlon-request-id");
    expect(logs().at(-1)).toMatchObject({
      request_id,
      rule: "ban",
      source: "ban",
      enforced: true,
      reason: "Banned",
    });
  });

  test("is only recorded in observe mode, and its answer says so", async () => {
    const logs = captureLogs();
    const site = liveSite({ mode: "observe" });
    expect((await site.api("POST bans", ban("192.0.2.1"))).warnings).toEqual([
      expect.stringContaining("stops nobody"),
    ]);
    expect(await site.statusesFrom("192.0.2.1")).toEqual([200]);
    expect(logs().at(-1)).toMatchObject({ rule: "ban", enforced: false });
  });

  test("on everyone leaves the owner the dashboard, the API and the way back", async () => {
    const site = liveSite();
    expect((await site.api("POST bans", ban("0.0.0.0/0"))).warnings).toEqual([
      expect.stringContaining("calling from"),
    ]);
    const paths = ["/", "/_merlon/api/bans", "/_merlon/", "/_merlon/health"];
    expect(await Promise.all(paths.map((path) => site.status(path)))).toEqual([403, 403, 200, 200]);
    expect((await site.api("DELETE bans?address=0.0.0.0/0")).status).toBe(200);
    expect(await site.status("/")).toBe(200);
  });

  test("that is lifted says what still covers the address", async () => {
    const site = liveSite();
    await site.api("POST bans", ban("192.0.2.0/24"));
    await site.api("POST bans", ban("192.0.2.7"));
    expect((await site.api("GET bans?address=192.0.2.7")).bans).toHaveLength(2);
    expect((await site.api("DELETE bans?address=192.0.2.7")).warnings).toEqual([
      "The ban on 192.0.2.0/24 still covers 192.0.2.7.",
    ]);
    expect(await site.api("DELETE bans?address=192.0.2.7")).toMatchObject({
      status: 404,
      error: expect.stringContaining("192.0.2.0/24"),
    });
  });

  test.each([
    [ban("192.0.2.300"), "is not an IP address"],
    [ban("192.0.2.7/24"), "write 192.0.2.0/24"],
    [ban("192.0.2.1-192.0.2.9"), "CIDR"],
    [ban("::ffff:192.0.2.0/120"), "IPv4"],
    [ban("192.0.2.1", 0), "seconds"],
    [ban("192.0.2.1", 1.5), "seconds"],
    [ban("192.0.2.1", 1e12), "seconds"],
    [{ address: "192.0.2.1" }, "seconds"],
    [ban("192.0.2.1", 60, { reasn: "typo" }), "reason"],
    ["{", "not valid JSON"],
    ["null", "found null"],
  ])("of %j is refused", async (body, cause) => {
    const site = liveSite();
    expect(await site.api("POST bans", body)).toMatchObject({
      status: 400,
      error: expect.stringContaining(cause),
    });
    expect((await site.api("GET bans")).bans).toEqual([]);
  });
});

describe("automatic bans", () => {
  const auto = (settings = {}, config = {}) =>
    liveSite({
      live: { enabled: false },
      bans: { auto: { blocks: 3, period: 60, seconds: 600, ...settings } },
      ...config,
    });

  /** Resolves to what an innocent request then gets. */
  async function probe(site, times, init) {
    for (let count = 0; count < times; count++) await site.status("/.env", init);
    return site.status("/", { ip: init?.ip });
  }
  const lengths = async (site) =>
    (await site.api("GET bans")).bans.map(({ at, until }) => Math.round((until - at) / 1000));

  test("start at the last of the blocks, whatever rule made them, and need no [live] to be listed and lifted", async () => {
    const site = auto();
    expect(await probe(site, 2)).toBe(200);
    expect(await site.status(SQL_INJECTION)).toBe(403);
    expect(await site.statusesFrom("203.0.113.9", "203.0.113.10")).toEqual([403, 200]);
    expect((await site.api("GET bans")).bans).toMatchObject([
      { address: "203.0.113.9", offence: 1, reason: expect.stringContaining("3 blocks") },
    ]);
    expect((await site.api("POST bans", ban("192.0.2.1"))).status).toBe(404);
    await site.api("DELETE bans?address=203.0.113.9");
    expect(await probe(site, 2)).toBe(200);
  });

  test("count only within the period", async () => {
    const site = auto();
    await probe(site, 2);
    travel(65);
    expect(await probe(site, 2)).toBe(200);
  });

  test("double each time up to their cap, across restarts, and start again after a week", async () => {
    let site = auto({ max_seconds: 2000 });
    for (const seconds of [600, 1200, 2000]) {
      expect(await probe(site, 3)).toBe(403);
      expect(await lengths(site)).toEqual([seconds]);
      travel(seconds + 1);
      site = site.deploy();
    }
    travel(7 * 86_400);
    await probe(site, 3);
    expect(await lengths(site)).toEqual([600]);
  });

  test("do not count requests that a ban refused, nor the blocks that earned it", async () => {
    const site = auto({ seconds: 5 });
    await probe(site, 10);
    expect(await lengths(site)).toEqual([5]);
    travel(6);
    expect(await probe(site, 2)).toBe(200);
  });

  test("hold a whole IPv6 /64", async () => {
    const site = auto();
    for (const host of [1, 2, 3]) await site.status("/.env", { ip: `2001:db8::${host}` });
    expect(await site.statusesFrom("2001:db8::99", "2001:db8:0:1::1")).toEqual([403, 200]);
  });

  test.each([
    ["a trusted list", { ip: "192.0.2.7" }],
    ["a verified bot", { cf: { botManagement: { verifiedBot: true } } }],
    ["a proxy that names no client", { ip: "10.0.0.1" }],
    ["another site's image", { headers: { "sec-fetch-site": "cross-site", "sec-fetch-dest": "image" } }],
    [
      "a window that another site steers",
      { headers: { "sec-fetch-site": "cross-site", "sec-fetch-dest": "document" } },
    ],
    ["another site's page, over plain HTTP", { headers: { referer: "http://elsewhere.example/" } }],
    ["an image with no referrer, over plain HTTP", { headers: { accept: "image/avif,image/webp,*/*" } }],
  ])("spare %s", async (_, init) => {
    const site = auto(
      { trusted_lists: ["office"] },
      { lists: { office: ["192.0.2.0/24"] }, trusted_proxies: ["10.0.0.1"] },
    );
    expect(await site.status("/.env", init)).toBe(403);
    expect(await probe(site, 4, init)).toBe(200);
    expect(await probe(site, 3, { ip: "198.51.100.1", headers: { "sec-fetch-site": "same-origin" } })).toBe(
      403,
    );
  });

  test.each([
    [false, 200],
    [true, 403],
  ])("count rate limits if count_rate_limits is %s", async (count_rate_limits, status) => {
    const limit = rule("block", under("/login"), undefined, {
      ratelimit: { period: 60, requests_per_period: 1 },
    });
    const site = auto({ count_rate_limits }, { rules: [limit] });
    for (let count = 0; count < 4; count++) await site.status("/login");
    expect(await site.status("/")).toBe(status);
  });

  test("only record in observe mode, and carry nothing over to enforce mode", async () => {
    const logs = captureLogs();
    const site = auto({}, { mode: "observe" });
    expect(await probe(site, 5)).toBe(200);
    expect(logs("auto-ban")).toMatchObject([{ address: "203.0.113.9", enforced: false }]);
    expect(await lengths(site)).toEqual([]);
    expect(await probe(site.deploy({ bans: { auto: { blocks: 3 } } }), 2)).toBe(200);
  });

  test("name a trusted list that is none", () => {
    expect(() => auto({ trusted_lists: ["ofice"] }, { lists: { office: ["192.0.2.1"] } })).toThrow(
      /trusted_lists\[0\].*\n.*office/,
    );
  });
});
