// A bounded, versioned log of keyed records. The purge log is one, and live changes travel beside it in another.

import { type Env, runtimeOf } from "../../runtime.ts";
import { withDeadline } from "../../util/deadline.ts";
import type { Region } from "../tiers/regions.ts";
import type { PurgeLog } from "./log-object.ts";

export const LOG_NAMES = ["purges", "live"] as const;
export type LogName = (typeof LOG_NAMES)[number];

/**
 * A record replaces any earlier one with its key. One with no value only says that something is gone, as
 * every purge does, and falls off when the log is full. One with a value stays until it is replaced.
 */
export type LogRecord = [seq: number, key: string, value: string | null];
export type LogEdit = [key: string, value: string | null];

/** What a reader lacks. A sequence number is also about the Unix milliseconds of its write. */
export interface Changes {
  seq: number;
  /** Records with no value have fallen off up to here, so a reader that is behind it starts again. */
  floor: number;
  records: LogRecord[];
}

export type Versions = Record<LogName, number>;
/** The changes of each log that has any. */
export type News = Partial<Record<LogName, Changes>>;

/** Every isolate holds the whole of each log, and an object keeps it in one row of 2 MB. Live records are ASCII. */
const CAPS = { purges: { records: 4096, kilobytes: 512 }, live: { records: 12_288, kilobytes: 1600 } };

export class Log {
  seq = 0;
  floor = 0;
  /** By key. Never edit it. */
  readonly records = new Map<string, LogRecord>();

  /** Returns whether they were news. */
  apply({ seq, floor, records }: Changes): boolean {
    if (seq <= this.seq) return false;
    if (this.seq < floor) this.records.clear();
    for (const record of records) this.records.set(record[1], record);
    if (floor > this.floor) this.#raiseFloor(floor);
    this.seq = seq;
    return true;
  }

  since(known: number): Changes {
    const all = [...this.records.values()];
    const { seq, floor } = this;
    return { seq, floor, records: known < floor ? all : all.filter(([at]) => at > known) };
  }

  /** Makes room by raising the floor. Throws if the values alone do not fit. */
  write({ name, edits, forget }: LogWrite, now: number): void {
    const { records: maxRecords, kilobytes } = CAPS[name];
    const seq = Math.max(this.seq + 1, now);
    this.apply({ seq, floor: this.floor, records: edits.map(([key, value]) => [seq, key, value]) });
    if (forget) this.#raiseFloor(seq);
    const oldestFirst = [...this.records.values()].sort(([a], [b]) => a - b);
    let count = oldestFirst.length;
    let length = oldestFirst.reduce((sum, record) => sum + lengthOf(record), 0);
    let { floor } = this;
    for (const record of oldestFirst) {
      if (count <= maxRecords && length <= kilobytes * 1024) break;
      if (record[2] !== null) continue;
      floor = record[0];
      count--;
      length -= lengthOf(record);
    }
    if (count > maxRecords || length > kilobytes * 1024)
      throw new Error(`the log is full: it holds ${maxRecords} records or ${kilobytes} KB`);
    this.#raiseFloor(floor);
  }

  #raiseFloor(floor: number): void {
    this.floor = floor;
    for (const [seq, key, value] of this.records.values())
      if (value === null && seq <= floor) this.records.delete(key);
  }
}

/** As it is stored, where one character can take six. */
const lengthOf = ([, key, value]: LogRecord) => JSON.stringify(key + (value ?? "")).length;

export interface LogWrite {
  name: LogName;
  edits: LogEdit[];
  /** Drops every record that has no value. */
  forget?: boolean;
  ifUnchanged?: boolean;
}

type Stub = {
  [Method in "changes" | "changesIn" | "catchUp" | "write"]: (
    ...args: Parameters<PurgeLog[Method]>
  ) => Promise<Awaited<ReturnType<PurgeLog[Method]>>>;
};

function stubOf(env: Env, name: string, options?: { locationHint: Region }): Stub {
  const namespace = env.PURGE_LOG as { getByName(name: string, options?: object): Stub } | undefined;
  if (!namespace) throw new Error("the Worker has no PURGE_LOG binding");
  return namespace.getByName(name, options);
}

export const primaryLog = (env: Env) => stubOf(env, "log");
export const replicaLog = (env: Env, region: Region) =>
  stubOf(env, `replica ${region}`, { locationHint: region });

export const READ_DEADLINE_MS = 3000;

/** Asks the region's replica, or the primary where everything runs in one place. */
export function readLogs(env: Env, region: Region, known: Versions, atLeast = 0): Promise<News> {
  const reading = runtimeOf(env).singleIsolate
    ? primaryLog(env).changes(known)
    : replicaLog(env, region).changesIn(region, known, atLeast);
  return withDeadline(reading, READ_DEADLINE_MS, "the purge log");
}
