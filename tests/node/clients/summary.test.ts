// The summary of clients in a real shard, with the clock in the test's hands.
import { expect, test } from "vitest";
import { seeded } from "../../../bench/random.ts";
import { HeavyHitters } from "../../../worker/analytics/clients/heavy-hitters.ts";
import { CAPACITY, ClientSummary, rangeOf, sighting } from "../../../worker/analytics/clients/summary.ts";
import { findClients } from "../../../worker/analytics/clients/windows.ts";
import { isWhole } from "../../../worker/analytics/clients/wire.ts";
import { Shard } from "../../../worker/analytics/store/shard.ts";
import { DAY, HOUR, MINUTE } from "../../../worker/analytics/time.ts";
import { DEFAULTS, NOW, sqliteStorage } from "../../support/analytics.ts";

function visit(clientIp, { now = NOW, method = "GET", path = "/", status = 200, agent = "Firefox" } = {}) {
  return sighting(
    { facts: { now, clientIp, method, path, headers: { get: () => agent } }, report: {} },
    status,
  );
}
const nthAddress = (n) => `${11 + (n >> 16)}.${(n >> 8) & 255}.${n & 255}.1`;

function ingest(shard, { clients = [], events = [] }, now = NOW, addressHours = 24) {
  const batch = JSON.stringify({ points: { clients }, views: [], events });
  shard.ingest({ id: crypto.randomUUID(), batch, retention: DEFAULTS.retention_days, addressHours }, now);
}

function busiest(shard, group, sort = "requests") {
  const summary = new ClientSummary(group);
  summary.merge(
    findClients(shard.database, shard.pending().points("clients"), { group, from: 0, to: NOW + DAY }),
  );
  return summary.answer(sort, 10);
}

const everythingIn = ({ database }) =>
  JSON.stringify(
    ["journal", "events", "clients"].map((table) => database.prepare(`SELECT * FROM ${table}`).all()),
  );

test.each([
  ["198.51.100.77", "198.51.100.0/24"],
  ["2001:db8:7:9::1", "2001:db8:7::/48"],
  ["::1", "::/48"],
  ["", ""],
])("the range of %j is %j", (address, range) => expect(rangeOf(address)).toBe(range));

test("however summaries are pruned and merged, each true count lies within the stated bounds", () => {
  const random = seeded(7);
  const [capacity, total] = [20, 20_000];
  const truth = new Map();
  const parts = Array.from({ length: 4 }, () => new HeavyHitters(() => {}));
  for (let index = 0; index < total; index++) {
    const name = String(random.zipf(3000));
    truth.set(name, (truth.get(name) ?? 0) + 1);
    const part = parts[Math.floor(random.uniform() * 4)];
    part.add({ name, count: 1, credit: 1 });
    if (random.uniform() < 0.02) part.prune(capacity);
  }
  const merged = new HeavyHitters(() => {});
  for (const part of parts) merged.merge(part.prune(capacity));
  const { hitters, undercount } = merged.prune(capacity);
  expect(undercount).toBeGreaterThan(0);
  expect(undercount).toBeLessThanOrEqual(total / (capacity + 1));
  for (const [name, count] of truth) {
    const found = hitters.find((each) => each.name === name)?.count ?? 0;
    expect(count - found).toBeGreaterThanOrEqual(0);
    expect(count - found).toBeLessThanOrEqual(undercount);
  }
});

test("a million addresses neither fill the store nor hide one that sent a thousandth as much", () => {
  const storage = sqliteStorage();
  const shard = new Shard(storage);
  for (let batch = 0; batch < 1000; batch++) {
    const clients = Array.from({ length: 1000 }, (_, index) => visit(nthAddress(batch * 1000 + index)));
    ingest(shard, {
      clients: [...clients, visit("198.51.100.7", { method: "POST", path: "/login", status: 401 })],
    });
  }
  const answer = busiest(shard, "address");
  expect(answer.requests).toBe(1_001_000);
  expect(answer.clients[0]).toMatchObject({
    client: "198.51.100.7",
    requests: 1000,
    paths: [{ method: "POST", path: "/login", status: 401, requests: 1000 }],
  });
  expect(busiest(shard, "range").clients[0].client).toBe("198.51.100.0/24");
  expect(everythingIn(storage).length).toBeLessThan(1_000_000);

  expect(storage.rowsWritten).toBeLessThan(4000);
}, 240_000);

test("a client's commonest path outlasts any number that it asks for once", () => {
  const summary = new ClientSummary("address");
  for (let index = 0; index < 3000; index++)
    summary.add(
      visit("192.0.2.1", index % 3 === 2 ? { path: "/login", status: 401 } : { path: `/${index}` }),
    );
  const [{ paths, statuses, failed }] = summary.answer("requests", 1).clients;
  expect(paths[0]).toMatchObject({ path: "/login", requests: 1000 });
  expect(paths.length).toBeLessThanOrEqual(6);
  expect([failed, statuses]).toEqual([
    1000,
    [
      { status: 200, requests: 2000 },
      { status: 401, requests: 1000 },
    ],
  ]);
});

test("with every text at its longest, a summary fits one row", () => {
  const summary = new ClientSummary("user_agent");
  for (let index = 0; index < 8 * (CAPACITY + 1); index++) {
    const point = visit(`2001:db80:ffff:ffff:ffff:ffff:ffff:${1000 + index}`, {
      agent: `${index >> 3}${"\x01".repeat(999)}`,
      path: `/${index}${"\\".repeat(999)}`,
      method: "M".repeat(99),
    });
    summary.add({ ...point, count: 1e6 / 3 });
  }
  expect(Buffer.byteLength(JSON.stringify(summary.pack()))).toBeLessThan(2_000_000);
});

const eventFrom = (address, time) => ({ time, address, requestId: `id-${time}`, userAgent: '"address":' });

test.each([
  ["in the journal", () => {}],
  ["compacted", (shard) => shard.tidy(NOW + 2 * HOUR)],
])("addresses that are %s are deleted within an hour of their retention, and events stay", (_, settle) => {
  const storage = sqliteStorage();
  ingest(new Shard(storage), {}, NOW, 0);
  new Shard(storage).tidy(NOW);
  for (const [address, now] of [
    ["192.0.2.1", NOW],
    ["203.0.113.2", NOW + 2 * HOUR],
  ])
    ingest(
      new Shard(storage),
      { clients: [visit(address, { now })], events: [eventFrom(address, now)] },
      now,
      3,
    );
  settle(new Shard(storage));
  const heldAt = (now) => {
    new Shard(storage).upkeep(now);
    return ["192.0.2.", "203.0.113."].filter((start) => everythingIn(storage).includes(start));
  };
  expect(new Shard(storage).upkeepEvery).toBe(HOUR);
  expect(heldAt(NOW + 3 * HOUR - MINUTE)).toHaveLength(2);
  expect(heldAt(NOW + 4 * HOUR)).toEqual(["203.0.113."]);
  expect(heldAt(NOW + 6 * HOUR)).toEqual([]);
  expect(everythingIn(storage)).toContain(`id-${NOW}`);
  expect(new Shard(storage).upkeepEvery).toBe(DAY);
});

test("switching [clients] off deletes what was kept, at the next upkeep", () => {
  const storage = sqliteStorage();
  const shard = new Shard(storage);
  const seen = { clients: [visit("192.0.2.1")], events: [eventFrom("192.0.2.1", NOW)] };
  ingest(shard, seen);
  shard.tidy(NOW);
  ingest(shard, seen);
  ingest(shard, {}, NOW + MINUTE, 0);
  expect(everythingIn(storage)).toContain("192.0.2.1");
  shard.upkeep(NOW + HOUR);
  expect(everythingIn(storage)).not.toContain("192.0.2.");
});

test.each([
  [6, true],
  [61, false],
])("of a range with %i addresses, the counts are exact: %s", (addresses, exact) => {
  const summary = new ClientSummary("range");
  for (let round = 0; round < 5; round++)
    for (let host = 1; host <= addresses; host++) summary.add(visit(`198.51.100.${host}`));
  const [client] = summary.answer("requests", 1).clients;
  expect([isWhole(client.addresses, client), isWhole(client.paths, client)]).toEqual([exact, true]);
  expect(client.addresses.every(({ requests }) => requests === 5)).toBe(exact);
});
