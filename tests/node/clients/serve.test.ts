import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";

const PROBE = "/search?q=%3Cscript%3Ealert(1)%3C/script%3E";

let origin;
let server;
const start = (rest) => serve({ origin: origin.url, trusted_proxies: ["127.0.0.1"], ...rest });
const from = (site, address, path, { method, agent = "Firefox" } = {}) =>
  site.raw(path, { method, headers: { "x-forwarded-for": address, "user-agent": agent } });
const ask = async (path, site = server) => (await site.api(path)).json();

beforeAll(async () => {
  origin = await startOrigin(({ url }, response) => response.writeHead(url === "/login" ? 401 : 200).end());
  server = await start({ clients: { enabled: true } });
  for (let round = 0; round < 5; round++) {
    const guess = (_, host) =>
      from(server, `198.51.100.${host + 1}`, "/login", { method: "POST", agent: "guess\tbot" });
    await Promise.all(Array.from({ length: 60 }, guess));
  }
  for (let page = 0; page < 20; page++) await from(server, "203.0.113.9", "/news");
  await from(server, "2001:db8:7:9::1", PROBE);
  await from(server, "192.0.2.1", "/reset-password/Zx81kQp0Lm27Vb93TtY4");
});
afterAll(() => Promise.all([server.stop(), origin.close()]));

test("300 failed logins from 60 addresses of one /24 are the first range", async () => {
  const answer = await ask("/clients?group=range");
  expect(answer).toMatchObject({
    requests: 322,
    unknown: 0,
    maxUndercount: 0,
    estimated: false,
    more: false,
  });
  expect(
    answer.clients.map(({ client, requests, failed, blocked }) => [client, requests, failed, blocked]),
  ).toEqual([
    ["198.51.100.0/24", 300, 300, 0],
    ["203.0.113.0/24", 20, 0, 0],
    ["192.0.2.0/24", 1, 0, 0],
    ["2001:db8:7::/48", 1, 0, 1],
  ]);
  expect(answer.clients[0]).toMatchObject({
    paths: [{ method: "POST", path: "/login", status: 401, requests: 300 }],
    statuses: [{ status: 401, requests: 300 }],
  });
  expect(answer.clients[2].paths[0].path).toBe("/reset-password/…");
});

test.each([
  ["", "203.0.113.9"],
  ["sort=failed", "198.51.100.1"],
  ["sort=blocked", "2001:db8:7:9::1"],
  ["group=user_agent", "guess\tbot"],
])("?%s starts with %j", async (query, client) => {
  expect((await ask(`/clients?limit=1&${query}`)).clients).toMatchObject([{ client }]);
});

test("where no network is known, it says so and invents none", async () => {
  expect(await ask("/clients?group=network")).toMatchObject({ unknown: 322, clients: [] });
});

test.each(["group=country", "sort=bytes", "limit=0", "path=/login", "from=soon"])(
  "?%s is refused",
  async (query) => {
    expect((await server.api(`/clients?${query}`)).status).toBe(400);
  },
);

test("an event has its address, in JSON and in CSV", async () => {
  expect((await ask("/events")).events).toMatchObject([{ address: "2001:db8:7:9::1" }]);
  expect(await (await server.api("/events?format=csv")).text()).toContain("2001:db8:7:9::1");
});

test("merlon clients lists them, and a user agent cannot command the terminal", async () => {
  const run = (...args) =>
    merlon(["clients", ...args, "--site", server.url], { env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN } });
  const [ranges, agents, bad] = await Promise.all([run("range"), run("user_agent"), run("country")]);
  expect(ranges.stdout).toMatch(/300 +300 +0 +198\.51\.100\.0\/24\n +300 x POST \/login -> 401/);
  expect(agents.stdout).toContain("guess\\u0009bot");
  expect(bad).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("address, range, network, user_agent"),
  });
});

test("by default no address reaches the disk, and the route says how to switch it on", async () => {
  const plain = await start();
  onTestFinished(() => plain.stop());
  await from(plain, "198.51.100.7", PROBE);
  const { events } = await ask("/events", plain);
  expect(events).toHaveLength(1);
  const refused = await plain.api("/clients");
  expect([refused.status, (await refused.json()).error]).toEqual([404, expect.stringContaining("[clients]")]);
  await plain.stop();
  const stored = globSync("**/*.sqlite*", { cwd: plain.folder }).map((file) =>
    readFileSync(join(plain.folder, file), "latin1"),
  );
  expect(stored.join()).toContain(events[0].requestId);
  expect(stored.join()).not.toContain("198.51.100.");
});
