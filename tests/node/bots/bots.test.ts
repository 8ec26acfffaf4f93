// Operators' ranges and keys, served on loopback.
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { KNOWN_BOTS } from "../../../worker/config/bots.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { cloudflare } from "../../support/cloudflare.ts";
import { textOf } from "../../support/docs.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";
import { serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

const RANGES = JSON.stringify(
  {
    creationTime: "2026-01-01T00:00:00.000000",
    prefixes: [{ ipv6Prefix: "2001:db8::/64" }, { ipv4Prefix: "192.0.2.0/27" }],
  },
  null,
  2,
);

function signingAgent() {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const { crv, kty, x } = publicKey.export({ format: "jwk" });
  const keyid = createHash("sha256").update(JSON.stringify({ crv, kty, x })).digest("base64url");
  /** `covered` has the value of each component beside Signature-Agent. */
  function headers(origin, covered) {
    const components = Object.entries({ ...covered, "signature-agent": `"${origin}"` });
    const now = Math.floor(Date.now() / 1000);
    const input = `(${components.map(([name]) => `"${name}"`).join(" ")});created=${now};expires=${now + 3600};keyid="${keyid}";tag="web-bot-auth"`;
    const base = [...components, ["@signature-params", input]]
      .map(([name, value]) => `"${name}": ${value}`)
      .join("\n");
    const signature = sign(null, Buffer.from(base), privateKey).toString("base64");
    return {
      "signature-agent": `"${origin}"`,
      "signature-input": `s=${input}`,
      signature: `s=:${signature}:`,
    };
  }
  return { jwk: { crv, kty, x }, headers };
}

test("on Cloudflare's Free plan every built-in definition loads, and nobody is called an impostor before that", async () => {
  let isUp = false;
  const { jwk } = signingAgent();
  const operators = await startOrigin(({ url }, response) => {
    if (isUp) response.end(url.startsWith("/.well-known/") ? JSON.stringify({ keys: [jwk] }) : RANGES);
    else response.writeHead(503).end();
  });
  const site = await startOrigin();
  const config = {
    analytics: { enabled: false },
    bots: { verify: ["search", "ai-crawlers", "ai-search", "ai-assistants"], block_impostors: true },
    rules: [
      rule("block", `${under("/bots-only")} and not cf.client.bot`),
      rule("block", `${under("/no-ai")} and cf.verified_bot_category eq "AI Crawler"`),
    ],
  };
  const feeds = [...parseConfig(config).lists.feeds.values()];
  const dns = Object.fromEntries(feeds.map(({ url }) => [new URL(url).hostname, operators.url]));
  const network = await cloudflare(config, { origin: site.url, dns });
  onTestFinished(() => Promise.all([network.stop(), site.close(), operators.close()]));
  const status = async (agent, ip, path = "/") =>
    (await network.request(path, { ip, headers: { "user-agent": agent } })).status;
  async function traffic() {
    for (const _ of feeds) {
      expect(await status("Firefox", "198.51.100.1")).toBe(200);
      await network.settle();
    }
  }

  await traffic();
  expect([
    await status("Googlebot/2.1", "192.0.2.1"),
    await status("Firefox", "192.0.2.1", "/bots-only"),
  ]).toEqual([200, 403]);
  isUp = true;
  await network.idle(60_000);
  await traffic();
  expect((await network.api("/feeds")).json.feeds.filter(({ items }) => !items)).toEqual([]);
  expect([
    await status("Googlebot/2.1", "192.0.2.1", "/bots-only"),
    await status("Googlebot/2.1", "192.0.2.99"),
  ]).toEqual([200, 403]);
  expect([
    await status("ClaudeBot/1.0", "2001:db8::1", "/no-ai"),
    await status("Claude-User", "2001:db8::1", "/no-ai"),
  ]).toEqual([403, 200]);
});

test("under merlon serve a signature verifies, and only its own directory is fetched", async () => {
  const [agent, expired, stranger] = [signingAgent(), signingAgent(), signingAgent()];
  const keys = [{ kty: "RSA" }, agent.jwk, { ...expired.jwk, exp: 1 }];
  const operator = await startOrigin((_, response) => response.end(JSON.stringify({ keys })));
  const [site, elsewhere] = await Promise.all([startOrigin(), startOrigin()]);
  const server = await serve({
    origin: site.url,
    bots: { own: { agent: { signature_agent: operator.url } } },
    rules: [rule("block", "not cf.client.bot")],
  });
  onTestFinished(() => Promise.all([server.stop(), site.close(), operator.close(), elsewhere.close()]));
  const status = async (headers, path = "/a?b=1") => (await server.raw(path, { headers })).status;
  await until(async () => (await (await server.api("/feeds")).json()).feeds[0].items === 1);

  const here = { "@authority": `127.0.0.1:${server.port}` };
  const exact = agent.headers(operator.url, {
    "@method": "GET",
    "@path": "/a",
    "@query": "?b=1",
    "@target-uri": `${server.url}/a?b=1`,
  });
  await until(async () => (await status(stranger.headers(operator.url, here))) === 403);
  expect([await status(agent.headers(operator.url, here)), await status(exact)]).toEqual([200, 200]);
  const others = [
    {},
    expired.headers(operator.url, here),
    agent.headers(operator.url, {}),
    agent.headers(elsewhere.url, here),
  ];
  expect([
    await status(exact, "/a?b=2"),
    ...(await Promise.all(others.map((headers) => status(headers)))),
  ]).toEqual(Array(5).fill(403));
  expect([operator.requests.map(({ url }) => url), elsewhere.requests]).toEqual([
    ["/.well-known/http-message-signatures-directory"],
    [],
  ]);
});

test("the docs name every built-in bot", () => {
  expect(Object.keys(KNOWN_BOTS).filter((name) => !textOf("docs/bots.md").includes(`\`${name}\``))).toEqual(
    [],
  );
});
