// The engine against servers and links that misbehave. None of these has a WebSocket or sends Server-Timing.
import { afterAll, expect, test } from "vitest";
import { openLink } from "../../../bench/speedtest/link.ts";
import { runSpeedTest } from "../../../speedtest/engine.ts";
import { startOrigin } from "../../support/origin.ts";

const SMALL = { maxBytes: 1_000_000 };
const opened = [];
afterAll(() => Promise.all(opened.splice(0).map((one) => one.close())));

const honest = {
  __down: (_request, response, size) => response.end(Buffer.alloc(size)),
  async __up(request, response) {
    const chunks = await request.toArray().catch(() => []);
    response.end(JSON.stringify({ bytes: Buffer.concat(chunks).length }));
  },
};

/** A server with these handlers in place of honest ones, behind a link of 8/4 Mbit/s. */
async function serverWith(handlers = {}, shape = {}) {
  const origin = await startOrigin(
    (request, response) => {
      const { pathname, searchParams } = new URL(request.url, "http://localhost");
      const handle = { ...honest, ...handlers }[pathname.split("/").at(-1)];
      if (handle) handle(request, response, Number(searchParams.get("bytes")));
      else response.writeHead(404).end();
    },
    { streaming: true },
  );
  const link = await openLink(origin.url, { downMbit: 8, upMbit: 4, roundTripMs: 4, jitterMs: 0, ...shape });
  opened.push(origin, link);
  return { url: link.url, requests: origin.requests };
}

test.concurrent("it pings over HTTP where there is no WebSocket, keeps to its data cap, and stores nothing unasked", async () => {
  const { url, requests } = await serverWith();
  const phases = new Set();
  const result = await runSpeedTest(url, { ...SMALL, onProgress: (_, phase) => phases.add(phase) });
  expect(result).toMatchObject({ status: "complete", problems: [] });
  expect(result.latency).toBeGreaterThan(2);
  expect([...phases]).toEqual(["idle", "download", "upload"]);
  const asked = requests.reduce((total, { url }) => total + Number(/bytes=(\d+)/.exec(url)?.[1] ?? 0), 0);
  expect(asked).toBeLessThanOrEqual(SMALL.maxBytes);
  expect(result.bytes).toBe(asked);
  expect(requests.filter(({ url }) => url.endsWith("/results"))).toEqual([]);
});

test.concurrent("a server that never answers ends at the deadline with nothing measured", async () => {
  const { url } = await serverWith({ __down() {} });
  const result = await runSpeedTest(url, { deadlineMs: 1000 });
  expect(result).toMatchObject({
    status: "failed",
    download: null,
    upload: null,
    latency: null,
    jitter: null,
  });
  expect(result.problems).toEqual([expect.stringMatching(/^Latency: it did not finish within 0\.\d s\.$/)]);
});

test.concurrent("a WebSocket that is never answered does not use up a short deadline", async () => {
  const { url } = await serverWith({ __ping() {} });
  expect(await runSpeedTest(url, { ...SMALL, deadlineMs: 12_000 })).toMatchObject({
    latency: expect.any(Number),
  });
});

test.concurrent("a download that hangs leaves the upload its turn", async () => {
  const { url } = await serverWith({ __down: (_request, response, size) => size === 0 && response.end() });
  const result = await runSpeedTest(url, { ...SMALL, deadlineMs: 12_000 });
  expect(result).toMatchObject({ status: "partial", download: null, ratings: { streaming: null } });
  expect(result.problems[0]).toMatch(/^Download: it did not finish/);
  expect(result.upload).toBeGreaterThan(0);
});

test.concurrent("an upload that hangs ends at the deadline, with the download kept", async () => {
  const { url } = await serverWith({ __up() {} });
  const result = await runSpeedTest(url, { ...SMALL, deadlineMs: 12_000 });
  expect(result).toMatchObject({ status: "partial", upload: null });
  expect(result.download).toBeGreaterThan(0);
});

test.concurrent.each([
  ["answers before it has read the body", "ok"],
  ["counts fewer bytes than were sent", '{"bytes":1}'],
])("an upload is not believed when the server %s", async (_, answer) => {
  const { url } = await serverWith({ __up: (_request, response) => response.end(answer) });
  const result = await runSpeedTest(url, SMALL);
  expect(result).toMatchObject({ status: "partial", upload: null });
  expect(result.problems).toEqual([
    expect.stringMatching(/^Upload: the server did not confirm all 10000 bytes/),
  ]);
});

test.concurrent.each([
  ["is not there", (response) => response.writeHead(404).end(), /no speed test at this address/],
  ["is a sign-in page", (response) => response.end("<h1>Sign in</h1>"), /did not come from a speed test/],
  ["is refused", (response) => response.writeHead(429, { "retry-after": "17" }).end(), /try again in 17 s/],
  ["drops the connection", (response) => response.destroy(), /the connection failed \(.+\)/],
])("a speed test that %s fails with the cause", async (_, answer, cause) => {
  const { url } = await serverWith({ __down: (_request, response) => answer(response) });
  expect(await runSpeedTest(url)).toMatchObject({
    status: "failed",
    problems: [expect.stringMatching(cause)],
  });
});

/** Honest handlers that answer nothing for `ms`, from the first request to `route` for more than 10 KB. */
function frozenFor(route, ms) {
  let thawsAt;
  const delayed = (name) => (request, response, size) => {
    if (name === route && size > 10_000) thawsAt ??= Date.now() + ms;
    setTimeout(() => honest[name](request, response, size), Math.max(0, (thawsAt ?? 0) - Date.now()));
  };
  return { __down: delayed("__down"), __up: delayed("__up") };
}

test.concurrent.each([
  ["download", "__down"],
  ["upload", "__up"],
])("a %s that stalls and comes back is reported, and not stored", async (direction, route) => {
  const { url, requests } = await serverWith(frozenFor(route, 9000));
  const result = await runSpeedTest(url, { maxBytes: 6_000_000, store: true });
  expect(result).toMatchObject({ status: "partial", problems: [expect.stringMatching(/stalled/)] });
  expect(result.problems[0].toLowerCase()).toMatch(new RegExp(`^${direction}:`));
  expect(result.mayBeLow).toContain(direction);
  expect(result.samples.filter(({ phase, bytes }) => phase === direction && bytes > 10_000)).toEqual([]);
  expect(requests.filter(({ url }) => url.endsWith("/results"))).toEqual([]);
});

test.concurrent("a link of 100 kbit/s is slow, and has not stalled", async () => {
  const { url } = await serverWith({}, { downMbit: 0.1, upMbit: 0.1 });
  const result = await runSpeedTest(url, { deadlineMs: 20_000 });
  expect(result.problems.join()).not.toContain("stalled");
  expect(result.download).toBeGreaterThan(50_000);
});

test.concurrent("a test that is refused asks for no more", async () => {
  const refuse = (_request, response, size) => response.writeHead(size > 0 ? 429 : 200).end();
  const { url, requests } = await serverWith({ __down: refuse });
  expect((await runSpeedTest(url)).problems).toEqual([
    expect.stringMatching(/^Download: .*try again in 60 s/),
  ]);
  expect(requests.filter(({ method }) => method === "POST")).toEqual([]);
});

test.concurrent("cancelling keeps what was measured, and stores nothing", async () => {
  const { url, requests } = await serverWith();
  const controller = new AbortController();
  const onProgress = ({ download }) => download && controller.abort();
  const result = await runSpeedTest(url, { signal: controller.signal, onProgress, store: true });
  expect(result).toMatchObject({ status: "cancelled", upload: null, problems: [], mayBeLow: ["download"] });
  expect(result.download).toBeGreaterThan(0);
  expect(requests.filter(({ method }) => method === "POST")).toEqual([]);
});

test.concurrent.each([
  ["ftp://127.0.0.1", {}, /must start with http/],
  ["http://127.0.0.1", { maxBytes: Number.NaN }, /maxBytes/],
  ["http://127.0.0.1", { deadlineMs: 0 }, /deadlineMs/],
])("%s with %j is refused", (url, options, message) =>
  expect(runSpeedTest(url, options)).rejects.toThrow(message),
);

// Sleeping cannot make a link faster, so these lower bounds hold on a busy machine too.
test.concurrent.each([
  [{ downMbit: 8 }, 200],
  [{ downMbit: 1000, roundTripMs: 50, slowStart: true }, 4 * 50],
])("the link %j needs at least %d ms for 200 KB", async (shape, ms) => {
  const { url } = await serverWith({}, shape);
  const start = performance.now();
  const body = await (await fetch(`${url}/__down?bytes=200000`)).arrayBuffer();
  expect(body.byteLength).toBe(200_000);
  expect(performance.now() - start).toBeGreaterThan(ms);
});
