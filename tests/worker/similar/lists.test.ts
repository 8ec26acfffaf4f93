import { describe, expect, test } from "vitest";
import { rule } from "../../support/rules.ts";
import { liveSite } from "../live/support.ts";

const SPAM =
  "Your business has been pre-approved for a loan of up to $250,000. There is no credit check and no collateral. Apply in two minutes on our website.";
const COPY =
  "Good news! Your company has been pre-approved for a loan of up to $90,000. No credit check, no collateral. Apply in two minutes on our website.";
const OTHER =
  "Lonely women in your area are waiting to meet you tonight. Create a free profile and start chatting.";
const HONEST =
  "Hello, is the blue teapot back in stock? I would like two of them before my sister's birthday.";
const IN_FORM = "any(http.request.body.form.values[*] in $spam)";

const siteWith = (list, { expression = IN_FORM, ...config } = {}) =>
  liveSite({ lists: { spam: { kind: "similar", ...list } }, rules: [rule("block", expression)], ...config });
const post = (site, body, type = "application/x-www-form-urlencoded") =>
  site.status("/contact", { method: "POST", body, headers: { "content-type": type } });
const form = (message) => new URLSearchParams({ name: "Ann", message }).toString();
const statuses = (site, ...messages) => Promise.all(messages.map((message) => post(site, form(message))));
const trace = async (site, body) =>
  (await site.api("POST trace", { request: { url: "/contact", body } })).trace;

const multipart = (text) =>
  `--x\r\nContent-Disposition: form-data; name="message"\r\n\r\n${text}\r\n--x--\r\n`;

describe.each([true, false])("with live changes enabled: %s", (enabled) => {
  test.each([
    [IN_FORM, form],
    ["any(url_decode(http.request.body.form.values[*])[*] in $spam)", form],
    ['http.request.body.form["message"][0] in $spam', form],
    ["url_decode(http.request.body.raw) in $spam", form],
    ["http.request.body.raw in $spam", String, "text/plain"],
    ["any(http.request.body.multipart.values[*] in $spam)", multipart, "multipart/form-data; boundary=x"],
    [
      'lookup_json_string(http.request.body.raw, "message") in $spam',
      (message) => JSON.stringify({ message }),
      "application/json",
    ],
  ])("%s stops copies and nothing else", async (expression, bodyOf, type?) => {
    const site = siteWith({ items: [SPAM] }, { expression, live: { enabled } });
    const sent = [SPAM, COPY, OTHER, HONEST, ""].map((message) => post(site, bodyOf(message), type));
    expect(await Promise.all(sent)).toEqual([403, 403, 200, 200, 200]);
  });

  test("a list has its own distance", async () => {
    const site = siteWith({ items: [SPAM], distance: 0 }, { live: { enabled } });
    expect(await statuses(site, SPAM.toUpperCase(), COPY)).toEqual([403, 200]);
  });

  test("a short value matches nothing, not even itself", async () => {
    const site = siteWith(
      { items: ["buy now", "a".repeat(99), SPAM], distance: 3060 },
      { live: { enabled } },
    );
    expect(await statuses(site, "buy now", "a".repeat(99), HONEST)).toEqual([200, 200, 403]);
  });
});

test("a live entry is kept as its hash, outlasts a deploy, and can be removed by its text or its hash", async () => {
  const site = siteWith({ items: [OTHER] });
  expect((await site.api("POST lists/spam", { add: [SPAM] })).status).toBe(200);
  expect(await statuses(site.deploy(), COPY, OTHER, HONEST)).toEqual([403, 403, 200]);
  const { changes } = await site.api("GET changes");
  expect(changes[0].add).toEqual([expect.stringMatching(/^[\da-f]{288}$/)]);
  expect(JSON.stringify(changes)).not.toContain("collateral");

  const [hash] = changes[0].add;
  expect(await statuses(siteWith({ items: [hash.toUpperCase()] }), COPY, hash)).toEqual([403, 200]);
  await site.api("POST lists/spam", { remove: [hash, OTHER] });
  expect(await statuses(site, COPY, OTHER)).toEqual([200, 200]);
  await site.api("POST lists/spam", { add: [OTHER] });
  expect(await statuses(site, COPY, OTHER)).toEqual([200, 403]);
});

test.each([
  [{ add: [OTHER, "buy now"] }, /add\[1\]: "buy now" is too short/],
  [{ add: [OTHER, "ab".repeat(143)] }, /has 286 hex digits, and a hash has 288/],
  [{ add: [OTHER], remove: [COPY] }, /no entry of "spam", but it is near one/],
])("a bad change is refused whole: %#", async (change, error) => {
  const site = siteWith({ items: [SPAM] });
  expect(await site.api("POST lists/spam", change)).toMatchObject({
    status: 400,
    error: expect.stringMatching(error),
  });
  expect(await statuses(site, COPY, OTHER)).toEqual([403, 200]);
});

test("a trace gives the distance at which a value would match, and the live entry that it is near", async () => {
  const site = siteWith({ items: [OTHER] });
  await site.api("POST lists/spam", { add: [SPAM] });
  const { similar, live, outcome } = await trace(site, form(COPY));
  expect(outcome).toBe("block");
  expect(similar).toMatchObject([
    { list: "spam", within: 440, unsearched: 0, nearest: { entry: live[0].add[0] } },
  ]);
  const { distance } = similar[0].nearest;
  const at = (distance) => post(siteWith({ items: [SPAM], distance }), form(COPY));
  expect([await at(distance), await at(distance - 1)]).toEqual([403, 200]);

  expect((await trace(site, form(HONEST))).similar[0].nearest.distance).toBeGreaterThan(550);
  expect((await trace(site, form("hi"))).similar).toEqual([{ list: "spam", within: 440, unsearched: 0 }]);
  expect((await trace(liveSite(), form(COPY))).similar).toBeUndefined();
});

test("a live rule reads the list too", async () => {
  const site = siteWith({ items: [SPAM] }, { rules: [] });
  await site.api("POST rules", rule("block", IN_FORM));
  expect(await statuses(site, COPY, HONEST)).toEqual([403, 200]);
  expect((await trace(site, form(COPY))).similar).toHaveLength(1);
});

test("values past a request's budget are not searched, and the next request has a new one", async () => {
  const site = siteWith({ items: [SPAM] });
  const many = (count, value) => `a=${encodeURIComponent(value)}&`.repeat(count);
  expect(await post(site, many(200, HONEST) + form(COPY))).toBe(403);
  expect(await post(site, many(2000, "short") + form(COPY))).toBe(403);
  expect(await post(site, `${form(COPY)}&${many(400, HONEST)}`)).toBe(403);
  const padded = many(400, HONEST) + form(COPY);
  expect(await post(site, padded)).toBe(200);
  expect((await trace(site, padded)).similar[0].unsearched).toBeGreaterThan(0);
  expect(await post(site, form(COPY))).toBe(403);
});
