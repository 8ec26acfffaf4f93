// Single firewall events, many to a row.
import type { StoredEvent } from "../wire.ts";
import type { Database } from "./database.ts";

/** For each shard. */
export const MAX_EVENTS = 10_000;
const EVENTS_PER_ROW = 200;

export function saveEvents(database: Database, events: StoredEvent[]): void {
  if (events.length === 0) return;
  const sorted = events.toSorted((a, b) => a.time - b.time).slice(-MAX_EVENTS);
  for (let first = 0; first < sorted.length; first += EVENTS_PER_ROW) {
    const row = sorted.slice(first, first + EVENTS_PER_ROW);
    const times = row.map(({ time }) => time);
    database.write(
      "INSERT INTO events (oldest, newest, count, data) VALUES (?, ?, ?, ?)",
      Math.min(...times),
      Math.max(...times),
      row.length,
      JSON.stringify(row),
    );
  }
  database.write(
    `DELETE FROM events WHERE id IN
       (SELECT id FROM (SELECT id, sum(count) OVER (ORDER BY id DESC) AS kept FROM events) WHERE kept > ?)`,
    MAX_EVENTS,
  );
}

export function expireEvents(database: Database, before: number): void {
  database.write("DELETE FROM events WHERE newest < ?", before);
}

/** The rows that overlap a range and whose JSON holds `text`, latest first. */
export function* eventRows(database: Database, from: number, to: number, text: string) {
  const rows = database.read<{ id: number; newest: number }>(
    "SELECT id, newest FROM events WHERE newest >= ? AND oldest < ? AND (?3 = '' OR instr(data, ?3)) ORDER BY newest DESC",
    from,
    to,
    text,
  );
  for (const { id, newest } of [...rows]) {
    const [row] = database.read<{ data: string }>("SELECT data FROM events WHERE id = ?", id);
    yield { newest, events: JSON.parse(row?.data ?? "[]") as StoredEvent[] };
  }
}
