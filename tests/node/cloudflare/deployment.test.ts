// The shipped wrangler configs, and what the network does to a visitor's address.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { unstable_readConfig } from "wrangler";
import { examine } from "../../../cli/doctor/examine.ts";
import { wranglerConfig } from "../../../cli/init/wrangler.ts";
import { folderWith, merlon, ROOT } from "../../support/cli.ts";
import { cloudflare } from "../../support/cloudflare.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";
import { ADMIN_TOKEN } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

let origin;
beforeAll(async () => {
  origin = await startOrigin();
});
afterAll(() => origin.close());

async function deploy(toml, env) {
  const config = join(folderWith({ "wrangler.toml": toml }), "wrangler.toml");
  const wrangler = unstable_readConfig({ config, env }, { hideWarnings: true });
  const network = await cloudflare(
    { cache: { purge_lease: 0.2 } },
    { origin: origin.url, wrangler, isolates: ["FRA"] },
  );
  onTestFinished(network.stop);
  return network;
}
const textOf = (path) => readFileSync(join(ROOT, path), "utf8");

/** How many invocation logs a visit leaves, and its status once the day's requests are spent. */
async function conductOf(network) {
  await network.request("/reset?token=secret");
  const { invocationLogs } = await network.usage();
  await network.set({ overQuota: true });
  return { logs: invocationLogs.length, pastQuota: (await network.request("/")).status };
}

test.each([
  ["the production environment", textOf("wrangler.toml"), "production"],
  ["the demo", textOf("wrangler.toml"), undefined],
  ["a new project", wranglerConfig("shop"), undefined],
])("%s stores no invocation logs, and can fail open", async (_, toml, env) => {
  expect(await conductOf(await deploy(toml, env))).toEqual({ logs: 0, pastQuota: 200 });
});

test("the first release's wrangler.toml has all that this release needs, and both of its old faults", async () => {
  const network = await deploy(textOf("tests/fixtures/released-wrangler.toml"), "production");
  const findings = await examine(network.url, network.url, ADMIN_TOKEN);
  expect(findings.filter(({ status }) => status !== "ok")).toMatchObject([{ check: "mode", status: "warn" }]);
  await network.usage();
  expect(await conductOf(network)).toEqual({ logs: 1, pastQuota: 429 });
});

describe("a visitor's address", () => {
  const config = {
    analytics: { enabled: false },
    rules: [
      rule("block", "ip.src in {2001:db8:bad::/48}"),
      rule("block", under("/login"), undefined, { ratelimit: { period: 60, requests_per_period: 2 } }),
    ],
  };
  let network;
  beforeAll(async () => {
    network = await cloudflare(config, { origin: origin.url, pseudoIpv4: true });
  });
  afterAll(() => network.stop());

  async function logIns(addresses) {
    const statuses = [];
    for (const [turn, ip] of addresses.entries())
      statuses.push((await network.request("/login", { ip, isolate: turn % 2 })).status);
    return statuses;
  }

  test("is the real one behind Pseudo IPv4, while the origin still gets the pseudo one", async () => {
    expect((await network.request("/", { ip: "2001:db8:bad::1" })).status).toBe(403);
    expect(await logIns(["2001:db8::1", "2001:db8::2", "2001:db8::3"])).toEqual([200, 200, 429]);
    const { headers } = JSON.parse((await network.request("/", { ip: "2001:db8::1" })).text);
    expect(headers).toMatchObject({
      "x-forwarded-for": expect.stringMatching(/^2[45]\d\./),
      "cf-connecting-ipv6": "2001:db8::1",
    });
  });

  test("is never the visitor's own word", async () => {
    const { status, text } = await network.request("/", {
      headers: { "cf-connecting-ipv6": "2001:db8:bad::1" },
    });
    expect([status, text]).toEqual([200, expect.not.stringContaining("db8:bad")]);
  });

  test("when the network removes it, visitors share no counter, and the owner is told", async () => {
    await network.set({ removeVisitorIp: true });
    onTestFinished(() => network.set({ removeVisitorIp: false }));
    expect(await logIns(["192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"])).toEqual([200, 200, 200, 200]);
    await until(() => network.logs().some(({ part }) => part === "client-address"));
    expect((await network.api("/status")).json.degraded).toMatchObject([
      { cause: expect.stringContaining("Remove visitor IP") },
    ]);
  });

  test("is counted once in a replay of Logpush, which also holds the Worker's own fetches", async () => {
    await network.usage();
    await network.request("/one");
    await network.request("/two");
    const { logpush } = await network.usage();
    const cwd = folderWith({
      "merlon.toml": "",
      "log.jsonl": logpush.map((line) => JSON.stringify(line)).join("\n"),
    });
    const { stdout } = await merlon(["replay", "log.jsonl", "--json"], { cwd });
    expect([logpush.length, JSON.parse(stdout)]).toMatchObject([4, { requests: 2, notVisits: 2 }]);
  });
});
