// Feeds on loopback, through several isolates on the stand-in for Cloudflare's network.
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { cloudflare } from "../../support/cloudflare.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";

const addresses = (count, net = 10) =>
  Array.from({ length: count }, (_, n) => `${net}.0.${n >> 8}.${n & 255}`).join("\n");
const GOOD = `; a comment\r\n198.51.100.0/24 ; SBL1\r\n${addresses(200)}`;
const feed = (name, more) => ({ url: `https://lists.example/${name}?key=secret`, ...more });
const answers = {};
let site;
let lists;
let network;

beforeAll(async () => {
  site = await startOrigin();
  lists = await startOrigin((request, response) => {
    const answer = answers[request.url.slice(1).split("?")[0]] ?? { status: 503 };
    if (answer.cut)
      return response
        .writeHead(200, { "content-length": 99_999 })
        .write(answer.cut, () => response.destroy());
    const isCurrent = answer.headers?.etag && answer.headers.etag === request.headers["if-none-match"];
    response
      .writeHead(isCurrent ? 304 : (answer.status ?? 200), answer.headers)
      .end(isCurrent ? undefined : answer.body);
  });
  answers.drop = { body: GOOD };
  network = await cloudflare(
    {
      analytics: { enabled: false },
      live: { enabled: true },
      lists: {
        drop: feed("drop"),
        allowed: feed("allowed"),
        churn: feed("churn", { kind: "hostname", steady: false }),
      },
      rules: [
        rule("block", "ip.src in $drop"),
        rule("block", `${under("/private")} and not ip.src in $allowed`),
      ],
    },
    { origin: site.url, dns: { "lists.example": lists.url }, isolates: ["FRA", "FRA", "SJC"] },
  );
});
afterAll(() => Promise.all([network.stop(), site.close(), lists.close()]));

const status = async (ip, path = "/", isolate = 0) => (await network.request(path, { ip, isolate })).status;
const fetches = (name) => lists.requests.filter(({ url }) => url.startsWith(`/${name}`)).length;
const api = async (path, json) => JSON.parse((await network.api(path, json && { json })).text);

/** Lets time pass, and sends each isolate the traffic that prompts its work. */
async function pass(seconds) {
  await network.idle(seconds * 1000);
  for (const _ of [1, 2, 3]) {
    for (const isolate of [0, 1, 2]) await status("192.0.2.200", "/", isolate);
    await network.settle();
  }
}
const everywhere = (ip, path) => Promise.all([0, 1, 2].map((isolate) => status(ip, path, isolate)));

test("one fetch in the background fills the list in every isolate", async () => {
  expect(fetches("drop")).toBe(0);
  await pass(0);
  await pass(6);
  expect(await everywhere("198.51.100.7")).toEqual([403, 403, 403]);
  expect(fetches("drop")).toBe(1);
  const { feeds } = await api("/feeds");
  expect(feeds[0]).toMatchObject({ list: "drop", url: "https://lists.example/drop", items: 201 });
  expect(feeds[1]).toMatchObject({ list: "allowed", error: "the server answered 503" });
});

test("a rule that would block everyone does not act until its feed has loaded", async () => {
  expect(await everywhere("192.0.2.1", "/private")).toEqual([200, 200, 200]);
  answers.allowed = { body: '{"prefixes": [{"ipv4Prefix": "192.0.2.128/25"}]}' };
  await pass(120);
  await pass(6);
  expect([await everywhere("192.0.2.1", "/private"), await everywhere("192.0.2.129", "/private")]).toEqual([
    [403, 403, 403],
    [200, 200, 200],
  ]);
});

describe("the last good copy is kept, with the cause,", () => {
  test.each([
    ["after an error", { status: 500, body: "192.0.2.1" }, "answered 500"],
    ["after an empty answer", { body: "# nothing today\n" }, "no entries"],
    ["after a web page", { body: "<!doctype html><title>Sign in</title>" }, "web page"],
    ["after a faulty line", { body: `${GOOD}\n10.0.0.999` }, "line 203"],
    ["after a broken download", { cut: GOOD }, ""],
    [
      "after a redirect, which is not followed",
      { status: 302, headers: { location: "https://lists.example/other" } },
      "points to",
    ],
    ["after an endless answer", { body: "10.0.0.1\n".repeat(1e6) }, "8 MB"],
    ["when most entries are gone", { body: addresses(20) }, "20 entries where the last had 201"],
    ["when there are many times more", { body: addresses(2000) }, "2000 entries"],
    ["when nearly all are new", { body: addresses(200, 11) }, "keeps only 0"],
    ["when one entry covers everyone", { body: `${GOOD}\n0.0.0.0/0` }, "100% of all IPv4"],
  ])("%s", async (_, answer, cause) => {
    answers.drop = answer;
    expect(await api("/feeds/drop", {})).toMatchObject({ items: 201, error: expect.stringContaining(cause) });
    expect([await status("198.51.100.7"), await status("192.0.2.1"), fetches("other")]).toEqual([
      403, 200, 0,
    ]);
  });

  test("and the status shows the part as degraded", async () => {
    expect((await api("/status")).degraded).toContainEqual(expect.objectContaining({ part: "feeds" }));
  });
});

test("the owner can accept a very different copy, and entries changed by hand outlast it", async () => {
  await api("/lists/drop", { add: ["192.0.2.50"], remove: ["11.0.0.1"] });
  answers.drop = { body: addresses(3, 11), headers: { etag: '"v2"' } };
  expect(await api("/feeds/drop", { accept: true })).toMatchObject({ items: 3 });
  await pass(6);
  const statuses = await Promise.all(
    ["198.51.100.7", "11.0.0.0", "11.0.0.1", "192.0.2.50"].map((ip) => status(ip, "/", 2)),
  );
  expect(statuses).toEqual([200, 403, 200, 403]);
});

test("it is fetched again once for each period, and only if it has changed", async () => {
  const before = fetches("drop");
  await pass(3000);
  expect(fetches("drop")).toBe(before);
  await pass(700);
  expect(fetches("drop")).toBe(before + 1);
  expect(lists.requests.findLast(({ url }) => url.startsWith("/drop")).headers["if-none-match"]).toBe('"v2"');
  expect((await api("/feeds")).feeds[0]).toEqual(expect.not.objectContaining({ error: expect.anything() }));
});

test("a feed that is not steady may change wholly", async () => {
  for (const count of [500, 2]) {
    answers.churn = {
      body: Array.from({ length: count }, (_, n) => `0.0.0.0 h${count}-${n}.example`).join("\n"),
    };
    expect(await api("/feeds/churn", {})).toMatchObject({ items: count });
  }
});
