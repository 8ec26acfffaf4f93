// Live changes between real isolates, with the log far away.
import { afterAll, beforeAll, expect, test } from "vitest";
import { cloudflare } from "../../support/cloudflare.ts";
import { startOrigin } from "../../support/origin.ts";
import { rule, under } from "../../support/rules.ts";

const LEASE_MS = 5000;
const [FRA, FRA_TOO, SJC, SJC_NEW] = [0, 1, 2, 3];
const BUSY = [FRA, FRA_TOO, SJC];
let origin;
let network;

beforeAll(async () => {
  origin = await startOrigin((_, response) =>
    response.setHeader("cache-control", "max-age=3600").end("page"),
  );
  network = await cloudflare(
    {
      analytics: { enabled: false },
      live: { enabled: true },
      bans: { auto: { blocks: 4 } },
      lists: { bad: { kind: "ip", items: [] } },
      rules: [rule("block", "ip.src in $bad")],
    },
    { origin: origin.url, isolates: ["FRA", "FRA", "SJC", "SJC"], objectsIn: "apac", distance: 100 },
  );
});
afterAll(() => Promise.all([network.stop(), origin.close()]));

const status = async (isolate, ip, path = "/", method = "POST") =>
  (await network.request(path, { isolate, ip, method })).status;
const everywhere = (ip, path) => Promise.all(BUSY.map((isolate) => status(isolate, ip, path)));
const change = async (path, json, method = "POST") =>
  expect((await network.api(path, { json, method, isolate: FRA })).status).toBe(200);

/** One lease of steady traffic, none of which the cache takes. Resolves to the object calls that it made. */
async function oneLease(method = "POST") {
  await network.usage();
  for (let step = 0; step < 5; step++) {
    await network.idle(LEASE_MS / 5 - 100);
    for (const isolate of BUSY) {
      await status(isolate, "192.0.2.200", "/", method);
      await network.settle();
    }
  }
  return (await network.usage()).objectCalls;
}

test("each kind of change is in force everywhere within one lease, and no request waits for a distant object", async () => {
  await oneLease();
  await change("/bans", { address: "198.51.100.0/24", seconds: 3600 });
  await change("/lists/bad", { add: ["192.0.2.1"] });
  await change("/rules", rule("block", under("/closed")));
  const calls = await oneLease();
  const statuses = [
    await everywhere("198.51.100.7"),
    await everywhere("192.0.2.1"),
    await everywhere("192.0.2.2", "/closed"),
  ];
  expect(statuses.flat()).toEqual(Array(9).fill(403));
  expect(calls.length).toBeGreaterThan(0);
  expect(calls.filter(({ far, waited }) => far && waited)).toEqual([]);
});

test("changes ride on the purge log's own read, once a lease for each data centre", async () => {
  await change("/bans", { address: "192.0.2.3", seconds: 3600 });
  const calls = await oneLease("GET");
  expect(new Set(calls.map(({ binding, method }) => `${binding} ${method}`))).toEqual(
    new Set(["PURGE_LOG changesIn"]),
  );
  expect(calls.length).toBeLessThanOrEqual(4);
  expect(await everywhere("192.0.2.3")).toEqual([403, 403, 403]);
});

test("blocks in several isolates add up to one automatic ban, which reaches the others", async () => {
  for (const isolate of [FRA, FRA_TOO, FRA, FRA_TOO]) await status(isolate, "192.0.2.66", "/.env");
  await network.settle();
  await oneLease();
  expect(await everywhere("192.0.2.66")).toEqual([403, 403, 403]);
});

test("while the log is down the last known state holds, in a new isolate too, and afterwards changes flow again", async () => {
  await network.set({ failing: ["PURGE_LOG"] });
  await oneLease();
  await oneLease();
  expect([...(await everywhere("198.51.100.7")), await status(SJC_NEW, "198.51.100.7")]).toEqual([
    403, 403, 403, 403,
  ]);
  expect(await everywhere("192.0.2.9")).toEqual([200, 200, 200]);
  expect((await network.api("/mode", { method: "PUT", json: { mode: "observe" } })).status).toBe(503);

  await network.set({ failing: [] });
  await change("/mode", { mode: "observe" }, "PUT");
  await oneLease();
  expect(await everywhere("198.51.100.7")).toEqual([200, 200, 200]);
});
