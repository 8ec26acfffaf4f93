// What a write does to the live log: its caps, the tidying of expired records, and the length of an automatic ban.
// It runs beside the log, so that writers never race.
import type { LogEdit, LogRecord } from "../cache/purge/log.ts";
import { type Draft, decode, encode, keyOf, keys, type LiveRecord } from "./records.ts";

export interface Write {
  put?: Draft[];
  /** Each is removed only if the record with that id is still the one in force. */
  remove?: [key: string, id: string][];
  offences?: Offence[];
}

export interface Offence {
  address: string;
  reason: string;
  seconds: number;
  maxSeconds: number;
}

/** A write that does not fit. Nothing of it is stored. */
export class LogFull extends Error {}

/** Each has room of its own, so that automatic bans never take the owner's. Together they fit the log. */
export const POOLS = {
  bans: { records: 2000, kilobytes: 384 },
  "automatic bans": { records: 2000, kilobytes: 384 },
  "live list entries": { records: 5000, kilobytes: 640 },
  "live rules": { records: 100, kilobytes: 48 },
  "live exceptions": { records: 100, kilobytes: 32 },
  "freed clients": { records: 200, kilobytes: 48 },
  feeds: { records: 128, kilobytes: 48 },
  switches: { records: 2, kilobytes: 4 },
};
type Pool = keyof typeof POOLS;

const POOL_OF_KIND: Record<Draft["kind"], Pool> = {
  ban: "bans",
  entry: "live list entries",
  rule: "live rules",
  exception: "live exceptions",
  pardon: "freed clients",
  feed: "feeds",
  mode: "switches",
  "under-attack": "switches",
};
const poolOf = (record: Draft) => (isAutomatic(record) ? "automatic bans" : POOL_OF_KIND[record.kind]);
const isAutomatic = (record: Draft) => record.kind === "ban" && record.offence !== undefined;

/** An offender who stays away this long after a ban starts again from the shortest. */
const OFFENCE_MEMORY_MS = 7 * 86_400_000;

interface Held {
  record: Draft & Partial<Pick<LiveRecord, "id">>;
  /** As the log counts it. */
  size: number;
}

const sizeOf = (key: string, value: string) => JSON.stringify(key + value).length;
const decoded = new WeakMap<LogRecord, Held>();

/** Throws a LogFull. */
export function editsOf(log: Iterable<LogRecord>, write: Write, now: number): LogEdit[] {
  const held = new Map<string, Held>();
  const edits = new Map<string, string | null>();
  const expired: LogEdit[] = [];
  for (const stored of log) {
    const [, key, value] = stored;
    if (value === null) continue;
    const known = decoded.get(stored) ?? { record: decode(stored) as LiveRecord, size: sizeOf(key, value) };
    decoded.set(stored, known);
    const { until = Number.POSITIVE_INFINITY } = known.record;
    if (until + (isAutomatic(known.record) ? OFFENCE_MEMORY_MS : 0) > now) held.set(key, known);
    else expired.push([key, null]);
  }

  function set(key: string, record: Draft | undefined): void {
    const value = record ? encode(record) : null;
    edits.set(key, value);
    if (record && value) held.set(key, { record, size: sizeOf(key, value) });
    else held.delete(key);
  }

  const { put = [], remove = [], offences = [] } = write;
  for (const [key, id] of remove) if (held.get(key)?.record.id === id) set(key, undefined);
  for (const draft of put) if (!isOutdated(draft, held.get(keyOf(draft))?.record)) set(keyOf(draft), draft);
  for (const offence of offences) {
    const ban = banFor(offence, held.get(keys.ban(offence.address))?.record, now);
    if (ban) set(keyOf(ban), ban);
  }

  for (const pool of new Set<Pool>([...put.map(poolOf), ...offences.map(() => "automatic bans" as const)])) {
    const { records, kilobytes } = POOLS[pool];
    // Those that end last are kept, so past offenders are forgotten before any ban is lifted.
    const members = [...held]
      .filter(([, { record }]) => poolOf(record) === pool)
      .sort(([, a], [, b]) => (b.record.until ?? 0) - (a.record.until ?? 0));
    let size = 0;
    const excess = members.filter(([, member], position) => {
      size += member.size;
      return position >= records || size > kilobytes * 1024;
    });
    if (excess.length > 0 && pool !== "automatic bans" && pool !== "feeds")
      throw new LogFull(
        `There is room for ${records} ${pool}, in ${kilobytes} KB. Undo some, or move them to the file with \`merlon pull\`.`,
      );
    for (const [key] of excess) set(key, undefined);
  }
  return edits.size === 0 ? [] : [...expired.filter(([key]) => !edits.has(key)), ...edits];
}

/** Several isolates may report on one feed, in any order. */
const isOutdated = (draft: Draft, stored: Draft | undefined) =>
  draft.kind === "feed" && stored?.kind === "feed" && stored.checkedAt >= draft.checkedAt;

/** Twice as long as the last time. A ban that is in force stays as it is. */
function banFor(
  { address, reason, seconds, maxSeconds }: Offence,
  last: Draft | undefined,
  now: number,
): Draft | undefined {
  if ((last?.until ?? 0) > now) return undefined;
  const offence = ((last?.kind === "ban" && last.offence) || 0) + 1;
  const until = now + Math.max(seconds, Math.min(seconds * 2 ** (offence - 1), maxSeconds)) * 1000;
  return { kind: "ban", address, until, reason, offence };
}
