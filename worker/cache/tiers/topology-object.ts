import { DurableObject } from "cloudflare:workers";
import type { OriginsConfig } from "../../config/origins.ts";
import type { Env } from "../../runtime.ts";
import { migrate } from "../../storage/migrate.ts";
import { withDeadline } from "../../util/deadline.ts";
import { discard } from "../../util/streams.ts";
import { REGIONS, type Region } from "./regions.ts";
import { type Placement, place } from "./topology.ts";
import type { Origin } from "./upstream.ts";
import { type Probe, unpackExchange } from "./wire.ts";

const HOUR_MS = 3600_000;
const WINDOW_MS = 24 * HOUR_MS;
/** The first request also pays for the connection, so the quickest of a few is the round trip. */
const TRIES = 3;
const PROBE_TIMEOUT_SECONDS = 5;
const PROBE_DEADLINE_MS = 20_000;

const SCHEMA = [
  `CREATE TABLE origins (id TEXT PRIMARY KEY, probe TEXT NOT NULL, asked INTEGER NOT NULL, placement TEXT);
   CREATE TABLE round_trips (origin TEXT NOT NULL, region TEXT NOT NULL, at INTEGER NOT NULL, ms REAL NOT NULL);`,
];

type OriginRow = { id: string; probe: string; asked: number; placement: string | null };

/** One instance coordinates; one in each region only times origins for it. */
export abstract class TopologyObject extends DurableObject<Env> {
  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    migrate(ctx.storage, SCHEMA);
  }

  protected abstract createOrigin(pools: OriginsConfig): Origin;

  /** Where an origin's upper tier belongs. Asking keeps the origin measured for another day. */
  async placement(id: string, probe: Probe): Promise<Placement | undefined> {
    const { sql } = this.ctx.storage;
    const now = Date.now();
    const [row] = sql.exec<OriginRow>("SELECT * FROM origins WHERE id = ?", id);
    const isNewDeployment = row && (JSON.parse(row.probe) as Probe).deployment !== probe.deployment;
    if (!row || isNewDeployment || now - row.asked > HOUR_MS) {
      sql.exec(
        "INSERT OR REPLACE INTO origins VALUES (?, ?, ?, ?)",
        id,
        JSON.stringify(probe),
        now,
        row?.placement ?? null,
      );
    }
    if (!row || (await this.ctx.storage.getAlarm()) === null) await this.ctx.storage.setAlarm(now);
    return placementOf(row);
  }

  placements(): [pool: string, Placement | undefined][] {
    const rows = this.ctx.storage.sql.exec<OriginRow>("SELECT * FROM origins ORDER BY id").toArray();
    return rows.map((row) => [row.id, placementOf(row)]);
  }

  /** Milliseconds to the origin from here, or undefined if it gave no answer. */
  async roundTrip({ pools, exchange: packed }: Probe): Promise<number | undefined> {
    // Its placement stands until the next miss brings a probe that names the servers.
    if (!pools) return undefined;
    const origin = this.createOrigin(pools);
    const times: number[] = [];
    for (let tries = 0; tries < TRIES; tries++) {
      const exchange = unpackExchange(packed, this.env, this.ctx, "HEAD");
      const started = Date.now();
      const { response, failure } = await origin.fetch(exchange, { timeout: PROBE_TIMEOUT_SECONDS });
      discard(response.body);
      if (failure) return undefined;
      times.push(Date.now() - started);
    }
    return Math.min(...times);
  }

  override async alarm(): Promise<void> {
    const { sql } = this.ctx.storage;
    sql.exec("DELETE FROM origins WHERE asked < ?", Date.now() - WINDOW_MS);
    sql.exec("DELETE FROM round_trips WHERE at < ?", Date.now() - WINDOW_MS);
    const origins = sql.exec<OriginRow>("SELECT * FROM origins").toArray();
    if (origins.length > 0) await this.ctx.storage.setAlarm(Date.now() + HOUR_MS);
    for (const origin of origins) await this.#measure(origin);
  }

  async #measure(row: OriginRow): Promise<void> {
    const { sql } = this.ctx.storage;
    const namespace = this.env.TOPOLOGY as DurableObjectNamespace<TopologyObject>;
    const probe = JSON.parse(row.probe) as Probe;
    // A region that fails has no sample this hour, and falls out of the ranking after a day of that.
    await Promise.allSettled(
      REGIONS.map(async (region) => {
        const prober = namespace.getByName(`probe ${region}`, { locationHint: region });
        const ms = await withDeadline(prober.roundTrip(probe), PROBE_DEADLINE_MS, `the probe in ${region}`);
        if (ms !== undefined)
          sql.exec("INSERT INTO round_trips VALUES (?, ?, ?, ?)", row.id, region, Date.now(), ms);
      }),
    );
    const samples = sql
      .exec<{ region: Region; ms: number }>("SELECT region, ms FROM round_trips WHERE origin = ?", row.id)
      .toArray();
    const roundTrips = REGIONS.map((region) => [
      region,
      samples.filter((each) => each.region === region).map(({ ms }) => ms),
    ]);
    const placement = place(Object.fromEntries(roundTrips), placementOf(row));
    if (placement)
      sql.exec("UPDATE origins SET placement = ? WHERE id = ?", JSON.stringify(placement), row.id);
  }
}

function placementOf(row: OriginRow | undefined): Placement | undefined {
  return row?.placement ? (JSON.parse(row.placement) as Placement) : undefined;
}
