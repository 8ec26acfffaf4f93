import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SqliteStore } from "../../../worker/cache/storage/sqlite.ts";
import { cacheApiStore } from "../../../worker/cache/storage/store.ts";
import { ORIGIN } from "../../support/edge.ts";
import { isolate, watched } from "../../support/isolates.ts";
import { until } from "../../support/wait.ts";

const PARIS = { cf: { latitude: "48.9", longitude: "2.4" } };
const SYDNEY = { cf: { latitude: "-33.9", longitude: "151.2" } };

// With a Cache API that keeps nothing, each edge is a data centre of its own.
beforeEach(() => void vi.spyOn(cacheApiStore, "write").mockResolvedValue());
afterEach(() => vi.restoreAllMocks());

function network(tiered, config = {}) {
  const site = `s${crypto.randomUUID().slice(0, 8)}`;
  return () => isolate({ cache: { tiered }, site, ...config });
}

test("data centres in one region share a copy, and its age goes on counting", async () => {
  const dataCentre = network("regional");
  await dataCentre().get("/a", "first", { ...PARIS, headers: { age: "1000" } });
  const shared = await dataCentre().get("/a", "second", PARIS);
  expect(shared).toMatchObject({
    text: "first",
    status: "Merlon-Upper; hit; detail=memory, Merlon; fwd=uri-miss; stored; detail=upper",
  });
  expect(shared.age).toBeGreaterThanOrEqual(1000);
  expect((await dataCentre().get("/a", "third", SYDNEY)).text).toBe("third");
});

test("a rule's TTL is not multiplied by the tiers", async () => {
  const rules = [
    {
      expression: "true",
      action: "set_cache_settings",
      action_parameters: { edge_ttl: { mode: "override_origin", default: 100 } },
    },
  ];
  const dataCentre = network("regional", { rules });
  await dataCentre().get("/a", "first");
  const [start, lower] = [Date.now(), dataCentre()];
  const now = vi.spyOn(Date, "now").mockReturnValue(start + 60_000);
  expect((await lower.get("/a", "second")).text).toBe("first");
  now.mockReturnValue(start + 120_000);
  expect((await lower.get("/a", "third")).text).toBe("third");
});

test("it does not refill a purged data centre, or one that saw a write", async () => {
  const dataCentre = network("regional");
  const [first, second] = [dataCentre(), dataCentre()];
  await first.get("/a", "old");
  await second.purge({ hosts: [first.host] });
  expect((await first.get("/a", "new")).text).toBe("new");
  await second.get("/a", "done", { method: "PUT" });
  expect((await dataCentre().get("/a", "newer")).text).toBe("newer");
});

test("it keeps nothing personal", async () => {
  const dataCentre = network("regional");
  await dataCentre().get("/a", "alice", { headers: { "set-cookie": "u=alice" } });
  expect((await dataCentre().get("/a", "bob")).text).toBe("bob");
});

test("when a region fails the fallback is tried, and then the origin", async () => {
  const partly = watched(env.UPPER_TIER, (name) => name.startsWith("weur"));
  expect(
    (await network("regional", { variables: { UPPER_TIER: partly } })().get("/a", "page", PARIS)).status,
  ).toContain("Merlon-Upper");
  expect(partly.names.map((name) => name.split(" ")[0])).toEqual(["weur", "eeur"]);

  const wholly = watched(env.UPPER_TIER, () => true);
  const edge = network("regional", { variables: { UPPER_TIER: wholly } })();
  expect(await edge.get("/a", "page", PARIS)).toMatchObject({
    text: "page",
    status: "Merlon; fwd=uri-miss; stored; detail=cold",
  });
  await edge.get("/b", "page", PARIS);
  expect(wholly.names).toHaveLength(2);
});

test("smart: the regions time the origin, and every data centre then uses the nearest", async () => {
  const coordinator = env.TOPOLOGY.getByName("coordinator");
  const placement = async () => (await coordinator.placements())[0]?.[1];
  const upper = watched(env.UPPER_TIER);
  const dataCentre = network("smart", { variables: { UPPER_TIER: upper } });
  await dataCentre().get("/a", "page");
  await until(placement);

  // Every object is in one process here, so a day of real distances is written in.
  await runInDurableObject(coordinator, (_, { storage }) => {
    expect(storage.sql.exec("SELECT count(DISTINCT region) AS n FROM round_trips").one().n).toBe(9);
    const roundTrips = {
      apac: 5,
      oc: 130,
      wnam: 150,
      me: 160,
      enam: 210,
      eeur: 220,
      weur: 230,
      afr: 280,
      sam: 330,
    };
    for (let hour = 0; hour < 20; hour++) {
      for (const [region, ms] of Object.entries(roundTrips)) {
        storage.sql.exec("INSERT INTO round_trips VALUES (?, ?, ?, ?)", ORIGIN, region, Date.now(), ms);
      }
    }
  });
  await runDurableObjectAlarm(coordinator);
  expect(await placement()).toEqual({ primary: "apac", fallback: "oc", anycast: false });
  await dataCentre().get("/b", "first", PARIS);
  expect((await dataCentre().get("/b", "second", SYDNEY)).text).toBe("first");
  expect(upper.names.at(-1)).toMatch(/^apac /);
});

test("its store splits a large body into rows, and evicts the oldest by alarm", async () => {
  await runInDurableObject(env.UPPER_TIER.getByName("store"), async (_, { storage }) => {
    const store = new SqliteStore(storage);
    const body = Uint8Array.from({ length: 2_500_000 }, (_byte, index) => index % 251);
    for (const id of ["a", "b", "c"]) await store.write({ id }, "{}", body, 60);
    await store.write({ id: "expired" }, "{}", new Uint8Array(1), -1);
    const read = await new Response((await store.read({ id: "a" })).body).bytes();
    expect(read.length === body.length && read.every((byte, index) => byte === body[index])).toBe(true);
    store.capacity = 6_000_000;
    await store.sweep();
    expect(storage.sql.exec("SELECT id FROM records ORDER BY id").toArray()).toEqual([
      { id: "b" },
      { id: "c" },
    ]);
    expect(storage.sql.exec("SELECT count(*) AS n FROM pieces").one().n).toBe(4);
  });
});
