import { describe, expect, test } from "vitest";
import { readRequestId, ruleTag } from "../../../worker/firewall/request-id.ts";
import { edgeWith } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";
import { rule, SQL_INJECTION, under } from "../../support/rules.ts";

const hideAdmin = { id: "hide-admin", ...rule("block", `${under("/admin/")} and not ip.src in $office`) };
const site = { lists: { office: ["192.0.2.0/24"] }, rules: [hideAdmin] };

describe("block", () => {
  test("gives a page whose request id is in the log and encodes the time and the rule", async () => {
    const logs = captureLogs();
    const before = Date.now();
    const response = await edgeWith({ ...site, contact: "<b>help</b>@example.com" }).fetch(
      "/admin/users?secret=1",
      { headers: { accept: "text/html" } },
    );
    const page = await response.text();
    const id = response.headers.get("merlon-request-id");

    expect([response.status, response.headers.get("cache-control")]).toEqual([403, "no-store"]);
    expect(page).toContain(id);
    expect(page).toContain("&#60;b&#62;help");
    expect(page).not.toContain("hide-admin");
    expect(logs()).toMatchObject([
      { request_id: id, rule: "hide-admin", action: "block", enforced: true, reason: hideAdmin.expression },
    ]);
    expect(JSON.stringify(logs())).not.toContain("secret");
    expect(readRequestId(id).ruleTag).toBe(ruleTag("hide-admin"));
    expect(readRequestId(id).time).toSatisfy((time) => time >= before && time <= Date.now());
  });

  test.each([{ accept: "application/json" }, { "content-type": "application/json" }])(
    "gives JSON for %j",
    async (headers) => {
      const response = await edgeWith(site).fetch("/admin/", { headers });
      expect(await response.json()).toMatchObject({
        status: 403,
        request_id: response.headers.get("merlon-request-id"),
      });
    },
  );

  test("lets the listed addresses in", async () => {
    expect(await edgeWith(site).status("/admin/", { ip: "192.0.2.5" })).toBe(200);
  });

  test("can have its own response", async () => {
    const custom = { response: { status_code: 451, content: '{"no":1}', content_type: "application/json" } };
    const response = await edgeWith({ rules: [rule("block", "true", custom)] }).fetch("/");
    expect([response.status, response.headers.get("content-type"), await response.text()]).toEqual([
      451,
      "application/json",
      '{"no":1}',
    ]);
  });

  test("does nothing when disabled", async () => {
    expect(await edgeWith({ rules: [{ ...rule("block", "true"), enabled: false }] }).status("/")).toBe(200);
  });

  test.each([
    "/%61dmin/x",
    "//admin/x",
    "/x/..%2fadmin/x",
    "/admin%2fx",
    "/%2fadmin/x",
    "/x/..;/admin/x",
    "/admin;a/x",
    "/x/..%5cadmin/",
  ])("is not evaded by %s", async (path) => expect(await edgeWith(site).status(path)).toBe(403));

  test("reads the body, which still reaches the origin whole", async () => {
    const edge = edgeWith({ rules: [rule("block", 'http.request.body.raw contains "forbidden"')] });
    const long = "ordinary words ".repeat(30_000);
    expect(await edge.status("/", { method: "POST", body: "a forbidden word" })).toBe(403);
    expect((await edge.seenByOrigin("/", { method: "POST", body: long })).body).toBe(long);
  });
});

test("`log` records and goes on, and the first block ends evaluation", async () => {
  const logs = captureLogs();
  const rules = ["log", "block", "log"].map((action) => rule(action, "true"));
  expect(await edgeWith({ rules }).status("/")).toBe(403);
  expect(logs().map((line) => [line.rule, line.action])).toEqual([
    ["rule-1", "log"],
    ["rule-2", "block"],
  ]);
});

describe("the attack score", () => {
  test("blocks by default, and names the field", async () => {
    const logs = captureLogs();
    expect(await edgeWith().status(SQL_INJECTION)).toBe(403);
    expect(logs()).toMatchObject([{ rule: "attack-score", attack: "sqli", field: "query.id" }]);
  });

  test.each(["log", "off"])("can be read by rules when its action is %s", async (action) => {
    expect(await edgeWith({ waf: { action } }).status(SQL_INJECTION)).toBe(200);
    const edge = edgeWith({ waf: { action }, rules: [rule("block", "cf.waf.score le 20")] });
    expect([await edge.status(SQL_INJECTION), await edge.status("/?id=12")]).toEqual([403, 200]);
  });
});

describe("skip", () => {
  const PROBES = { custom: "/custom", limit: "/limited", managed: "/backup.sql", score: SQL_INJECTION };

  async function stillRunning(parameters, extra) {
    const limit = {
      id: "limit",
      ...rule("block", under("/limited")),
      ratelimit: { period: 60, requests_per_period: 1 },
    };
    const edge = edgeWith({
      rules: [
        rule("skip", "true", parameters, extra),
        { id: "custom", ...rule("block", under("/custom")) },
        limit,
      ],
    });
    await edge.status("/limited");
    const statuses = await Promise.all(Object.values(PROBES).map((path) => edge.status(path)));
    return Object.keys(PROBES).filter((_, index) => statuses[index] !== 200);
  }

  test.each([
    [undefined, ["limit", "managed", "score"]],
    [{ ruleset: "current" }, ["limit", "managed", "score"]],
    [{ phase: "current" }, ["limit", "managed", "score"]],
    [{ phases: ["http_ratelimit"] }, ["custom", "managed", "score"]],
    [{ phases: ["http_request_firewall_managed"] }, ["custom", "limit"]],
    [{ rulesets: ["managed"] }, ["custom", "limit", "score"]],
    [{ rulesets: ["attack-score"] }, ["custom", "limit", "managed"]],
    [{ rules: { managed: ["managed-database-dump"], mine: ["custom"] } }, ["limit", "score"]],
    [{ products: ["waf", "rateLimit"] }, ["custom", "limit", "managed", "score"]],
  ])("%j leaves %j", async (parameters, expected) =>
    expect(await stillRunning(parameters)).toEqual(expected),
  );

  test("in the managed phase skips only that phase", async () => {
    expect(await stillRunning({ ruleset: "current" }, { phase: "http_request_firewall_managed" })).toEqual([
      "custom",
      "limit",
    ]);
  });

  test("does not undo a rule that has run", async () => {
    expect(await edgeWith({ rules: [rule("block", "true"), rule("skip", "true")] }).status("/")).toBe(403);
  });

  test("is logged unless it says not", async () => {
    const logs = captureLogs();
    const skip = (id, logging) => rule("skip", "true", { rulesets: ["managed"] }, { id, logging });
    await edgeWith({ rules: [skip("loud"), skip("quiet", { enabled: false })] }).status("/");
    expect(logs().map((line) => line.rule)).toEqual(["loud"]);
  });

  test("cannot be borrowed by a path that the origin may read otherwise", async () => {
    const edge = edgeWith({ ...site, rules: [rule("skip", under("/public/")), hideAdmin] });
    expect(await edge.status("/public/..;/admin/")).toBe(403);
  });
});

describe("modes", () => {
  test.each([
    [{ mode: "observe" }, {}],
    [{ mode: "enforce" }, { MERLON_MODE: " Observe" }],
  ])("%j with %j logs what it would block, and blocks nothing", async (config, variables) => {
    const logs = captureLogs();
    const edge = edgeWith(
      { ...site, ...config, rules: [hideAdmin, rule("challenge", under("/members"))] },
      { variables },
    );
    for (const path of ["/admin/", "/members", "/.env", SQL_INJECTION])
      expect(await edge.status(path)).toBe(200);
    expect(logs().map((line) => [line.rule, line.action, line.enforced])).toEqual([
      ["hide-admin", "block", false],
      ["rule-2", "challenge", false],
      ["managed-env-file", "block", false],
      ["attack-score", "block", false],
    ]);
  });

  test("MERLON_MODE can enforce what the file observes", async () => {
    expect(
      await edgeWith({ ...site, mode: "observe" }, { variables: { MERLON_MODE: "enforce" } }).status(
        "/admin/",
      ),
    ).toBe(403);
  });

  test("a mistyped MERLON_MODE is logged, and the file's mode holds", async () => {
    const logs = captureLogs();
    expect(await edgeWith(site, { variables: { MERLON_MODE: "obsrve" } }).status("/admin/")).toBe(403);
    expect(logs("bad-variable")[0].cause).toContain('"obsrve"');
  });
});
