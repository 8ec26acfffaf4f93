// The analytics store in Node, on real SQLite, with the clock in the test's hands.
import { globSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import * as v from "valibot";
import { TIMINGS, VIEW_DIMENSIONS, VITALS } from "../../worker/analytics/datasets.ts";
import { answerOf } from "../../worker/analytics/query/answer.ts";
import { Groups } from "../../worker/analytics/query/groups.ts";
import { readPlan } from "../../worker/analytics/query/plan.ts";
import { regressionsOf } from "../../worker/analytics/query/regressions.ts";
import { scan } from "../../worker/analytics/query/scan.ts";
import { Shard } from "../../worker/analytics/store/shard.ts";
import { DAY, floorTo, MINUTE } from "../../worker/analytics/time.ts";
import { analyticsSchema } from "../../worker/config/analytics.ts";

export const DEFAULTS = v.parse(analyticsSchema, undefined);
/** Noon UTC. */
export const NOW = Date.UTC(2027, 0, 20, 12);

/** As much of a Durable Object's storage as a shard uses. No table has an index, so each changed row is one write. */
export function sqliteStorage(database = new DatabaseSync(":memory:")) {
  const statements = new Map();
  const toSqlite = (value) => (value instanceof ArrayBuffer ? new Uint8Array(value) : value);
  const fromSqlite = (row) =>
    row.data instanceof Uint8Array ? { ...row, data: row.data.slice().buffer } : row;

  function exec(query, ...values) {
    if (query.includes(";")) return database.exec(query);
    if (!statements.has(query)) statements.set(query, database.prepare(query));
    const statement = statements.get(query);
    if (query.startsWith("SELECT")) {
      const rows = statement.all(...values.map(toSqlite)).map(fromSqlite);
      return Object.assign(rows, { toArray: () => rows });
    }
    const rowsWritten = statement.run(...values.map(toSqlite)).changes;
    storage.rowsWritten += rowsWritten;
    return { rowsWritten };
  }

  const storage = {
    database,
    rowsWritten: 0,
    sql: { exec },
    transactionSync(work) {
      database.exec("BEGIN");
      try {
        const result = work();
        database.exec("COMMIT");
        return result;
      } catch (error) {
        database.exec("ROLLBACK");
        throw error;
      }
    },
  };
  return storage;
}

/** One shard. Each call wakes it afresh, as after an eviction, so nothing can hide in memory. */
export function storeOn(storage = sqliteStorage(), retention = DEFAULTS.retention_days) {
  function gather(dataset, query, now) {
    const options = ["group", "interval", "sort", "limit"];
    const plan = readPlan(new URLSearchParams(query), { dataset, options, span: DAY, now }, retention);
    const groups = new Groups(plan);
    groups.merge(scan(new Shard(storage), plan).pack());
    return [groups, plan];
  }
  return {
    storage,
    shard: () => new Shard(storage),
    ingest: (batch, { now = NOW, id = crypto.randomUUID(), budget } = {}) =>
      new Shard(storage).ingest(
        { id, batch: JSON.stringify({ points: {}, views: [], events: [], ...batch }), retention, budget },
        now,
      ),
    tidy: (now = NOW) => new Shard(storage).tidy(now),
    query: (dataset, query = "", now = NOW) => answerOf(...gather(dataset, query, now)),
    regressions: (query, now = NOW) =>
      regressionsOf(...gather("vitals", `group=release&${query}`, now)).findings,
    bytes: () => storage.database.prepare("SELECT sum(length(data)) AS bytes FROM pages").get().bytes,
  };
}

/** A view from named fields, such as `{ time, path: "/", release: "v2", LCP: 1200 }`. */
export function view({
  time = NOW,
  id = crypto.randomUUID(),
  sequence = 0,
  weight = 1,
  culprits = [],
  errors = [],
  ...fields
} = {}) {
  const labels = VIEW_DIMENSIONS.map((name) => fields[name] ?? "");
  const values = (names) => names.map((name) => fields[name] ?? null);
  return {
    id,
    sequence,
    time,
    weight,
    labels,
    vitals: values(VITALS),
    timings: values(TIMINGS),
    culprits,
    errors,
  };
}

/** A point of the `requests` dataset. */
export function requests({
  time = NOW,
  path = "/",
  status = "200",
  cache = "hit",
  reason = "",
  count = 1,
  bytes = 1000,
} = {}) {
  const labels = [
    "shop.example",
    path,
    status,
    "text/html",
    cache,
    reason,
    cache === "hit" ? "memory" : "origin",
    "",
  ];
  return { time: floorTo(time, MINUTE), labels, count, samples: count, sums: [bytes * count, 0], values: [] };
}

/** Adds `{ views }`, of any age, to the data folder of a stopped `merlon serve` that has answered an analytics query. */
export function seedStore(folder, batch) {
  const [file] = globSync(`**/AnalyticsStore/${"?".repeat(64)}.sqlite`, { cwd: folder });
  const storage = sqliteStorage(new DatabaseSync(join(folder, file)));
  storeOn(storage).ingest(batch, { now: Date.now() });
  storage.database.close();
}
