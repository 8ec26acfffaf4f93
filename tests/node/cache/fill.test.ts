import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { FRESH, gate, useSite } from "../../support/site.ts";
import { sleep, until } from "../../support/wait.ts";

const site = useSite({ cache: { collapse_timeout: 60 } });
const impatient = useSite({ cache: { collapse_timeout: 0.5, max_object_mb: 12, memory_mb: 0 } });
const tiered = useSite({ cache: { collapse_timeout: 60, tiered: "regional" } });
const MB = 2 ** 20;
const BYTES = randomBytes(16 * MB);
const FRAMINGS = ["with a length", "chunked"];
let folders = 0;

/** A client that reads only when it is told to. */
async function open(url, headers) {
  const [response] = await once(get(url, { agent: false, headers }), "response");
  const pieces = response[Symbol.asyncIterator]();
  const got = [];
  let length = 0;
  async function read(least = Number.POSITIVE_INFINITY) {
    while (length < least) {
      const { done, value } = await pieces.next();
      if (done) break;
      got.push(value);
      length += value.length;
    }
    return Buffer.concat(got);
  }
  return { response, read, status: response.headers["cache-status"] };
}

/** A file whose first answer stops after `first` bytes, until `release`. Later answers are whole, unless `later` gives one. */
function heldFile(on, body, first, { framing = FRAMINGS[0], folder = `held-${folders++}`, later } = {}) {
  const rest = gate();
  const headers = { ...FRESH, ...(framing === FRAMINGS[0] && { "content-length": body.length }) };
  const answer = async (seen, response) => {
    if (seen.count > 1) return later?.(seen) ?? void response.writeHead(200, headers).end(body);
    response.writeHead(200, headers).write(body.subarray(0, first));
    if ((await rest.opened) === "cut") response.destroy();
    else response.end(body.subarray(first));
  };
  return { ...on.page(answer, { folder }), release: rest.open };
}

const isWhole = async (client, body) => (await client.read()).equals(body);
const gaveUp = (on) => on.merlon.logs().filter(({ cause }) => cause?.startsWith("gave up"));

describe.each([
  ["no upper tier", site],
  ["an upper tier", tiered],
])("with %s", (_, on) => {
  test.each(FRAMINGS)(
    "waiters stream from a fill in progress, and outlive its first client (%s)",
    async (framing) => {
      const body = BYTES.subarray(0, 3 * MB);
      const file = heldFile(on, body, 2 * MB, { framing });
      const first = await open(file.url);
      const waiters = await Promise.all([open(file.url), open(file.url)]);
      for (const waiter of waiters) expect((await waiter.read(2 * MB)).length).toBe(2 * MB);
      first.response.socket.resetAndDestroy();
      file.release();
      expect(await Promise.all(waiters.map((waiter) => isWhole(waiter, body)))).toEqual([true, true]);
      expect([first.status.includes("stored"), waiters[0].status]).toEqual([
        framing === FRAMINGS[0],
        expect.stringContaining("collapsed"),
      ]);
      expect([(await file.get()).body.equals(body), file.requests.length]).toEqual([true, 1]);
    },
  );
});

test("large files from a quick origin are stored one after another, through the upper tier too", async () => {
  const body = BYTES.subarray(0, 2 * MB);
  for (let files = 0; files < 3; files++) {
    const page = tiered.page({ headers: FRESH, body }, { folder: "quick" });
    const [miss, hit] = [await page.get(), await page.get()];
    expect(miss.cacheStatus).toBe(
      "Merlon-Upper; fwd=uri-miss; stored; detail=cold, Merlon; fwd=uri-miss; stored; detail=cold",
    );
    expect([miss.body.equals(body), hit.body.equals(body), page.requests.length]).toEqual([true, true, 1]);
  }
});

test("a body that breaks off on its way straight to the store keeps no other out of it", async () => {
  const body = BYTES.subarray(0, 2 * MB);
  for (let files = 0; files < 2; files++)
    await site.page({ headers: FRESH, body }, { folder: "breaks" }).get();
  const broken = heldFile(site, body, MB, { folder: "breaks", later: () => ({ status: 500 }) });
  const client = await open(broken.url);
  broken.release("cut");
  await expect(client.read()).rejects.toThrow();
  const next = site.page({ headers: FRESH, body }, { folder: "another" });
  expect([(await next.get()).detail, (await next.get()).body.equals(body)]).toEqual(["cold", true]);
  expect(next.requests.length).toBe(1);
});

test.each([
  { "cache-control": "private" },
  { "cache-control": "no-store" },
  { ...FRESH, "set-cookie": "a=1" },
])("a shared answer that breaks off is not finished from a personal one (%o)", async (headers) => {
  const later = () => ({ headers, body: "Hello, Alice" });
  const file = heldFile(site, Buffer.from("Hello, guest"), 7, { later });
  const first = await open(file.url);
  const waiter = await open(file.url, { cookie: "session=alice" });
  await waiter.read(7);
  file.release("cut");
  await Promise.all([first, waiter].map((client) => expect(client.read()).rejects.toThrow()));
  expect(file.requests.length).toBe(2);
});

test("a first client that resets before the origin answers costs the others nothing", async () => {
  const answer = gate();
  const page = site.page(() => answer.opened.then(() => ({ headers: FRESH })));
  const first = get(page.url, { agent: false }).on("error", () => undefined);
  await until(() => page.requests.length === 1);
  const waiter = page.get();
  first.socket.resetAndDestroy();
  await sleep(100);
  answer.open();
  expect((await waiter).text).toBe("1");
});

test("a range of a fill in progress comes from it, or from the origin if it lies ahead", async () => {
  const body = BYTES.subarray(0, 3 * MB);
  const later = () => ({
    status: 206,
    headers: { ...FRESH, "content-range": `bytes ${body.length - 4}-${body.length - 1}/${body.length}` },
    body: body.subarray(-4),
  });
  const file = heldFile(site, body, MB, { later });
  const first = await open(file.url);
  await first.read(MB);
  expect(await file.get({ range: "bytes=1000-1003" })).toMatchObject({
    status: 206,
    detail: "waited",
    body: body.subarray(1000, 1004),
  });
  expect(await file.get({ range: "bytes=-4" })).toMatchObject({
    status: 206,
    detail: "range",
    body: body.subarray(-4),
  });
  file.release();
  expect([await isWhole(first, body), file.requests.length]).toEqual([true, 2]);
});

test("a video can be sought, though the origin knows no ranges and has each use revalidated", async () => {
  const body = BYTES.subarray(0, 2 * MB);
  const headers = { "cache-control": "public, max-age=0", etag: '"v1"' };
  const page = site.page((seen) =>
    seen.headers["if-none-match"] ? { status: 304, headers } : { headers, body },
  );
  const part = (start) => page.get({ range: `bytes=${start}-${start + 9}` });
  expect(await part(MB)).toMatchObject({ status: 206, body: body.subarray(MB, MB + 10) });
  await until(async () => (await part(0)).detail === "ttl");
  for (const start of [1_900_000, 7])
    expect(await part(start)).toMatchObject({
      status: 206,
      detail: "ttl",
      body: body.subarray(start, start + 10),
    });
  expect((await part(3 * MB)).status).toBe(416);
});

test("a purge during a fill gives later clients a new one, which they share", async () => {
  const body = BYTES.subarray(0, 2 * MB);
  const file = heldFile(site, body, MB, {
    later: () => sleep(100).then(() => ({ headers: FRESH, body: "new" })),
  });
  const first = await open(file.url);
  await site.purge({ files: [file.url] });
  expect((await Promise.all([file.get(), file.get()])).map(({ text }) => text)).toEqual(["new", "new"]);
  file.release();
  expect([await isWhole(first, body), (await file.get()).text, file.requests.length]).toEqual([
    true,
    "new",
    2,
  ]);
});

describe("the budget", () => {
  const detailOfNew = async (length) => {
    const page = site.page(
      { headers: FRESH, body: BYTES.subarray(0, length) },
      { folder: `new-${folders++}` },
    );
    const { body, cacheStatus } = await page.get();
    expect(body.length).toBe(length);
    return cacheStatus.replace("Merlon; fwd=uri-miss; ", "");
  };

  test("is held by slow origins, but not against small files, and never by slow clients", async () => {
    const files = [heldFile(site, BYTES, MB), heldFile(site, BYTES, MB)];
    const stalled = await Promise.all(files.map(({ url }) => open(url)));
    expect([await detailOfNew(2 * MB), await detailOfNew(300_000)]).toEqual([
      "detail=busy",
      "stored; detail=cold",
    ]);
    await until(() => gaveUp(site).length > 0);
    for (const file of files) file.release();
    await until(async () => (await detailOfNew(16 * MB)) === "stored; detail=cold", { every: 200 });
    // What they have yet to read now comes from the store, even if the file is replaced there.
    await sleep(400);
    await site.purge({ files: [files[0].url] });
    await files[0].get();
    expect(await Promise.all(stalled.map((client) => isWhole(client, BYTES)))).toEqual([true, true]);
    expect(files.map(({ requests }) => requests.length)).toEqual([2, 1]);
  });
});

describe("when a fill fails its clients", () => {
  const body = BYTES.subarray(0, 2 * MB);
  const other = () => ({ headers: FRESH, body: BYTES.subarray(1, 2 * MB + 1) });

  test.each(["cut", undefined])("a waiter goes on from a fetch of its own (%s)", async (ending) => {
    const file = heldFile(impatient, body, MB);
    const [first, waiter] = [await open(file.url), await open(file.url)];
    await waiter.read(MB);
    if (ending) file.release(ending);
    expect(await isWhole(waiter, body)).toBe(true);
    file.release("cut");
    await expect(first.read()).rejects.toThrow();
  });

  test("a waiter is never given parts of two different answers", async () => {
    const file = heldFile(site, body, MB, { later: other });
    const [, waiter] = [await open(file.url), await open(file.url)];
    await waiter.read(MB);
    file.release("cut");
    await expect(waiter.read()).rejects.toThrow();
  });

  test("a waiter whose own fetch differs goes on waiting for an origin that is only slow", async () => {
    const file = heldFile(impatient, body, MB, { later: other });
    const [, waiter] = [await open(file.url), await open(file.url)];
    const reading = waiter.read();
    await until(() => file.requests.length === 2);
    file.release();
    expect((await reading).equals(body)).toBe(true);
  });

  test("a body that outgrows the limit reaches a slow first client and a waiter whole", async () => {
    const file = heldFile(impatient, BYTES, 100_000, { framing: "chunked" });
    const [first, waiter] = [await open(file.url), await open(file.url)];
    file.release();
    expect(await isWhole(waiter, BYTES)).toBe(true);
    await sleep(400);
    expect([await isWhole(first, BYTES), first.status.includes("stored")]).toEqual([true, false]);
    expect((await file.get()).detail).toBe("too-large");
  });

  test("a body that was expected at once, and stalls on its way to the store, is fetched again", async () => {
    const quick = impatient.page({ headers: FRESH, body }, { folder: "quick" });
    await quick.get();
    const file = heldFile(impatient, body, MB, { folder: "quick" });
    const client = await open(file.url);
    // On a busy machine the first file may not have been quick, and then this one is streamed.
    const release = setTimeout(file.release, 5000);
    expect(await isWhole(client, body)).toBe(true);
    clearTimeout(release);
    file.release();
  });
});

test.each([
  ["cut short", 2 * MB, {}, (path) => truncateSync(path, MB)],
  [
    "cut short, and asked for past its new end",
    2 * MB,
    { range: "bytes=-10" },
    (path) => truncateSync(path, MB),
  ],
  ["small and cut short", 50_000, {}, (path) => truncateSync(path, 40_000)],
  [
    "small and zeroed at its end",
    50_000,
    {},
    (path) => writeFileSync(path, readFileSync(path).fill(0, 40_000)),
  ],
  ["grown", 2 * MB, {}, (path) => writeFileSync(path, "more", { flag: "a" })],
  ["empty", 2 * MB, {}, (path) => truncateSync(path, 0)],
  [
    "garbled in its head",
    50_000,
    {},
    (path) => writeFileSync(path, readFileSync(path, "latin1").replace('"urls":', '"urls"?'), "latin1"),
  ],
])("a copy that is %s heals", async (_, length, headers, damage) => {
  const body = BYTES.subarray(0, length);
  const page = impatient.page({ headers: FRESH, body });
  await until(async () => (await page.get()).detail === "local");
  const paths = readdirSync(join(impatient.merlon.folder, "cache"), { recursive: true, withFileTypes: true })
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter(
      (path) =>
        statSync(path, { throwIfNoEntry: false })?.size > length &&
        readFileSync(path).subarray(0, 1000).includes(`${page.path}?`),
    );
  expect(paths).toHaveLength(1);
  damage(paths[0]);
  const expected = headers.range ? body.subarray(-10) : body;
  expect((await page.get(headers)).body.equals(expected)).toBe(true);
  const healed = await until(async () => {
    const response = await page.get(headers);
    return response.detail === "local" && response;
  });
  expect([healed.body.equals(expected), page.requests.length]).toEqual([true, 2]);
});
