// Alerts from a real server, by its own alarms, to a webhook on loopback.
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { quoted } from "../../../worker/analytics/alerts/webhook.ts";
import { parseConfig } from "../../../worker/config/parse.ts";
import { merlon } from "../../support/cli.ts";
import { startOrigin } from "../../support/origin.ts";
import { ADMIN_TOKEN, serve } from "../../support/serve.ts";
import { until } from "../../support/wait.ts";

let peer;
let webhookStatus = 204;
let feedStatus = 200;
beforeAll(async () => {
  peer = await startOrigin(({ url }, response) =>
    url === "/feed"
      ? response.writeHead(feedStatus).end("192.0.2.1\n")
      : response.writeHead(webhookStatus).end(),
  );
});
afterAll(() => peer.close());

const posted = (path) => peer.requests.filter(({ url }) => url === path).map(({ body }) => JSON.parse(body));

async function start(hook, config, folder) {
  const env = { HOOK: `${peer.url}${hook}\n` };
  const server = await serve({ origin: "none", alerts: { secret: "HOOK" }, ...config }, { env, folder });
  onTestFinished(() => server.stop());
  return server;
}
const alerts = (server, ...args) =>
  merlon(["alerts", ...args, "--site", server.url], { env: { MERLON_ADMIN_TOKEN: ADMIN_TOKEN } });

test("an origin that is down is one alert, even across a restart", async () => {
  const dead = await startOrigin();
  await dead.close();
  const fail = (server) => Promise.all(Array.from({ length: 6 }, () => server.raw("/", { method: "POST" })));
  const first = await start("/down", { origin: dead.url });
  await fail(first);
  const [message] = await until(() => posted("/down").length > 0 && posted("/down"));
  expect(message).toMatchObject({ content: message.text, allowed_mentions: { parse: [] } });
  expect(message.text).toContain(`The origin \`127.0.0.1:${dead.port}\` is not answering`);
  await until(() => first.logs().some((line) => line.merlon === "alert"));
  await first.stop();

  const config = {
    origin: dead.url,
    rules: [{ expression: 'http.request.uri.path eq "/no"', action: "block" }],
  };
  const second = await start("/down", config, first.folder);
  await fail(second);
  // A second incident shows that the watcher has looked again.
  await Promise.all(Array.from({ length: 100 }, () => second.raw("/no")));
  await until(() => posted("/down").length > 1);
  expect(posted("/down").slice(1)).toMatchObject([{ text: expect.stringContaining("A surge of blocks") }]);
  expect((await alerts(second)).stdout).toMatch(/is not answering\n.*A surge of blocks\n$/);
});

test("a feed alerts once when it fails, and once when it works again", async () => {
  const server = await start("/feeds", { lists: { drop: { url: `${peer.url}/feed`, kind: "ip" } } });
  const open = [];
  for (feedStatus of [200, 500, 500, 200]) {
    await server.api("/feeds/drop", { method: "POST" });
    open.push((await (await server.api("/alerts")).json()).incidents);
  }
  const failed = { title: "The feed `drop` has failed", since: expect.closeTo(Date.now(), -6) };
  expect(open).toEqual([[], [failed], open[1], []]);
  await until(() => posted("/feeds").length > 1);
  expect(posted("/feeds").map(({ text }) => text)).toEqual([
    expect.stringMatching(/`drop` has failed: .*500.* last good copy/),
    expect.stringContaining("`drop` works again"),
  ]);
});

test("a test alert says whether the webhook took it, and never shows the URL", async () => {
  const server = await start("/k3y");
  expect(await alerts(server, "--test")).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("took a test"),
  });
  expect(posted("/k3y")).toMatchObject([{ text: expect.stringContaining("This is a test") }]);
  webhookStatus = 404;
  const refused = await alerts(server, "--test");
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("The webhook answered 404") });
  expect(refused.stderr + server.running.stdout).not.toContain("k3y");
});

test("a secret that is not set stops the start, by its name", async () => {
  await expect(serve({ origin: "none", alerts: { secret: "NO_SUCH_HOOK" } })).rejects.toThrow(
    "NO_SUCH_HOOK is not set",
  );
});

test.each([
  [{ alerts: {} }, "needs either `secret`"],
  [{ alerts: { secret: "A", url: "https://chat.example/" } }, "not both"],
  [{ alerts: { secret: "https://chat.example/" } }, "not its value"],
  [{ alerts: { url: "chat.example/hook" } }, "https://"],
  [{ alerts: { secret: "A" }, analytics: { enabled: false } }, "analytics, which is off"],
])("%j is refused", (config, cause) => expect(() => parseConfig(config)).toThrow(cause));

test.each([
  ["/a`*b*`", "`/a%60*b*%60`"],
  ["@everyone <@1> <!here|x> &lt;", "`%40everyone %3C%401%3E %3C!here|x%3E %26lt;`"],
  ["https://www.evil.example", "`https:%2F/www%2Eevil.example`"],
  ["a\nb\u202e\ud800\\", "`a%0Ab%E2%80%AE%EF%BF%BD%5C`"],
  ["", "`?`"],
])("%j is quoted as text", (text, expected) => expect(quoted(text)).toBe(expected));
