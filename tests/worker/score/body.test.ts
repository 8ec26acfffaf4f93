import * as fc from "fast-check";
import * as v from "valibot";
import { expect, onTestFinished, test, vi } from "vitest";
import { wafSchema } from "../../../worker/config/waf.ts";
import { createBodyInspector } from "../../../worker/firewall/body.ts";
import { BodyBudget, newLease } from "../../../worker/firewall/body-budget.ts";
import { pipeBody } from "../../../worker/http/resumed-body.ts";
import { edgeWith } from "../../support/edge.ts";
import { captureLogs } from "../../support/logs.ts";

const PREFIX = 128 * 1024;
const ATTACK = JSON.stringify({ q: "1' union select name from users--" });
const utf8 = (text) => new TextEncoder().encode(text);
const bytesOf = async (body) => new Uint8Array(await new Response(body).arrayBuffer());
const compress = (bytes, format = "gzip") =>
  bytesOf(new Response(bytes).body.pipeThrough(new CompressionStream(format)));
const utf16le = (text) =>
  new Uint8Array(Uint16Array.from(text, (character) => character.charCodeAt(0)).buffer);
const utf16be = (text) => utf16le(text).map((_, at, bytes) => bytes[at ^ 1]);
const isSame = (a, b) => a.length === b.length && a.every((byte, at) => byte === b[at]);

function noise(length) {
  let state = length;
  return new Uint8Array(length).map(() => {
    state = Math.imul(state, 1664525) + 1013904223;
    return state >>> 24;
  });
}

function inspect(
  body,
  { headers = {}, mayRefuse = true, readsLater, budget = new BodyBudget(1 << 24), ...waf } = {},
) {
  const stream = body instanceof ReadableStream ? body : new Response(body).body;
  return createBodyInspector(v.parse(wafSchema, waf), { budget, readsLater })(
    stream,
    new Headers(headers),
    mayRefuse,
  );
}

/** A body that has sent `start`, and sends more only when told. */
function stalled(start, isWhole = false) {
  let controller: ReadableStreamDefaultController;
  const body = new ReadableStream({
    start(given) {
      controller = given;
      controller.enqueue(utf8(start));
      if (isWhole) controller.close();
    },
  });
  return { body, controller };
}

test("any body, in any chunks, is forwarded whole and inspected up to the prefix", async () => {
  const lengths = fc.oneof(fc.nat(300_000), fc.constantFrom(0, PREFIX - 1, PREFIX, PREFIX + 1));
  const chunks = fc.array(fc.integer({ min: 200, max: 150_000 }), { minLength: 1 });
  const property = fc.asyncProperty(lengths, chunks, fc.boolean(), async (length, sizes, isDeclared) => {
    const sent = new Uint8Array(length).map((_, at) => 1 + (at % 251));
    let [at, index] = [0, 0];
    const body = new ReadableStream({
      pull(controller) {
        if (at >= length) return controller.close();
        const size = sizes[index++ % sizes.length];
        controller.enqueue(sent.slice(at, at + size));
        at += size;
      },
    });
    const budget = new BodyBudget(1 << 20);
    const headers = isDeclared ? { "content-length": `${length}` } : {};
    const { inspected, forward, release } = await inspect(body, { headers, budget });
    expect(isSame(inspected.prefix, sent.subarray(0, PREFIX))).toBe(true);
    expect([inspected.truncated, inspected.inspected]).toEqual([length > PREFIX, true]);
    if (isDeclared || length <= PREFIX) expect(inspected.size).toBe(length);
    expect(isSame(await bytesOf(forward), sent)).toBe(true);
    release();
    expect(budget.held).toBe(0);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test.for([
  ["gzip", () => compress(utf8(ATTACK)), { "content-encoding": "gzip" }],
  ["deflate", () => compress(utf8(ATTACK), "deflate"), { "content-encoding": "Deflate" }],
  ["UTF-16LE", () => utf16le(ATTACK), {}],
  ["UTF-16BE with a byte-order mark", () => utf16be(`\ufeff${ATTACK}`), {}],
  ["gzipped UTF-16", () => compress(utf16le(ATTACK)), { "content-encoding": "gzip" }],
  ["plain text that claims to be gzip", () => utf8(ATTACK), { "content-encoding": "gzip" }],
  [
    "plain text that claims to be UTF-16",
    () => utf8(ATTACK),
    { "content-type": "application/json; charset=utf-16" },
  ],
  ["plain text behind a byte-order mark", () => Uint8Array.of(0xff, 0xfe, ...utf8(ATTACK)), {}],
])("an attack in %s is blocked", async ([, body, headers]) => {
  captureLogs();
  expect(
    await edgeWith({ waf: { managed: false } }).status("/", { method: "POST", headers, body: await body() }),
  ).toBe(403);
});

test("a compression bomb is decoded only as far as the prefix, and forwarded as sent", async () => {
  const bomb = await compress(new Uint8Array(20_000_000).fill(97));
  const { inspected, forward } = await inspect(bomb, { headers: { "content-encoding": "gzip" } });
  expect([inspected.prefix.length, inspected.truncated, inspected.inspected]).toEqual([PREFIX, true, true]);
  expect(isSame(forward, bomb)).toBe(true);
});

test("gzip that runs past the prefix is decoded as far as it was read", async () => {
  const text = noise(200_000);
  const { inspected } = await inspect(await compress(text), { headers: { "content-encoding": "gzip" } });
  expect([inspected.truncated, inspected.inspected]).toEqual([true, true]);
  expect(inspected.prefix.length).toBeGreaterThan(100_000);
  expect(isSame(inspected.prefix, text.subarray(0, inspected.prefix.length))).toBe(true);
});

test.for([
  ["an unknown coding", () => noise(99), { "content-encoding": "br" }],
  ["two codings", async () => compress(await compress(utf8(ATTACK))), { "content-encoding": "gzip, gzip" }],
  ["corrupt gzip", () => noise(99), { "content-encoding": "gzip" }],
  [
    "gzip that stops short",
    async () => (await compress(noise(999))).slice(0, 500),
    { "content-encoding": "gzip" },
  ],
  [
    "a second gzip member",
    async () => Uint8Array.of(...(await compress(utf8("a"))), ...(await compress(utf8(ATTACK)))),
    { "content-encoding": "gzip" },
  ],
  ["EBCDIC", () => noise(99), { "content-type": "text/plain; charset=IBM037" }],
  ["UTF-32", () => new Uint8Array(Uint32Array.from(utf8(ATTACK)).buffer), {}],
])("%s is marked as not inspected", async ([, body, headers]) => {
  expect((await inspect(await body(), { headers })).inspected.inspected).toBe(false);
});

test("a slow body gets 408, and a broken one 400", async () => {
  const budget = new BodyBudget(1000);
  expect(await inspect(stalled("a").body, { body_timeout_ms: 100, budget })).toMatchObject({ refused: 408 });
  const { body, controller } = stalled("a");
  const reading = inspect(body, { budget });
  controller.error(new Error("gone"));
  expect(await reading).toMatchObject({ refused: 400 });
  expect(budget.held).toBe(0);
});

test("a full budget gives 503 until a request releases its share", async () => {
  const budget = new BodyBudget(1000);
  const first = await inspect(noise(600), { budget });
  expect(await inspect(noise(600), { budget })).toMatchObject({ refused: 503 });
  first.release();
  first.release();
  expect(await inspect(noise(600), { budget })).not.toHaveProperty("refused");
  expect(budget.held).toBe(600);
});

test("the share of a request that vanished comes back, and is charged again if it had not", () => {
  const [budget, late] = [new BodyBudget(1000), newLease()];
  expect(budget.take(late, 900, 0)).toBe(true);
  expect(budget.take(newLease(), 900, 2499)).toBe(false);
  expect(budget.take(newLease(), 900, 2500)).toBe(true);
  budget.renew(late, 2600);
  expect(budget.held).toBe(1800);
});

function useFakeTimers() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
}
const UPLOAD = { "content-length": "3000000" };

test("a body is charged for as long as its request lives, however slow the origin", async () => {
  useFakeTimers();
  const budget = new BodyBudget(1000);
  const first = await inspect(stalled("a".repeat(600), true).body, { budget });
  await vi.advanceTimersByTimeAsync(600_000);
  expect(await inspect(stalled("a".repeat(600), true).body, { budget })).toMatchObject({ refused: 503 });
  first.release();
  expect([budget.held, vi.getTimerCount()]).toEqual([0, 0]);
});

test("a form displaces the largest body that is still arriving, which gets 408", async () => {
  useFakeTimers();
  const budget = new BodyBudget(1000);
  const [small, large] = [stalled("a".repeat(200)), stalled("a".repeat(600))];
  const waiting = [small, large].map(({ body }) => inspect(body, { budget }));
  await vi.advanceTimersByTimeAsync(0);
  expect(await inspect(stalled("a".repeat(500), true).body, { budget })).not.toHaveProperty("refused");
  small.controller.close();
  await vi.advanceTimersByTimeAsync(1000);
  expect((await Promise.all(waiting)).map(({ refused }) => refused)).toEqual([undefined, 408]);
  expect(budget.held).toBe(700);
});

test("an upload displaces only one that has stalled, and leaves room for forms", async () => {
  useFakeTimers();
  const options = { budget: new BodyBudget(1000), headers: UPLOAD };
  const upload = (length) => inspect(stalled("a".repeat(length)).body, options);
  expect(await upload(900)).toMatchObject({ refused: 503 });
  const first = upload(600);
  await vi.advanceTimersByTimeAsync(999);
  expect(await upload(600)).toMatchObject({ refused: 503 });
  await vi.advanceTimersByTimeAsync(1);
  upload(500);
  await vi.advanceTimersByTimeAsync(1000);
  expect([(await first).refused, options.budget.held]).toEqual([408, 500]);
});

test("a body that may not be refused is never displaced", async () => {
  useFakeTimers();
  const [budget, { body, controller }] = [new BodyBudget(1000), stalled("a".repeat(600))];
  const observed = inspect(body, { budget, mayRefuse: false });
  await vi.advanceTimersByTimeAsync(5000);
  expect(await inspect(stalled("a".repeat(600), true).body, { budget })).toMatchObject({ refused: 503 });
  controller.close();
  expect((await observed).forward).toHaveLength(600);
});

test.for([
  [false, 0],
  [true, PREFIX],
])("with readsLater %s, an upload that the origin is taking holds %i bytes", async ([readsLater, held]) => {
  const [budget, { body, controller }] = [new BodyBudget(1 << 20), stalled("a".repeat(PREFIX + 1))];
  const { inspected, forward, release } = await inspect(body, { budget, readsLater });
  const { readable, writable } = new IdentityTransformStream();
  const piped = pipeBody(forward, writable);
  const reader = readable.getReader();
  controller.enqueue(utf8("b"));
  for (let length = 0; length < PREFIX + 2; ) length += (await reader.read()).value.length;
  expect([inspected.prefix.length, budget.held]).toEqual([held, held && held + 1]);
  controller.close();
  await Promise.all([piped, reader.read()]);
  release();
});

test("a response rule still reads the body of a long upload", async () => {
  const rules = [
    {
      phase: "http_response_headers_transform",
      expression: 'starts_with(http.request.body.raw, "kind=photo")',
      action: "rewrite",
      action_parameters: { headers: { "x-kind": { operation: "set", value: "photo" } } },
    },
  ];
  const body = `kind=photo&data=${"a".repeat(300_000)}`;
  const response = await edgeWith({ rules }).fetch("/", { method: "POST", body });
  await response.arrayBuffer();
  expect(response.headers.get("x-kind")).toBe("photo");
});

test.for([
  ["a deadline", { body_timeout_ms: 100 }],
  ["a full budget", { budget: new BodyBudget(1) }],
])("where it may not refuse, %s loses no byte", async ([, options]) => {
  const { body, controller } = stalled("first ");
  const { inspected, forward } = await inspect(body, { ...options, mayRefuse: false });
  controller.enqueue(utf8("second"));
  controller.close();
  expect(inspected.inspected).toBe(false);
  expect(await new Response(forward).text()).toBe("first second");
});

test.for([
  ["gzip", () => compress(new Uint8Array(100_000).fill(97)), { "content-encoding": "gzip" }, 100_000],
  ["a few bytes of gzip", () => compress(utf8("a=1")), { "content-encoding": "gzip" }, 3],
  ["UTF-16", () => utf16le("a".repeat(1000)), {}, 1000],
])("%s is charged for all that it holds, and holds no more", async ([, make, headers, decodedLength]) => {
  const [budget, sent] = [new BodyBudget(1 << 20), await make()];
  const { inspected } = await inspect(sent, { headers, budget });
  expect([inspected.prefix.buffer.byteLength, budget.held]).toEqual([
    decodedLength,
    sent.length + decodedLength,
  ]);
});

test("gzip that would not fit once decoded is refused, or passed on unread", async () => {
  const [bomb, headers] = [await compress(new Uint8Array(100_000).fill(97)), { "content-encoding": "gzip" }];
  const budget = new BodyBudget(50_000);
  expect(await inspect(bomb, { headers, budget })).toMatchObject({ refused: 503 });
  expect(budget.held).toBe(0);
  expect((await inspect(bomb, { headers, budget, mayRefuse: false })).inspected.inspected).toBe(false);
});

test("a body's share is held until the origin has answered", async () => {
  const release = vi.spyOn(BodyBudget.prototype, "release");
  onTestFinished(() => release.mockRestore());
  let releasedBeforeOrigin;
  const onOriginRequest = () => {
    releasedBeforeOrigin = release.mock.calls.length;
  };
  await edgeWith({}, { hooks: { onOriginRequest } }).status("/", { method: "POST", body: "a=1" });
  expect([releasedBeforeOrigin, release.mock.calls.length]).toEqual([0, 1]);
});

test("a body that its request holds twice is charged twice", async () => {
  const budget = new BodyBudget(1000);
  const inspector = createBodyInspector(v.parse(wafSchema, {}), { budget });
  await inspector(stalled("a".repeat(300), true).body, new Headers(), true, 2);
  expect(budget.held).toBe(600);
});
