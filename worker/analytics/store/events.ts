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

/** JSON escapes every quote in a visitor's text, so only the key can match. */
const HAS_ADDRESS = `instr(data, '"address":')`;

export function withoutOldAddress(event: StoredEvent, before: number): StoredEvent {
  if (event.time >= before) return event;
  const { address: _address, ...rest } = event;
  return rest;
}

/** True if any are left. */
export function expireAddresses(database: Database, before: number): boolean {
  const rows = database.read<{ id: number }>(
    `SELECT id FROM events WHERE oldest < ? AND ${HAS_ADDRESS}`,
    before,
  );
  for (const { id } of [...rows]) {
    const kept = eventsInRow(database, id).map((event) => withoutOldAddress(event, before));
    database.write("UPDATE events SET data = ?1 WHERE id = ?2 AND data != ?1", JSON.stringify(kept), id);
  }
  return [...database.read(`SELECT 1 FROM events WHERE ${HAS_ADDRESS} LIMIT 1`)].length > 0;
}

function eventsInRow(database: Database, id: number): StoredEvent[] {
  const [row] = database.read<{ data: string }>("SELECT data FROM events WHERE id = ?", id);
  return JSON.parse(row?.data ?? "[]");
}

/** The rows that overlap a range and whose JSON holds `text`, latest first. */
export function* eventRows(database: Database, from: number, to: number, text: string) {
  const rows = database.read<{ id: number; newest: number }>(
    "SELECT id, newest FROM events WHERE newest >= ? AND oldest < ? AND (?3 = '' OR instr(data, ?3)) ORDER BY newest DESC",
    from,
    to,
    text,
  );
  for (const { id, newest } of [...rows]) yield { newest, events: eventsInRow(database, id) };
}
