// The commands, against a real `merlon serve`.
import { join } from "node:path";
import { stringify } from "smol-toml";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../../cli/config/load.ts";
import { asConfig } from "../../../cli/live/as-config.ts";
import { offlineRequest } from "../../../worker/trace/request.ts";
import { createRunner } from "../../../worker/trace/runner.ts";
import { folderWith, merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule, SQL_INJECTION } from "../../support/rules.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const env = { MERLON_READ_TOKEN: "a-token-that-only-reads" };
let origin;
let config;
let server;
let feed = "100.64.0.0/24\n";

beforeAll(async () => {
  origin = await startOrigin((request, response) => response.end(request.url === "/drop.txt" ? feed : "{}"));
  config = {
    origin: origin.url,
    trusted_proxies: ["127.0.0.1"],
    live: { enabled: true },
    bans: { auto: {} },
    lists: { bad: ["192.0.2.1"], drop: { url: `${origin.url}/drop.txt`, kind: "ip" } },
    rules: [rule("block", "ip.src in $bad or ip.src in $drop")],
  };
  server = await serve(config, { env });
});
afterAll(() => Promise.all([server.stop(), origin.close()]));

const status = async (ip, path = "/") =>
  (await server.raw(path, { headers: { "x-forwarded-for": ip } })).status;
const run = (args, variables) =>
  merlon(args, { env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN, MERLON_SITE: server.url, ...variables } });
async function ok(...args) {
  const { status, stdout, stderr } = await run(args);
  expect(status, stderr).toBe(0);
  return stdout;
}

test("a ban holds by the time that its command ends, and is listed, traced and lifted", async () => {
  expect(await ok("ban", "198.51.100.0/24", "--for", "2h", "--reason", "flood\u001b[2J")).toMatch(
    /^Made \w+: ban on 198.51.100.0\/24, until /,
  );
  expect(await status("198.51.100.7")).toBe(403);
  const [listed, traced] = await Promise.all([
    run(["bans"], { MERLON_ADMIN_TOKEN: "", ...env }),
    ok("trace", "/", "--ip", "198.51.100.7", "--site", server.url),
  ]);
  expect(listed.stdout).toContain("(flood\\u001b[2J)");
  expect(traced).toMatch(/Live changes +\w+: ban on 198.51.100.0\/24.*Outcome +block \(403\) by rule ban/s);
  await ok("unban", "198.51.100.0/24");
  expect(await status("198.51.100.7")).toBe(200);
});

test("the fifth block bans at once", async () => {
  for (let count = 0; count < 5; count++)
    expect([await status("203.0.113.5"), await status("203.0.113.5", "/.env")]).toEqual([200, 403]);
  expect(await status("203.0.113.5")).toBe(403);
});

test("a rate limit is added, and a client is listed and freed", async () => {
  await ok(
    "live",
    "rule",
    "block",
    'http.request.uri.path eq "/login"',
    "--limit",
    "1/10m",
    "--id",
    "logins",
  );
  expect([await status("203.0.113.6", "/login"), await status("203.0.113.6", "/login")]).toEqual([200, 429]);
  expect(await ok("live", "limited")).toMatch(/^203.0.113.6 {2}by logins until/);
  await ok("live", "free", "203.0.113.6");
  expect(await status("203.0.113.6", "/login")).toBe(200);
});

test("changes and a feed's copy outlive a restart, from the first request", async () => {
  await Promise.all([
    ok("ban", "2001:db8::/32"),
    ok("live", "add", "bad", "192.0.2.2", "192.0.2.3"),
    ok("live", "remove", "bad", "192.0.2.1"),
    ok(
      "live",
      "rule",
      "block",
      'http.request.uri.path eq "/it\'s"',
      "--for",
      "1h",
      "--reason",
      "one\n[[rules]]",
    ),
    ok("live", "except", "query.id", "--where", 'http.request.uri.path eq "/sql/"'),
  ]);
  await until(async () => (await status("100.64.0.1")) === 403);
  feed = "";
  await server.stop();
  server = await serve(config, { folder: server.folder, env });
  const clients = ["100.64.0.1", "2001:db8::1", "192.0.2.1", "192.0.2.2", "203.0.113.5"];
  expect(await Promise.all(clients.map((ip) => status(ip)))).toEqual([403, 403, 200, 403, 403]);
  expect([await status("203.0.113.7", "/it's"), await status("203.0.113.7", `/sql${SQL_INJECTION}`)]).toEqual(
    [403, 200],
  );
  expect(await run(["live", "refresh", "drop"])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("no entries. The last good copy stays in use."),
  });
});

test("what is pulled can be appended to the file, and does the same there until it expires", async () => {
  const pulled = await ok("pull");
  expect(pulled).toContain('# add = ["192.0.2.2", "192.0.2.3"]');
  const parts = loadConfig(
    join(folderWith({ "merlon.toml": stringify(config) + pulled }), "merlon.toml"),
    "serve",
  );
  const outcome = async (url, ip, time) =>
    (await createRunner(parts)({ ...offlineRequest({ url, ip }), time })).decision.outcome;
  const cases = [["/", "2001:db8::1"], ["/it's"], [`/sql${SQL_INJECTION}`], [SQL_INJECTION]];
  expect(await Promise.all(cases.map(([url, ip]) => outcome(url, ip)))).toEqual([
    "block",
    "block",
    "allow",
    "block",
  ]);
  expect(await outcome("/", "2001:db8::1", Date.now() + 86_500_000)).toBe("allow");
  expect(parts.config.rules.find(({ id }) => id === "logins").ratelimit).toMatchObject({ period: 600 });
});

test("the switches are set, listed and undone", async () => {
  await ok("live", "under-attack");
  expect((await server.raw("/")).headers["cf-mitigated"]).toBe("challenge");
  const { change } = JSON.parse(await ok("live", "mode", "observe", "--json"));
  expect(await status("192.0.2.2")).toBe(200);
  expect(await ok("live")).toMatch(/mode observe\n.*under attack, until/);
  await Promise.all([ok("live", "undo", change.id), ok("live", "under-attack", "off")]);
  expect([await status("192.0.2.2"), await status("203.0.113.7")]).toEqual([403, 200]);
});

test.concurrent.for([
  [["ban", "192.0.2.300"], {}, "is not an IP address"],
  [["ban", "192.0.2.9", "--for", "60"], {}, "such as 90s"],
  [["ban", "192.0.2.9"], { MERLON_ADMIN_TOKEN: "", ...env }, "changes nothing"],
  [["ban", "192.0.2.9"], { MERLON_ADMIN_TOKEN: "wrong" }, "refused the token"],
  [["unban", "192.0.2.9"], {}, "no ban on exactly"],
  [["live", "add", "bad", "192.0.2.2"], {}, "is already in"],
  [["live", "rule", "block", "http.hots eq 1"], {}, "^^^"],
  [["live", "undo", "x", "--for", "1h"], {}, "takes no --for"],
])("merlon %j fails with the cause", async ([args, variables, cause]) => {
  expect(await run(args, variables)).toMatchObject({ status: 1, stderr: expect.stringContaining(cause) });
});

test("a site that answers 200 to anything is not taken for Merlon", async () => {
  expect(await run(["ban", "192.0.2.9", "--site", origin.url])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("not as Merlon's API would"),
  });
});

test("a pull says where a rule must go, loads, and can be appended twice", async () => {
  const rules = [
    { id: "open", ...rule("skip", 'http.host eq "open.example"') },
    { id: "strict", ...rule("block", 'http.host eq "strict.example"') },
  ];
  const file = { origin: origin.url, live: { enabled: true }, rules };
  const site = await serve(file);
  onTestFinished(() => site.stop());
  const there = (...args) => run(args, { MERLON_SITE: site.url });
  await there("live", "rule", "skip", "ssl", "--id", "mend", "--skip", "strict", "--skip", "under-attack");
  await there("ban", "192.0.2.77");
  const first = await there("pull");
  expect(first.stderr).toMatch(/Move "ban-\w+" above "open" before.*Move "mend" above "open".{2,5}"strict"/s);
  expect(first.stdout).toContain('# Move "mend" above');
  const saved = (text) => join(folderWith({ "merlon.toml": stringify(file) + text }), "merlon.toml");
  const second = await there("pull", "--config", saved(first.stdout));
  const { config, warnings } = loadConfig(saved(first.stdout + second.stdout), "serve");
  const ban = config.rules[2].id;
  expect(config.rules.map(({ id }) => id)).toEqual([
    "open",
    "strict",
    expect.stringMatching(/^ban-/),
    "mend",
  ]);
  expect(warnings).toEqual([expect.stringContaining('the rule "strict" runs before this one')]);

  const { changes } = JSON.parse((await there("live", "--json")).stdout);
  expect(asConfig(changes, [{ id: ban }], []).text).toContain(`# id = "${ban}"`);
});
