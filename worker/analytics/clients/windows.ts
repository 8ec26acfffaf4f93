// A shard's summaries of clients: one row for each group in each quarter of an hour.
import type { Point } from "../points.ts";
import type { Database } from "../store/database.ts";
import { floorTo, HOUR, MINUTE } from "../time.ts";
import { CAPACITY, ClientSummary, type PackedClients } from "./summary.ts";
import { CLIENT_GROUPS, type ClientGroup, type ClientSort } from "./wire.ts";

export const WINDOW = 15 * MINUTE;

export interface ClientSearch {
  group: ClientGroup;
  sort: ClientSort;
  limit: number;
  /** Whole windows. */
  from: number;
  to: number;
}

/** The earliest time whose addresses may still be kept. A window goes as soon as its start is too old. */
export const addressesKeptSince = (hours: number, now: number): number =>
  hours > 0 ? now - hours * HOUR : Number.MAX_SAFE_INTEGER;

// An index would double the cost of every write, so a row's id is its whole key.
const idOf = (start: number, group: ClientGroup) =>
  (start / WINDOW) * CLIENT_GROUPS.length + CLIENT_GROUPS.indexOf(group);

function load(database: Database, group: ClientGroup, from: number, to: number): ClientSummary {
  const summary = new ClientSummary(group);
  const rows = database.read<{ summary: string }>(
    "SELECT summary FROM clients WHERE id >= ? AND id < ? AND id % ? = ?",
    idOf(from, group),
    idOf(to, group),
    CLIENT_GROUPS.length,
    CLIENT_GROUPS.indexOf(group),
  );
  for (const row of rows) summary.merge(JSON.parse(row.summary));
  return summary;
}

export function saveClients(database: Database, points: Point[]): void {
  for (const [start, ofWindow] of Map.groupBy(points, ({ time }) => floorTo(time, WINDOW))) {
    for (const group of CLIENT_GROUPS) {
      const summary = load(database, group, start, start + WINDOW);
      for (const point of ofWindow) summary.add(point);
      database.write(
        "INSERT INTO clients VALUES (?, ?) ON CONFLICT DO UPDATE SET summary = excluded.summary",
        idOf(start, group),
        JSON.stringify(summary.pack()),
      );
    }
  }
}

/** `pending` are the points that are still in the journal. */
export function findClients(
  database: Database,
  pending: Point[],
  { group, from, to }: ClientSearch,
): PackedClients {
  const summary = load(database, group, from, to);
  for (const point of pending) if (point.time >= from && point.time < to) summary.add(point);
  return summary.pack(4 * CAPACITY);
}

/** True if any are left. */
export function expireClients(database: Database, before: number): boolean {
  database.write("DELETE FROM clients WHERE id < ?", Math.ceil(before / WINDOW) * CLIENT_GROUPS.length);
  return [...database.read("SELECT 1 FROM clients LIMIT 1")].length > 0;
}
