import { expect, onTestFinished, test, vi } from "vitest";
import { sha256 } from "../../../worker/util/bytes.ts";
import { edgeWith } from "../../support/edge.ts";
import { rule, under } from "../../support/rules.ts";

const BROWSER = { accept: "text/html", "user-agent": "Browser/1" };
const guarded = (action = "challenge", ...rules) => ({
  challenge: { difficulty: 8 },
  rules: [rule(action, "true"), ...rules],
});

async function puzzleFrom(edge, init) {
  return /data-puzzle="([^"]+)"/.exec(await (await edge.fetch("/", { ...init, headers: BROWSER })).text())[1];
}
async function nonceFor(puzzle, good = true) {
  for (let nonce = 0; ; nonce++)
    if (((await sha256(`${puzzle}:${nonce}`))[0] === 0) === good) return `${puzzle}:${nonce}`;
}
const trade = (edge, solution, init) =>
  edge.fetch("/_merlon/challenge", {
    ...init,
    method: "POST",
    headers: { ...BROWSER, "merlon-solution": solution },
  });
async function clearance(edge, init) {
  const response = await trade(edge, await nonceFor(await puzzleFrom(edge, init)), init);
  return { ...BROWSER, cookie: `other=1; ${response.headers.get("set-cookie").split(";")[0]}` };
}

test.each(["challenge", "js_challenge", "managed_challenge"])(
  "%s is passed by a proof of work",
  async (action) => {
    const edge = edgeWith(guarded(action));
    const asked = await edge.fetch("/", { headers: BROWSER });
    expect([asked.status, asked.headers.get("cache-control"), asked.headers.get("cf-mitigated")]).toEqual([
      403,
      "no-store",
      "challenge",
    ]);
    expect(await edge.status("/", { headers: await clearance(edge) })).toBe(200);
  },
);

test("a client that is not a browser gets an explanation", async () => {
  const response = await edgeWith(guarded()).fetch("/", { headers: { accept: "application/json" } });
  expect((await response.json()).message).toContain("only a web browser");
});

test("the cookie is out of scripts' reach, and holds in another isolate with no key set up", async () => {
  const edge = edgeWith(guarded());
  const response = await trade(edge, await nonceFor(await puzzleFrom(edge)));
  expect(response.headers.get("set-cookie")).toMatch(
    /; Max-Age=1800; Path=\/; HttpOnly; SameSite=Lax; Secure$/,
  );
  expect(await edgeWith(guarded(), { site: edge.site }).status("/", { headers: await clearance(edge) })).toBe(
    200,
  );
});

test("the cookie is no use to another address, browser or host, or once altered", async () => {
  const edge = edgeWith(guarded());
  const headers = await clearance(edge);
  const later = headers.cookie.replace(/=1\.(\d+)/, (_, expires) => `=1.${Number(expires) + 9999}`);
  const statuses = await Promise.all([
    edge.status("/", { headers, ip: "203.0.113.10" }),
    edge.status("/", { headers: { ...headers, "user-agent": "Other/1" } }),
    edge.status("https://other.example/", { headers }),
    edge.status("/", { headers: { ...headers, cookie: later } }),
    edge.status("/", { headers: { ...headers, cookie: `merlon_clearance=${await puzzleFrom(edge)}` } }),
  ]);
  expect(statuses).toEqual([403, 403, 403, 403, 403]);
});

test("the cookie follows an IPv6 client within its /64", async () => {
  const edge = edgeWith(guarded());
  expect(
    await edge.status("/", { headers: await clearance(edge, { ip: "2001:db8::1" }), ip: "2001:db8::2" }),
  ).toBe(200);
});

test("cookies and puzzles expire", async () => {
  const edge = edgeWith(guarded());
  const [headers, solution] = [await clearance(edge), await nonceFor(await puzzleFrom(edge))];
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 1_802_000 });
  onTestFinished(() => vi.useRealTimers());
  expect([await edge.status("/", { headers }), (await trade(edge, solution)).status]).toEqual([403, 403]);
});

test("no cookie is given for no work, a home-made puzzle or another client's", async () => {
  const edge = edgeWith(guarded());
  const solutions = [
    await nonceFor(await puzzleFrom(edge), false),
    await nonceFor(`1.9999999999.${"0".repeat(32)}`),
    await nonceFor(await puzzleFrom(edge, { ip: "203.0.113.10" })),
    "",
  ];
  for (const solution of solutions)
    expect((await trade(edge, solution)).headers.get("set-cookie")).toBeNull();
});

test("a cleared client still meets the later rules", async () => {
  const edge = edgeWith(guarded("challenge", rule("block", under("/admin"))));
  const response = await edge.fetch("/admin", { headers: await clearance(edge) });
  expect([response.status, response.headers.has("cf-mitigated")]).toEqual([403, false]);
});

test("while the key store fails, the isolate still challenges and clears", async () => {
  const KEYS = { getByName: () => ({ secret: () => Promise.reject(new Error("unavailable")) }) };
  const edge = edgeWith(guarded(), { variables: { KEYS } });
  expect([await edge.status("/"), await edge.status("/", { headers: await clearance(edge) })]).toEqual([
    403, 200,
  ]);
});

test("a rate limit can challenge the excess, and each pass earns one fresh count", async () => {
  const limit = { ...rule("managed_challenge", "true"), ratelimit: { period: 600, requests_per_period: 1 } };
  const edge = edgeWith({ challenge: { difficulty: 8 }, rules: [limit] });
  expect([await edge.status("/"), await edge.status("/")]).toEqual([200, 403]);
  const headers = await clearance(edge);
  expect([await edge.status("/", { headers }), await edge.status("/", { headers })]).toEqual([200, 403]);
});
