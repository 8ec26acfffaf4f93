import { env } from "cloudflare:workers";
import { describe, expect, test } from "vitest";
import { ORIGIN } from "../../support/edge.ts";
import { isolate, LEASE, watched } from "../../support/isolates.ts";
import { sleep } from "../../support/wait.ts";

describe("isolates in one data centre", () => {
  test("share copies, and a purge that has answered holds in all of them", async () => {
    const first = isolate();
    const second = isolate({ site: first.site });
    await first.get("/a", "old");
    expect(await second.get("/a", "new")).toMatchObject({
      text: "old",
      status: expect.stringContaining("detail=local"),
    });
    expect(await first.purge({ hosts: [first.host] })).toBe(200);
    expect((await second.get("/a", "new")).text).toBe("new");
    expect((await first.get("/a", "newer")).text).toBe("new");
  });

  test("share one read of the purge log for each lease", async () => {
    const log = watched(env.PURGE_LOG);
    const options = { cache: { purge_lease: 25 }, variables: { PURGE_LOG: log } };
    const first = isolate(options);
    await first.get("/a", "one");
    expect((await isolate({ ...options, site: first.site }).get("/a", "two")).text).toBe("one");
    expect(log.names).toHaveLength(1);
  });

  test("notice within a lease that another saw a write", async () => {
    const first = isolate();
    await first.get("/a", "old");
    await isolate({ site: first.site }).get("/a", "done", { method: "POST" });
    await sleep(LEASE * 1000);
    expect((await first.get("/a", "new")).text).toBe("new");
  });

  test("serve no copy while the purge log cannot be read, and say that a purge failed", async () => {
    let down = false;
    const edge = isolate({ variables: { PURGE_LOG: watched(env.PURGE_LOG, () => down) } });
    await edge.get("/a", "old");
    down = true;
    await sleep(LEASE * 1000);
    expect(await edge.get("/a", "new")).toMatchObject({
      text: "new",
      status: expect.stringContaining("detail=purge-log"),
    });
    expect(await edge.purge({ tags: ["a"] })).toBe(503);
  });

  test("drop what a cache rule stored once that rule is mended", async () => {
    const rule = (expression) => [
      { expression, action: "set_cache_settings", action_parameters: { cache: true } },
    ];
    const leaky = isolate({ rules: rule("true") });
    await leaky.get("/a", "leaked");
    expect(
      (await isolate({ site: leaky.site, rules: rule('http.cookie eq ""') }).get("/a", "mended")).text,
    ).toBe("mended");
  });

  test("keep each pool's copies apart", async () => {
    const routes = [{ expression: "ip.src eq 192.0.2.1", origin: "beta" }];
    const edge = isolate({ origins: { beta: { urls: [ORIGIN] } }, routes });
    await edge.get("/a", "beta", { ip: "192.0.2.1" });
    expect((await edge.get("/a", "stable")).text).toBe("stable");
  });
});
