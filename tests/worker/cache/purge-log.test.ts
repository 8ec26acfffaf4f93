import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Lease } from "../../../worker/cache/purge/lease.ts";
import { Log } from "../../../worker/cache/purge/log.ts";
import { PurgeLog } from "../../../worker/cache/purge/log-object.ts";
import { cacheApiStore } from "../../../worker/cache/storage/store.ts";
import { reply } from "../../support/edge.ts";
import { isolate, LEASE, watched } from "../../support/isolates.ts";
import { sleep } from "../../support/wait.ts";

const SYDNEY = { cf: { latitude: "-33.9", longitude: "151.2" } };
const primary = () => env.PURGE_LOG.getByName("log");
const pastLease = () => sleep(LEASE * 1000 + 20);

test("a miss, an expired copy and an uncacheable request are answered while the log says nothing", async () => {
  const silent = { getByName: () => ({ changesIn: () => new Promise(() => undefined) }) };
  const edge = isolate({ variables: { PURGE_LOG: silent } });
  const degraded = vi.spyOn(console, "log");
  const expired = { "cache-control": "max-age=1", age: "5", etag: '"v"' };
  const details = [];
  for (const [path, headers] of [
    ["/a", expired],
    ["/a", expired],
    ["/b", { "cache-control": "private" }],
  ]) {
    const response = await edge.fetch(path, { headers: reply({ body: "page", headers }) });
    expect(await response.text()).toBe("page");
    details.push(response.headers.get("cache-status").split("detail=")[1]);
  }
  // Had any of them waited, the read's deadline would have passed and been logged.
  expect([details, degraded.mock.calls]).toEqual([["cold", "ttl", "private"], []]);
  degraded.mockRestore();
});

test("a hit after a quiet spell asks its own region alone, and a purge made elsewhere holds there", async () => {
  const log = watched(env.PURGE_LOG);
  const sydney = isolate({ variables: { PURGE_LOG: log } });
  await sydney.get("/a", "old", SYDNEY);
  await pastLease();
  const asked = vi.spyOn(PurgeLog.prototype, "changes");
  expect((await sydney.get("/a", "new", SYDNEY)).text).toBe("old");
  expect([log.names, asked.mock.calls]).toEqual([["replica oc", "replica oc"], []]);
  expect(await isolate().purge({ hosts: [sydney.host] })).toBe(200);
  expect(asked).toHaveBeenCalled();
  asked.mockRestore();
  expect((await sydney.get("/a", "new", SYDNEY)).text).toBe("new");
});

test("a fill that never saw the log does not outlive a purge that came while it was under way", async () => {
  const edge = isolate();
  const slow = edge.fetch("/a", {
    headers: reply({ body: "old", delay: 700, headers: { "cache-control": "max-age=3600" } }),
  });
  await sleep(50);
  await isolate().purge({ hosts: [edge.host] });
  await (await slow).text();
  await edge.settle();
  expect((await edge.get("/a", "new")).text).toBe("new");
});

test("a 304 does not carry a body past a purge that its isolate has yet to hear of", async () => {
  const edge = isolate({ cache: { purge_lease: 25 } });
  await edge.get("/a", "old", { headers: { age: "4000", etag: '"v"' } });
  await primary().append([["host", edge.host]], false);
  const now = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 15_000);
  await edge.status("/a", { headers: reply({ status: 304, headers: { "cache-control": "max-age=3600" } }) });
  await edge.settle();
  now.mockReturnValue(Date.now() + 15_000);
  expect((await edge.get("/a", "new")).text).toBe("new");
  now.mockRestore();
});

test("a purge fails while a region cannot be told, and reaches that region later", async () => {
  const sydney = isolate();
  await sydney.get("/a", "old", SYDNEY);
  const down = vi.spyOn(PurgeLog.prototype, "catchUp").mockRejectedValue(new Error("overloaded"));
  expect(await isolate().purge({ hosts: [sydney.host] })).toBe(503);
  down.mockRestore();
  await runDurableObjectAlarm(primary());
  await pastLease();
  expect((await sydney.get("/a", "new", SYDNEY)).text).toBe("new");
});

test("an object that wakes reads a few rows, however long its log is", async () => {
  await runInDurableObject(env.PURGE_LOG.getByName("long"), async (log, state) => {
    let seq;
    for (let n = 0; n < 60; n++) ({ seq } = await log.append([["tag", `tag-${n}`]], false));
    const exec = vi.spyOn(state.storage.sql, "exec");
    expect(new PurgeLog(state, env).changes({ purges: seq, live: 0 })).toEqual({});
    expect(exec.mock.results.reduce((rows, { value }) => rows + value.rowsRead, 0)).toBeLessThan(8);
    expect(log.changes({ purges: seq - 1, live: 0 }).purges.records).toEqual([[seq, "0 tag tag-59", null]]);
    expect(log.changes({ purges: 0, live: 0 }).purges.records).toHaveLength(60);
  });
});

test("live changes reach an isolate with the purge log's read, and racing updates all count", async () => {
  const [writer, rival, reader] = Array.from({ length: 3 }, () => new Lease(LEASE, cacheApiStore));
  const increment = (lease) =>
    lease.update(env, "live", ({ records }) => [
      ["count", String(Number(records.get("count")?.[2] ?? 0) + 1)],
    ]);
  await Promise.all([increment(writer), increment(rival), increment(writer)]);
  const heard = [];
  reader.listen("live", (records) => heard.push(...records.map(([, key, value]) => [key, value])));
  const log = watched(env.PURGE_LOG);
  await reader.refresh({
    env: { PURGE_LOG: log },
    facts: { host: "live.example" },
    ctx: { waitUntil: () => undefined },
  });
  expect([heard, log.names.length]).toEqual([[["count", "3"]], 1]);
});

test("a reader that catches up at any moments ends with the writer's records", () => {
  const edit = fc.tuple(fc.constantFrom(..."abcdef"), fc.option(fc.constantFrom("x", "y"), { freq: 2 }));
  const step = fc.record({
    edits: fc.array(edit, { maxLength: 3 }),
    forget: fc.boolean(),
    reads: fc.boolean(),
  });
  const property = fc.property(fc.array(step), (steps) => {
    const [writer, reader] = [new Log(), new Log()];
    for (const { edits, forget, reads } of steps) {
      writer.write({ name: "live", edits, forget }, 0);
      if (reads) reader.apply(writer.since(reader.seq));
    }
    reader.apply(writer.since(reader.seq));
    expect(reader.records).toEqual(writer.records);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a log that is full of values refuses more", () => {
  const edits = Array.from({ length: 12_289 }, (_, n) => [String(n), "value"]);
  expect(() => new Log().write({ name: "live", edits }, 0)).toThrow("the log is full");
});
