// What the live log stores and sends. Each key has one record, and a later one replaces it.
import type { LogRecord } from "../cache/purge/log.ts";
import type { Change, ListChange, Stamp } from "./wire.ts";

/** One item of a change to a list. */
export interface ListEntry extends Stamp {
  kind: "entry";
  list: string;
  item: string;
  listed: boolean;
}

/** How a feed's last refresh went. The items are in an object of their own. */
export interface FeedState {
  checkedAt: number;
  dueAt: number;
  error?: string | undefined;
  failingSince?: number | undefined;
  copy?: { digest: string; items: number; changedAt: number } | undefined;
}

export type FeedRecord = Stamp & FeedState & { kind: "feed"; source: string };
export type LiveRecord = Exclude<Change, ListChange> | ListEntry | FeedRecord;

type Unstamped<Each> = Each extends unknown ? Omit<Each, "id" | "at"> : never;
/** The log gives it its id and its time. */
export type Draft = Unstamped<LiveRecord>;

/** The log caps its characters and its storage caps bytes, so the two are made to agree. */
const ascii = (text: string) =>
  text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

export const encode = (draft: Draft) => ascii(JSON.stringify(draft));

/** The records of one write share an id. */
export const stamped = (draft: Draft, seq: number): LiveRecord => ({
  id: seq.toString(36),
  at: seq,
  ...draft,
});

export function decode([seq, , value]: LogRecord): LiveRecord | undefined {
  return value === null ? undefined : stamped(JSON.parse(value), seq);
}

export const keys = {
  ban: (address: string) => `ban ${address}`,
  rule: (id: string) => `rule ${ascii(JSON.stringify(id))}`,
  pardon: (key: string) => `pardon ${key}`,
  feed: (source: string) => `feed ${source}`,
};

export function keyOf(record: Draft): string {
  switch (record.kind) {
    case "ban":
      return keys.ban(record.address);
    case "entry":
      return `entry ${record.list} ${ascii(record.item.replaceAll("\\", "\\\\"))}`;
    case "rule":
      return keys.rule(record.rule.id);
    case "exception":
      return `exception ${ascii(JSON.stringify([record.exception.expression, record.exception.fields]))}`;
    case "pardon":
      return keys.pardon(record.key);
    case "feed":
      return keys.feed(record.source);
    default:
      return record.kind;
  }
}

/** As the API shows them: the entries that one call made are one change. */
export function changesOf(records: Iterable<LiveRecord>): Change[] {
  const changes: Change[] = [];
  const ofLists = new Map<string, ListChange>();
  for (const record of records) {
    if (record.kind === "entry") {
      const { item, listed, ...shared } = record;
      const change = ofLists.get(record.id) ?? { ...shared, kind: "list", add: [], remove: [] };
      if (!ofLists.has(record.id)) changes.push(change);
      ofLists.set(record.id, change);
      change.fault ??= record.fault;
      change[listed ? "add" : "remove"].push(item);
    } else if (record.kind !== "feed") changes.push(record);
  }
  return changes.sort((a, b) => b.at - a.at);
}
