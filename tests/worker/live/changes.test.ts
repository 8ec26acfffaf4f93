import { describe, expect, test } from "vitest";
import { edgeWith, fragile, reply } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";
import { liveSite, slowPost, travel } from "./support.ts";

const blocking = (items, field = "ip.src") => ({
  lists: { bad: items },
  rules: [rule("block", `${field} in $bad`)],
});
const changes = async (site) => (await site.api("GET changes")).changes;
const refused = (cause, status = 400) => ({ status, error: expect.stringContaining(cause) });

describe("list entries", () => {
  test("are added and removed, the file's too, and one call is undone as one", async () => {
    const site = liveSite(blocking(["192.0.2.0/24", "192.0.2.7", "2001:DB8::1"]));
    const clients = ["192.0.2.1", "192.0.2.7", "2001:db8::1", "198.51.100.5", "198.51.100.10"];
    const asked = {
      add: ["198.51.100.1 - 198.51.100.9"],
      remove: ["192.0.2.0/24", "2001:db8:0::1"],
      reason: "why",
    };
    const { change } = await site.api("POST lists/bad", asked);
    expect(await site.statusesFrom(...clients)).toEqual([200, 403, 200, 403, 200]);
    expect(await changes(site)).toEqual([change]);
    expect(change).toMatchObject({
      add: ["198.51.100.1..198.51.100.9"],
      remove: ["192.0.2.0/24", "2001:db8::1"],
      reason: "why",
    });
    await site.api(`DELETE changes/${change.id}`);
    expect(await site.statusesFrom(...clients)).toEqual([403, 403, 403, 200, 200]);
    expect(await site.api(`DELETE changes/${change.id}`)).toMatchObject({ status: 404 });
  });

  test.each([
    ["http.host", [], "*.Example", {}],
    ["http.user_agent", ["other"], "Crawler/1 \\ é", { headers: { "user-agent": "Crawler/1 \\ é" } }],
    ["ip.src.asnum", [64496], "AS64500", { cf: { asn: 64500 } }],
  ])("hold values of %s", async (field, items, item, init) => {
    const site = liveSite(blocking(items, field));
    expect(await site.status("/", init)).toBe(200);
    await site.api("POST lists/bad", { add: [item] });
    expect(await site.status("/", init)).toBe(403);
    expect(await site.deploy().status("/", init)).toBe(403);
    await site.api("POST lists/bad", { remove: [item] });
    expect(await site.status("/", init)).toBe(200);
  });

  test.each([
    ["bad", { add: ["198.51.100.1", "nonsense"] }, refused('add[1]: "nonsense" is not')],
    ["bad", { add: ["198.51.100.1"], remove: ["198.51.100.1/32"] }, refused("both")],
    ["bad", { add: ["198.51.100.1"], remove: ["192.0.2.9"] }, refused("a wider entry covers it")],
    ["bad", {}, refused("at least one")],
    ["bad", { add: Array(1001).fill("198.51.100.1") }, refused("1000")],
    ["bda", { add: ["198.51.100.1"] }, refused("no list", 404)],
    ["constructor", { add: ["198.51.100.1"] }, refused("no list", 404)],
  ])("are refused whole: %s, case %#", async (list, body, answer) => {
    const site = liveSite(blocking(["192.0.2.0/24"]));
    expect(await site.api(`POST lists/${list}`, body)).toMatchObject(answer);
    expect(await changes(site)).toEqual([]);
  });

  test("that would change nothing say so, and store nothing", async () => {
    const site = liveSite(blocking(["192.0.2.1"]));
    const answer = await site.api("POST lists/bad", { add: ["192.0.2.1"], remove: ["192.0.2.2"] });
    expect(answer).toEqual({
      status: 200,
      warnings: ['"192.0.2.1" is already in "bad".', '"192.0.2.2" is not in "bad".'],
    });
  });

  test("that go back to the file leave no record, and the list's size follows them", async () => {
    const site = liveSite(blocking(["192.0.2.1"]));
    await site.api("POST lists/bad", { add: ["192.0.2.2", "192.0.2.3"], remove: ["192.0.2.1"] });
    const { change } = await site.api("POST lists/bad", { add: ["192.0.2.1"], remove: ["192.0.2.2"] });
    expect(change).toMatchObject({ add: ["192.0.2.1"], remove: ["192.0.2.2"] });
    expect(await site.statusesFrom("192.0.2.1", "192.0.2.2", "192.0.2.3")).toEqual([403, 200, 403]);
    expect(await changes(site)).toMatchObject([{ add: ["192.0.2.3"], remove: [] }]);
    expect((await site.api("GET rules")).lists).toEqual([{ name: "bad", kind: "ip", size: 2 }]);
  });

  test("with an expiry never shorten one that had none", async () => {
    const site = liveSite(blocking([]));
    await site.api("POST lists/bad", { add: ["192.0.2.1"] });
    await site.api("POST lists/bad", { add: ["192.0.2.1", "192.0.2.2"], seconds: 60 });
    travel(61);
    expect(await site.statusesFrom("192.0.2.1", "192.0.2.2")).toEqual([403, 200]);
  });
});

describe("a live rule", () => {
  test("acts, reads the lists as they change, and is listed and removed by its id", async () => {
    const site = liveSite({ lists: { bad: { kind: "ip", items: [] } } });
    await site.api("POST rules", { id: "hold/é", ...rule("block", "ip.src in $bad") });
    await site.api("POST lists/bad", { add: ["192.0.2.1"] });
    expect(await site.statusesFrom("192.0.2.1", "192.0.2.2")).toEqual([403, 200]);
    expect((await site.api("GET rules")).rules).toContainEqual(
      expect.objectContaining({ id: "hold/é", live: true }),
    );
    expect(await site.api("POST rules", { id: "hold/é", ...rule("log", "true") })).toMatchObject(
      refused("another live rule"),
    );
    expect((await site.api(`DELETE rules/${encodeURIComponent("hold/é")}`)).status).toBe(200);
    expect(await site.statusesFrom("192.0.2.1")).toEqual([200]);
  });

  test("comes before the file's, so that a skip mends a false alarm", async () => {
    const site = liveSite({ rules: [{ id: "strict", ...rule("block", under("/a")) }] });
    const skip = rule("skip", 'http.request.uri.path in {"/a/ok" "/backup.sql"}', {
      rules: { any: ["strict", "managed-database-dump"] },
    });
    expect((await site.api("POST rules", skip)).status).toBe(200);
    expect(await Promise.all(["/a/ok", "/backup.sql", "/a/other"].map((path) => site.status(path)))).toEqual([
      200, 200, 403,
    ]);
  });

  test("may read the body and the score where the file reads neither", async () => {
    const site = liveSite({ waf: { action: "off", managed: false } });
    await site.api("POST rules", rule("block", 'http.request.body.raw contains "spam"'));
    expect(await site.status("/", { method: "POST", body: "some spam" })).toBe(403);
    expect(await site.status(SQL_INJECTION)).toBe(200);
    await site.api("POST rules", rule("block", "cf.waf.score le 20"));
    expect(await site.status(SQL_INJECTION)).toBe(403);
  });

  test("that is sent twice is one rule, and may expire", async () => {
    const site = liveSite();
    for (const _ of [1, 2]) await site.api("POST rules", { ...rule("block", "true"), seconds: 60 });
    expect([(await changes(site)).length, await site.status("/")]).toEqual([1, 403]);
    travel(61);
    expect(await site.status("/")).toBe(200);
  });

  test.each([
    [
      rule("redirect", "true", { from_value: { target_url: { value: "https://evil.example" } } }),
      "action: a live rule's action",
    ],
    [rule("route", "true", { origin: { host: "evil.example" } }), "action"],
    [rule("rewrite", "true", { uri: { path: { value: "/x" } } }), "action"],
    [rule("respond", "true", { content: "x" }), "action"],
    [rule("set_cache_settings", "true", { cache: true }), "action"],
    [rule("set_config", "true", { mode: "observe" }), "action"],
    [
      rule("block", "true", { response: { content: "<script>", content_type: "text/html" } }),
      "plain text or JSON",
    ],
    [rule("block", "true", undefined, { phase: "http_request_origin" }), "phase"],
    [rule("block", "http.hots eq 1"), "^^^"],
    [rule("block", "ip.src in $nowhere"), "unknown list"],
    [rule("block", "http.response.code eq 500"), "not known yet"],
    [rule("block", 'not ip.src.country eq "DE"'), "`merlon serve` cannot supply"],
    [rule("block", 'http.host matches "(\\w{100}){100}"'), "128 KB"],
    [rule("block", `http.host eq "${"a".repeat(9000)}"`), "8 KB"],
    [rule("skip", "true", { rules: { any: ["nothing"] } }), "no rule"],
    [{ id: "managed-env-file", ...rule("block", "true") }, "has a rule with the id"],
    [{ id: { a: 1 }, ...rule("block", "true") }, "id"],
    [{ enabled: false, ...rule("block", "true") }, "would do nothing"],
    [{ action: "block" }, "expression"],
    [[], "action"],
  ])("is refused, and changes nothing: case %#", async (body, cause) => {
    const site = liveSite();
    await site.api("POST rules", rule("block", under("/kept")));
    expect(await site.api("POST rules", body)).toMatchObject(refused(cause));
    expect([(await changes(site)).length, await site.status("/"), await site.status("/kept")]).toEqual([
      1, 200, 403,
    ]);
  });
});

test("a live exception spares its fields beside the file's, and keeps the score's cache", async () => {
  const site = liveSite({ waf: { exceptions: [{ expression: under("/file"), fields: ["query.id"] }] } });
  const statuses = () =>
    Promise.all(["/file", "/live", "/other"].map((path) => site.status(path + SQL_INJECTION)));
  expect(await statuses()).toEqual([200, 403, 403]);
  const { entries } = (await site.api("GET status")).scoreCache;
  expect(await site.api("POST exceptions", { fields: ["querry.id"] })).toMatchObject(refused("fields[0]"));
  expect(await site.api("POST exceptions", { expression: "cf.waf.score gt 1", fields: ["*"] })).toMatchObject(
    refused("not known yet"),
  );
  const { change } = await site.api("POST exceptions", { expression: under("/live"), fields: ["query.id"] });
  expect(await site.status("/")).toBe(200);
  expect(entries).toBeGreaterThan(0);
  expect((await site.api("GET status")).scoreCache.entries).toBeGreaterThanOrEqual(entries);
  expect(await statuses()).toEqual([200, 200, 403]);
  await site.api(`DELETE changes/${change.id}`);
  expect(await statuses()).toEqual([200, 403, 403]);
});

describe("the live mode", () => {
  const observed = { rules: [rule("set_config", under("/new"), { mode: "observe" })] };
  const statuses = (site) => Promise.all(["/.env", "/new/.env"].map((path) => site.status(path)));

  test("overrides the file's mode and its set_config rules, until it is cleared", async () => {
    const site = liveSite(observed);
    for (const [mode, expected] of [
      ["observe", [200, 200]],
      ["enforce", [403, 403]],
      ["bypass", [200, 200]],
    ]) {
      await site.api("PUT mode", { mode });
      expect(await statuses(site)).toEqual(expected);
    }
    expect(await site.api("PUT mode", { mode: "off" })).toMatchObject(refused("mode"));
    await site.api("DELETE mode");
    expect(await statuses(site)).toEqual([403, 200]);
  });

  test("yields to MERLON_MODE, and says so", async () => {
    const site = liveSite(observed, { variables: { MERLON_MODE: "enforce" } });
    expect((await site.api("PUT mode", { mode: "observe" })).warnings).toEqual([
      expect.stringContaining("MERLON_MODE"),
    ]);
    expect(await statuses(site)).toEqual([403, 403]);
  });
});

test("under attack challenges all but verified bots and what a rule skips, for a set time", async () => {
  const site = liveSite({ rules: [rule("skip", under("/webhook"))] });
  expect(await site.api("PUT under-attack", {})).toMatchObject(refused("seconds"));
  await site.api("PUT under-attack", { seconds: 600 });
  const page = await site.fetch("/", { headers: { accept: "text/html" } });
  expect([page.headers.get("cf-mitigated"), await page.text()]).toEqual([
    "challenge",
    expect.stringContaining("challenge.js"),
  ]);
  expect(await site.status("/webhook")).toBe(200);
  expect(await site.status("/", { cf: { botManagement: { verifiedBot: true } } })).toBe(200);
  expect(await changes(site)).toEqual([expect.not.objectContaining({ fault: expect.anything() })]);
  travel(601);
  expect(await site.status("/")).toBe(200);
});

test("the rate-limited are listed, and one can be freed, again and again", async () => {
  const site = liveSite();
  const ratelimit = { period: 600, requests_per_period: 1, mitigation_timeout: 3600 };
  await site.api("POST rules", { id: "slow", ...rule("block", "true"), ratelimit });
  const [v6, v4] = ["2001:db8::1", "192.0.2.2"];
  expect(await site.statusesFrom(v6, v4)).toEqual([200, 200]);
  for (const _ of [1, 2]) {
    expect(await site.statusesFrom(v6, v4)).toEqual([429, 429]);
    expect(
      (await site.api("GET limited")).limited.map(({ rule, address }) => `${rule} ${address}`).sort(),
    ).toEqual([`slow ${v4}`, `slow ${v6}`]);
    expect((await site.api("DELETE limited?address=2001:db8::2")).freed).toMatchObject([{ address: v6 }]);
    expect((await site.api("GET limited")).limited).toMatchObject([{ address: v4 }]);
    expect(await site.deploy().statusesFrom(v6, v4)).toEqual([200, 429]);
  }
  expect(await site.api("DELETE limited?address=192.0.2.3")).toMatchObject({ status: 404 });
});

describe("a request", () => {
  test("is judged by the lists and rules that it began with, however many changes pass", async () => {
    const site = liveSite(blocking(["192.0.2.1"]));
    const { change } = await site.api("POST rules", rule("block", under("/old")));
    const early = [
      ["/", "192.0.2.1"],
      ["/", "192.0.2.2"],
      ["/old", "192.0.2.3"],
      ["/new-0", "192.0.2.3"],
    ].map(([path, ip]) => slowPost(site, path, { ip }));
    await Promise.all(early.map(({ started }) => started));
    await site.api("POST lists/bad", { add: ["192.0.2.2"], remove: ["192.0.2.1"] });
    await site.api(`DELETE changes/${change.id}`);
    for (let n = 0; n < 6; n++) await site.api("POST rules", rule("block", under(`/new-${n}`)));
    const statuses = [];
    for (const { finish } of early) {
      expect(await site.statusesFrom("192.0.2.1", "192.0.2.2")).toEqual([200, 403]);
      statuses.push(await finish());
    }
    expect(statuses).toEqual([403, 200, 403, 200]);
  });

  test("after a trap finds every change in the new engine", async () => {
    captureLogs();
    const site = liveSite(blocking(["192.0.2.1"]), { create: (...args) => fragile(() => edgeWith(...args)) });
    await site.api("POST lists/bad", { add: ["192.0.2.2"], remove: ["192.0.2.1"] });
    await site.api("POST rules", rule("block", under("/live")));
    site.corrupt();
    expect(await site.status("/")).toBe(503);
    expect([...(await site.statusesFrom("192.0.2.1", "192.0.2.2")), await site.status("/live")]).toEqual([
      200, 403, 403,
    ]);
  });

  test("asks no object once the changes are known", async () => {
    const site = liveSite();
    await site.api("POST bans", { address: "192.0.2.1", seconds: 60 });
    site.calls.length = 0;
    await site.status("/", { headers: reply({ headers: { "cache-control": "max-age=60" } }) });
    expect(await site.statusesFrom("192.0.2.1", "192.0.2.2")).toEqual([403, 200]);
    expect(site.calls).toEqual([]);
  });
});

describe("after a deploy", () => {
  const FILE = {
    lists: { bad: { kind: "string", items: [] } },
    rules: [{ id: "strict", ...rule("log", "true") }],
  };
  async function changed() {
    const site = liveSite(FILE);
    await site.api("POST lists/bad", { add: ["/listed"] });
    await site.api("POST rules", rule("block", "http.request.uri.path in $bad"));
    await site.api("POST rules", rule("skip", "false", { rules: { any: ["strict"] } }));
    await site.api("POST rules", { id: "moved", ...rule("block", under("/moved")) });
    await site.api("POST rules", rule("block", under("/sound")));
    return site;
  }
  const statuses = (site) => Promise.all(["/listed", "/moved", "/sound"].map((path) => site.status(path)));
  const faults = async (site) => (await changes(site)).map(({ fault }) => fault).reverse();

  test("what no longer suits the file rests and says why, the rest holds, and a rollback brings it back", async () => {
    const site = await changed();
    const next = site.deploy({
      lists: { bad: ["192.0.2.1"] },
      rules: [{ id: "moved", ...rule("log", "true") }],
    });
    expect(await statuses(next)).toEqual([200, 200, 403]);
    const causes = ['kind is now "ip"', "$bad", 'no rule "strict"', 'the id "moved"'];
    expect(await faults(next)).toEqual([...causes.map((cause) => expect.stringContaining(cause)), undefined]);
    expect(await statuses(site.deploy(FILE))).toEqual([403, 403, 403]);
  });

  test("with [live] off, nothing stored acts and nothing is taken", async () => {
    const next = (await changed()).deploy({ ...FILE, live: { enabled: false }, bans: { auto: {} } });
    expect(await statuses(next)).toEqual([200, 200, 200]);
    expect(new Set(await faults(next))).toEqual(new Set(["[live] is off in the file."]));
    expect(await next.api("PUT mode", { mode: "observe" })).toMatchObject(refused("[live]", 404));
  });
});

test("while the log is down, the last known state holds and a change says that it failed", async () => {
  captureLogs();
  const site = liveSite();
  await site.api("POST bans", { address: "192.0.2.1", seconds: 600 });
  site.log.down = true;
  expect(await site.api("POST bans", { address: "192.0.2.2", seconds: 600 })).toMatchObject(
    refused("send it again", 503),
  );
  expect(await site.api("GET bans")).toMatchObject({ status: 503 });
  expect(await site.statusesFrom("192.0.2.1", "192.0.2.2")).toEqual([403, 200]);

  const restarted = site.deploy();
  restarted.log.down = true;
  expect(await restarted.statusesFrom("192.0.2.1")).toEqual([200]);
  restarted.log.down = false;
  travel(2);
  expect(await restarted.statusesFrom("192.0.2.1")).toEqual([403]);
});

test("a trace shows the changes that bear on its request, and a draft reads the live lists", async () => {
  const site = liveSite(blocking([]));
  await site.api("POST bans", { address: "198.51.100.0/24", seconds: 60, reason: "flood" });
  await site.api("POST lists/bad", { add: ["192.0.2.0/24", "10.0.0.1"] });
  await site.api("POST rules", { id: "watch", description: "Watch it", ...rule("log", "true") });
  await site.api("POST exceptions", { expression: under("/x"), fields: ["body"] });
  const trace = (url, ip) => site.api("POST trace", { request: { url, ip }, expression: "ip.src in $bad" });

  const banned = await trace("/", "198.51.100.1");
  expect(banned.trace).toMatchObject({
    outcome: "block",
    rule: "ban",
    reason: "flood",
    live: [{ kind: "ban" }],
  });
  const listed = await trace("/x", "192.0.2.1");
  expect(listed.trace.live).toMatchObject([
    { kind: "exception" },
    { kind: "rule" },
    { add: ["192.0.2.0/24"] },
  ]);
  expect(listed.trace.phases.flatMap(({ rules }) => rules)[0]).toEqual({
    id: "watch",
    action: "log",
    description: "Watch it",
  });
  expect([banned.draft, listed.draft]).toEqual([{ matches: false }, { matches: true }]);
});

test("a site with no live layer asks no object for it, and its API says how to switch it on", async () => {
  const site = liveSite({ live: { enabled: false } });
  expect(await site.status("/", { method: "POST" })).toBe(200);
  expect(await site.api("POST bans", { address: "192.0.2.1", seconds: 60 })).toMatchObject(
    refused("[live]", 404),
  );
  expect(await site.api("GET changes")).toEqual({ status: 200, enabled: false, changes: [] });
  expect(site.calls).toEqual([]);
});

test("on Cloudflare a request is answered though the log never answers", async () => {
  const silent = Promise.withResolvers();
  let reads = 0;
  const changesIn = () => {
    reads++;
    return silent.promise;
  };
  const variables = { PURGE_LOG: { getByName: () => ({ changesIn }) } };
  const logs = captureLogs();
  const site = edgeWith({ live: { enabled: true } }, { variables });
  expect(await site.status("/", { method: "POST" })).toBe(200);
  // Had it waited that out, the read's deadline would have passed and been logged.
  expect([reads, logs("degraded")]).toEqual([1, []]);
  silent.resolve({});
  await site.settle();
});

test("on Cloudflare an idle isolate sees a change at once if its region answers promptly", async () => {
  const ban = JSON.stringify({ kind: "ban", address: "203.0.113.9", until: Date.now() + 60_000 });
  const news = {
    purges: { seq: 1, floor: 1, records: [] },
    live: { seq: 2, floor: 0, records: [[2, "ban 203.0.113.9", ban]] },
  };
  const variables = {
    PURGE_LOG: { getByName: () => ({ changesIn: () => scheduler.wait(1).then(() => news) }) },
  };
  expect(await edgeWith({ live: { enabled: true } }, { variables }).status("/", { method: "POST" })).toBe(
    403,
  );
});

test("a trace says what set_config rules left in force", async () => {
  const site = liveSite({ rules: [rule("set_config", under("/new"), { mode: "observe" })] });
  const traceOf = async (url) => (await site.api("POST trace", { request: { url } })).trace;
  const settings = { mode: "observe", waf: { action: "block", threshold: 20 } };
  expect(await traceOf("/new/.env")).toMatchObject({ outcome: "allow", settings });
  expect(await traceOf("/.env")).not.toHaveProperty("settings");
});

test("a skip in the file exempts a path from under-attack", async () => {
  const site = liveSite({ rules: [rule("skip", under("/hook"), { rules: { any: ["under-attack"] } })] });
  await site.api("PUT under-attack", { seconds: 600 });
  expect([await site.status("/hook"), await site.status("/")]).toEqual([200, 403]);
});

describe("a live rule that has been copied to the file", () => {
  const strict = { id: "strict", ...rule("block", under("/a")) };
  const mend = { id: "mend", ...rule("skip", under("/a"), { rules: { any: ["strict"] } }) };
  const open = { id: "open", ...rule("skip", under("/a")) };

  test.for([
    ["a skip of one rule", strict, mend, 200],
    ["a skip of all", strict, open, 200],
    ["a block", open, strict, 403],
  ])("rests only once the copy does the same: %s", async ([, old, made, status]) => {
    const site = liveSite({ rules: [old] });
    await site.api("POST rules", made);
    const appended = site.deploy({ rules: [old, made] });
    expect([await appended.status("/a"), (await changes(appended))[0].fault]).toEqual([status, undefined]);
    expect(await appended.api("POST rules", made)).toMatchObject(refused("has a rule with the id"));
    const moved = site.deploy({ rules: [made, old] });
    expect(await moved.status("/a")).toBe(status);
    expect((await changes(moved))[0].fault).toContain(`the id "${made.id}"`);
  });

  test("is not overtaken by a newer live skip", async () => {
    const site = liveSite();
    await site.api("POST rules", strict);
    await site.api("POST rules", open);
    expect(await site.deploy({ rules: [strict] }).status("/a")).toBe(403);
  });
});

test("under-attack is listed where it runs, after the file's custom rules", async () => {
  const site = liveSite({ rules: [{ id: "filed", ...rule("log", "true") }] });
  await site.api("PUT under-attack", { seconds: 600 });
  await site.api("POST rules", { id: "made", ...rule("log", "true") });
  const { rules } = await site.api("GET rules");
  expect(rules.slice(0, 3).map(({ id }) => id)).toEqual(["made", "filed", "under-attack"]);
});

test("a rule is undone by its own id too", async () => {
  const site = liveSite();
  await site.api("POST rules", { id: "mine", ...rule("block", under("/a")) });
  expect((await site.api("DELETE changes/mine")).undone).toMatchObject([{ rule: { id: "mine" } }]);
  expect(await site.status("/a")).toBe(200);
});

test("a change warns if it covers every request, or replaces a ban", async () => {
  const site = liveSite();
  const warned = async (route, body) => (await site.api(route, body)).warnings.join();
  expect(await warned("POST rules", rule("block", "true"))).toContain("every request");
  expect(await warned("POST rules", rule("block", under("/a")))).toBe("");
  expect(await warned("POST exceptions", { fields: ["form.a"] })).toContain("every request");
  expect(await warned("POST exceptions", { fields: ["form.a"], expression: under("/a") })).toBe("");
  expect(await warned("POST bans", { address: "192.0.2.1", seconds: 600 })).toBe("");
  expect(await warned("POST bans", { address: "192.0.2.1", seconds: 60 })).toContain("replaces a longer ban");
});
