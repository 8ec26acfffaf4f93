import { once } from "node:events";
import { get } from "node:http";
import { expect, test } from "vitest";
import { FRESH, gate, useSite } from "../../support/site.ts";
import { sleep, until } from "../../support/wait.ts";

const site = useSite({ cache: { max_object_mb: 4, collapse_timeout: 60 } });
const impatient = useSite({ cache: { collapse_timeout: 0.3 } });
const many = (count, request) => Promise.all(Array.from({ length: count }, (_, index) => request(index)));
const open = async (url) => (await once(get(url, { agent: false }), "response"))[0];

test.each([
  ["small", 200, 100],
  ["too large for memory", 30, 2_000_000],
])("concurrent requests for a cold URL reach the origin once (%s)", async (_, count, bytes) => {
  const body = Buffer.alloc(bytes, "merlon");
  const page = site.page(() => sleep(300).then(() => ({ headers: FRESH, body })));
  const responses = await many(count, () => page.get());
  expect(responses.filter((response) => response.body.equals(body))).toHaveLength(count);
  expect(page.requests).toHaveLength(1);
});

test("the first visitor's response streams, and is not held for the store", async () => {
  const rest = gate();
  const page = site.page(async (_, response) => {
    response.writeHead(200, { ...FRESH, "content-type": "text/html" }).write("first ");
    await rest.opened;
    response.end("last");
  });
  const [response] = await once(
    get(page.url, { agent: false, headers: { "accept-encoding": "br, gzip" } }),
    "response",
  );
  expect(String((await once(response, "data"))[0])).toBe("first ");
  const waiter = page.get();
  rest.open();
  expect((await waiter).text).toBe("first last");
  expect(page.requests).toHaveLength(1);
});

test("waiters for an uncacheable URL are released together, and later ones never queue", async () => {
  let held = gate();
  const page = site.page(async ({ count }) => {
    await (count === 1 ? sleep(200) : held.opened);
    return { headers: { "cache-control": "private" } };
  });
  for (const reached of [10, 20]) {
    const responses = many(10, () => page.get());
    // Only requests that do not wait for one another can all be at the origin at once.
    await until(() => page.requests.length === reached);
    held.open();
    await responses;
    held = gate();
  }
});

test("a path whose queries are never stored stops queueing, until one is", async () => {
  const held = gate();
  const page = site.page(async ({ url }) => {
    if (url.endsWith("held")) await held.opened;
    return { headers: url.endsWith("stored") ? FRESH : { "cache-control": "no-store" } };
  });
  await many(260, (index) => page.get({}, { query: `?q=${index}` }));
  const responses = many(5, () => page.get({}, { query: "?q=held" }));
  await until(() => page.requests.length === 265);
  held.open();
  await responses;
  await page.get({}, { query: "?q=stored" });
  expect((await page.get({}, { query: "?q=stored" })).detail).toBe("memory");
});

test("a URL that becomes cacheable is stored at once", async () => {
  const page = site.page(({ count }) => ({ headers: count === 1 ? { "cache-control": "no-store" } : FRESH }));
  expect(await page.bodies({}, {}, {})).toEqual(["1", "2", "2"]);
});

test("Vary is checked for each waiter, and each variant is fetched once", async () => {
  const page = site.page(({ headers }) =>
    sleep(200).then(() => ({ headers: { ...FRESH, vary: "Origin" }, body: headers.origin })),
  );
  const originOf = (index) => `https://site${index % 3}.example`;
  const responses = await many(30, (index) => page.get({ origin: originOf(index) }));
  expect(responses.map(({ text }) => text)).toEqual(responses.map((_, index) => originOf(index)));
  expect(page.requests).toHaveLength(3);
});

test("the fetch goes on for its waiters when its owner hangs up", async () => {
  const answer = gate();
  const page = site.page(() => answer.opened.then(() => ({ headers: FRESH })));
  const owner = get(page.url, { agent: false });
  const hungUp = once(owner, "error");
  await until(() => page.requests.length === 1);
  const waiters = many(5, () => page.get());
  owner.destroy();
  await hungUp;
  await sleep(100);
  answer.open();
  expect((await waiters).map(({ text }) => text)).toEqual(Array(5).fill("1"));
});

test("a waiter takes over from an owner that never finishes", async () => {
  const page = impatient.page(({ count }) => (count === 1 ? undefined : { headers: FRESH, body: "second" }));
  const owner = get(page.url, { agent: false });
  const hungUp = once(owner, "error");
  await until(() => page.requests.length === 1);
  expect((await many(5, () => page.get())).map(({ text }) => text)).toEqual(Array(5).fill("second"));
  owner.destroy();
  await hungUp;
});

test("a first visitor who does not read holds up no one", async () => {
  const page = site.page({ headers: FRESH, body: Buffer.alloc(4_000_000) });
  const stalled = await open(page.url);
  expect((await page.get()).body).toHaveLength(4_000_000);
  expect(page.requests).toHaveLength(1);
  stalled.destroy();
});

test.each([
  ["with a length", { "content-length": "1000" }],
  ["chunked", {}],
])("a cut body reaches the client as a failure, and is not stored (%s)", async (_, framing) => {
  const cut = gate();
  const page = site.page(async ({ count }, response) => {
    if (count > 1) return { headers: FRESH, body: "whole" };
    response.writeHead(200, { ...FRESH, ...framing }).write("part");
    await cut.opened;
    response.destroy();
  });
  const response = await open(page.url);
  cut.open();
  await expect(response.toArray()).rejects.toThrow();
  expect((await page.get()).text).toBe("whole");
});

test.each([
  ["with a length", { "content-length": String(6 * 2 ** 20) }],
  ["chunked", {}],
])("a body past the limit is served whole and not stored (%s)", async (_, framing) => {
  const body = Buffer.alloc(6 * 2 ** 20, "0123456");
  const page = site.page(
    (_seen, response) => void response.writeHead(200, { ...FRESH, ...framing }).end(body),
  );
  expect((await page.get()).body.equals(body)).toBe(true);
  const second = await page.get();
  expect([second.body.equals(body), second.detail, page.requests.length]).toEqual([true, "too-large", 2]);
});
