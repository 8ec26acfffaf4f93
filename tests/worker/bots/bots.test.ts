import { describe, expect, test } from "vitest";
import { claimOf, importKeys, isGenuine } from "../../../worker/bots/signature.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { createArrivals } from "../../../worker/pipeline/arrival.ts";
import { offlineRequest } from "../../../worker/trace/request.ts";
import { edgeWith } from "../../support/edge.ts";
import { rule } from "../../support/rules.ts";
import { liveSite } from "../live/support.ts";

const GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)";
const as = (userAgent, ip) => ({ ip, headers: { "user-agent": userAgent } });
// A list of the feed's name stands in for it, so nothing here is fetched.
const GOOGLE = {
  lists: { "bots.googlebot": ["192.0.2.0/24", "2001:db8::/32"] },
  bots: { verify: ["googlebot"] },
};
const TELL = rule(
  "rewrite",
  "true",
  {
    headers: {
      "x-bot": {
        operation: "set",
        expression: 'concat(to_string(cf.client.bot), "/", cf.verified_bot_category)',
      },
    },
  },
  { phase: "http_request_late_transform" },
);

test.each([
  [as(GOOGLEBOT, "192.0.2.1"), "true/Search Engine Crawler"],
  [as("GOOGLEBOT-Image/1.0", "2001:db8::1"), "true/Search Engine Crawler"],
  [as(GOOGLEBOT, "198.51.100.1"), "false/"],
  [as("Mozilla/5.0", "192.0.2.1"), "false/"],
  [as("Hook (v1.2)", "10.0.0.1"), "true/Webhooks"],
  [as("Hook (v1.2)", "192.0.2.1"), "false/"],
  [{ cf: { verifiedBotCategory: "Page Preview" } }, "true/Page Preview"],
])("%j is %s", async (init, verdict) => {
  const own = { partner: { category: "Webhooks", user_agent: "Hook (v1.", ranges: "partner" } };
  const edge = edgeWith({
    lists: { ...GOOGLE.lists, partner: ["10.0.0.1"] },
    bots: { ...GOOGLE.bots, own },
    rules: [TELL],
  });
  expect((await edge.seenByOrigin("/", init)).headers["x-bot"]).toBe(verdict);
});

test("one line blocks a fake Googlebot, and neither the real one nor a client with no address", async () => {
  const edge = edgeWith({ ...GOOGLE, bots: { ...GOOGLE.bots, block_impostors: true } });
  const clients = [
    as(GOOGLEBOT, "198.51.100.1"),
    as(GOOGLEBOT, "192.0.2.1"),
    as("bingbot/2.0"),
    as(GOOGLEBOT, ""),
  ];
  expect(await Promise.all(clients.map((init) => edge.status("/", init)))).toEqual([403, 200, 200, 200]);
});

test("one line blocks AI crawlers, fetches nothing, and leaves them robots.txt", async () => {
  const config = { bots: { block: ["ai-crawlers", "chatgpt-agent"] } };
  expect(parseConfig(config).lists.feeds.size).toBe(0);
  const edge = edgeWith(config);
  const agents = ["compatible; GPTBot/1.2", "Bytespider", "ChatGPT-User/1.0", GOOGLEBOT];
  expect(await Promise.all(agents.map((agent) => edge.status("/", as(agent))))).toEqual([403, 403, 200, 200]);
  expect(await edge.status("/", { headers: { "signature-agent": '"https://chatgpt.com"' } })).toBe(403);
  expect(await edge.status("/robots.txt", as("GPTBot"))).toBe(200);
});

test("a verified bot is spared by automatic bans, the under-attack switch and a live rule, and an impostor is not", async () => {
  const site = liveSite({ ...GOOGLE, bans: { auto: { blocks: 1 } } });
  const clients = [as(GOOGLEBOT, "192.0.2.1"), as(GOOGLEBOT, "198.51.100.1")];
  for (const init of clients) await site.status("/.env", init);
  expect((await site.api("GET bans")).bans).toMatchObject([{ address: "198.51.100.1" }]);
  await site.api("PUT under-attack", { seconds: 60 });
  expect(await site.status("/", clients[0])).toBe(200);
  expect((await site.fetch("/", as(GOOGLEBOT, "198.51.100.2"))).headers.get("cf-mitigated")).toBe(
    "challenge",
  );
  expect((await site.api("POST rules", rule("block", "not cf.client.bot"))).status).toBe(200);
  expect(await site.status("/", clients[0])).toBe(200);
});

test("with no [bots], the switch still spares a bot that Cloudflare names", async () => {
  const site = liveSite();
  await site.api("PUT under-attack", { seconds: 60 });
  const status = (verifiedBotCategory) => site.status("/", { cf: { verifiedBotCategory } });
  expect([await status("Search Engine Crawler"), await status("")]).toEqual([200, 403]);
});

test.each([
  [{ verify: ["gooogle-bot"] }, "googlebot"],
  [{ verify: ["bytespider"] }, "can only be blocked"],
  [{ block_impostors: true }, "would block nobody"],
  [{ own: { a: { user_agent: "Abot" } } }, "together with `ranges`"],
  [{ own: { a: { user_agent: "Abot", ranges: "none" } } }, "not a list of addresses"],
  [{ own: { a: { signature_agent: "https://a.example/keys" } } }, "must be an origin"],
])("%j is refused", (bots, cause) => expect(() => parseConfig({ bots })).toThrow(cause));

// The test vectors of the IETF's draft-ietf-webbotauth-httpsig-protocol, appendix E.2, with the key of RFC 9421.
describe.each([
  {
    "signature-agent": 'sig2="https://signature-agent.test"',
    "signature-input":
      'sig2=("@authority" "signature-agent";key="sig2");created=1735689600;keyid="poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U";alg="ed25519";expires=4889289600;nonce="n9p433xm+NJ3ph3upfBIGmsuwHw387YV7Q/F+6BSpGCVjYCqQw6rznNA8PVVLySrAWsv0hQtFioQb6E1YsauiA==";tag="web-bot-auth"',
    signature:
      "sig2=:CGokAoY/FrPpyuzTe1Fb2kLTAH9Idw6qSFd1+D77r1firsMRCxeuLu5e6O+ek3zQgDMAzjiXtLVfqE00xnABCQ==:",
  },
  {
    "signature-agent": '"https://signature-agent.test"',
    "signature-input":
      'sig2=("@authority" "signature-agent");created=1735689600;keyid="poqkLGiymh_W0uP6PZFw-dvez3QJT5SolqXBCW38r0U";alg="ed25519";expires=1735693200;nonce="e8N7S2MFd/qrd6T2R3tdfAuuANngKI7LFtKYI/vowzk4lAZYadIX6wW25MwG7DCT9RUKAJ0qVkU0mEeLElW1qg==";tag="web-bot-auth"',
    signature:
      "sig2=:jdq0SqOwHdyHr9+r5jw3iYZH6aNGKijYp/EstF4RQTQdi5N5YYKrD+mCT1HA1nZDsi6nJKuHxUi/5Syp3rLWBA==:",
  },
])("the draft's signature %#", (signed) => {
  const CREATED = 1_735_689_600_000;
  async function signer({ url = "https://example.com/", time = CREATED + 1000, ...changed } = {}) {
    const request = { ...offlineRequest({ url, headers: { ...signed, ...changed } }), time };
    const claim = claimOf(createArrivals(parseConfig({}))(request, {}).facts);
    const keys = await importKeys(["no key", "JrQLj5P_89iXES9-vFgrIy29clF9CC_oPPsw3c5D0bs"]);
    return claim && (await isGenuine(claim, keys)) ? claim.agent : undefined;
  }

  test("is genuine", async () => expect(await signer()).toBe("https://signature-agent.test"));

  test.each([
    { url: "https://other.example/" },
    { time: CREATED - 61_000 },
    { time: CREATED + 86_400_000 },
    { "signature-agent": signed["signature-agent"].replace("agent.test", "agent.example") },
    { "signature-agent": null },
    { "signature-input": signed["signature-input"].replace("1735689600", "1735689601") },
    { "signature-input": "((" },
    { signature: "sig2=:AAAA:" },
    { signature: "sig2=1" },
    { signature: null },
  ])("is not, when changed: case %#", async (changed) => expect(await signer(changed)).toBeUndefined());
});
