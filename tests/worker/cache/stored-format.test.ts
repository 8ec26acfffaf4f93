// Data as the first release wrote it. These fixtures never change: a new format must still open them.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { PurgeLog } from "../../../worker/cache/purge/log-object.ts";
import { PurgeRecords } from "../../../worker/cache/purge/records.ts";
import { Layout } from "../../../worker/cache/storage/layout.ts";
import { SqliteStore } from "../../../worker/cache/storage/sqlite.ts";
import { cacheApiStore } from "../../../worker/cache/storage/store.ts";
import { Topology } from "../../../worker/objects.ts";
import { sha256, toHex } from "../../../worker/util/bytes.ts";

const HEAD =
  '{"format":1,"urls":["shop.example/a?"],"partialQuery":false,"tags":["news"],"stamp":100,"requestTime":1000,"responseTime":1010,' +
  '"terms":{"born":1000,"lifetime":60,"whileRevalidate":0,"ifError":0,"ifUnreachable":3600,"strict":false,"public":false},' +
  '"vary":["origin"],"status":404,"statusText":"Not Found","headers":[["content-type","text/plain"]],"renditions":[{"coding":"","length":4}]}';
const VERSION_1 =
  "CREATE TABLE schema_version (version INTEGER NOT NULL); INSERT INTO schema_version VALUES (1);";

function withTables(namespace, sql, use) {
  return runInDurableObject(namespace.getByName(crypto.randomUUID()), async (_, state) => {
    await state.storage.deleteAll();
    state.storage.sql.exec(VERSION_1 + sql);
    return use(state);
  });
}

test("an index and its variant open from the Cache API, and a later format is a miss", async () => {
  const put = async (name, head, body) => {
    const id = toHex(await sha256(name));
    const envelope = new Response(body, { headers: { "merlon-head": head, "cache-control": "max-age=60" } });
    await (await caches.open("merlon")).put(`https://shop.example/_merlon/cache/${id}`, envelope);
    return id;
  };
  const variant = await put('["key",["origin"],"chosen"]', HEAD, "gone");
  await put('["key",[],""]', `{"format":1,"vary":["origin"],"variants":["${variant}"]}`, "");
  await put('["later",[],""]', '{"format":2}', "");
  const read = (key) => new Layout(cacheApiStore).read({ host: "shop.example", key }, () => "chosen");
  const { entry } = await read("key");
  expect([entry.head.status, entry.head.terms.lifetime, new TextDecoder().decode(entry.body)]).toEqual([
    404,
    60,
    "gone",
  ]);
  expect(await read("later")).toBeUndefined();
});

test("the purge log opens", async () => {
  const tables = `CREATE TABLE state (seq INTEGER NOT NULL, floor INTEGER NOT NULL); INSERT INTO state VALUES (200, 50);
    CREATE TABLE purges (kind TEXT NOT NULL, value TEXT NOT NULL, soft INTEGER NOT NULL, seq INTEGER NOT NULL, PRIMARY KEY (kind, value, soft)) WITHOUT ROWID;
    INSERT INTO purges VALUES ('tag', 'news', 1, 200)`;
  const snapshot = await withTables(env.PURGE_LOG, tables, (state) => new PurgeLog(state, env).read(0));
  expect(new PurgeRecords(snapshot).verdict(JSON.parse(HEAD))).toBe(200);
});

test("the upper tier's tables open", async () => {
  const tables = `CREATE TABLE records (serial INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, bytes INTEGER NOT NULL,
      pieces INTEGER NOT NULL, expires INTEGER NOT NULL, head TEXT NOT NULL, first BLOB NOT NULL);
    CREATE TABLE pieces (serial INTEGER NOT NULL, position INTEGER NOT NULL, body BLOB NOT NULL, PRIMARY KEY (serial, position));
    INSERT INTO records VALUES (7, 'id', 6, 2, 9000000000000, '{}', x'676f'); INSERT INTO pieces VALUES (7, 1, x'6e65')`;
  const read = async ({ storage }) =>
    new Response((await new SqliteStore(storage).read({ id: "id" })).body).text();
  expect(await withTables(env.UPPER_TIER, tables, read)).toBe("gone");
});

test("the topology's tables open", async () => {
  const tables = `CREATE TABLE origins (id TEXT PRIMARY KEY, probe TEXT NOT NULL, asked INTEGER NOT NULL, placement TEXT);
    CREATE TABLE round_trips (origin TEXT NOT NULL, region TEXT NOT NULL, at INTEGER NOT NULL, ms REAL NOT NULL);
    INSERT INTO origins VALUES ('app', '{}', 0, '{"primary":"weur","fallback":"eeur","anycast":false}')`;
  const placements = await withTables(env.TOPOLOGY, tables, (state) => new Topology(state, env).placements());
  expect(placements).toEqual([["app", { primary: "weur", fallback: "eeur", anycast: false }]]);
});

test("a stored probe that names no servers leaves its placement standing", async () => {
  const placement = { primary: "weur", fallback: "eeur", anycast: false };
  const probe =
    '{"deployment":"1k2j3h","exchange":{"facts":{"scheme":"https","host":"shop.example","authority":"shop.example","port":443,' +
    '"path":"/","rawPath":"/","rawQuery":""},"headers":[["user-agent","Merlon probe"]],"route":{"origin":"app","retry":true},' +
    '"query":"","requestHeaderEdits":[],"viaTrustedProxy":false}}';
  await runInDurableObject(env.TOPOLOGY.getByName("released"), async (topology, { storage }) => {
    storage.sql.exec(
      "INSERT INTO origins VALUES ('app', ?, ?, ?)",
      probe,
      Date.now(),
      JSON.stringify(placement),
    );
    await topology.alarm();
    expect(await topology.placement("app", { ...JSON.parse(probe), deployment: "new", pools: {} })).toEqual(
      placement,
    );
    expect(JSON.parse(storage.sql.exec("SELECT probe FROM origins").one().probe).pools).toEqual({});
    await storage.deleteAlarm();
  });
});

test("the purge log is bounded, and what falls off it still kills older copies", async () => {
  const log = env.PURGE_LOG.getByName("bounded");
  const old = { ...JSON.parse(HEAD), stamp: (await log.read(0)).seq };
  let snapshot;
  for (let batch = 0; batch < 5; batch++) {
    expect(snapshot && new PurgeRecords(snapshot).verdict(old)).toBeUndefined();
    snapshot = await log.append(
      Array.from({ length: 1000 }, (_, n) => ["tag", `${batch}-${n}`]),
      false,
    );
  }
  expect([snapshot.records.length, new PurgeRecords(snapshot).verdict(old)]).toEqual([4000, "dead"]);
});
